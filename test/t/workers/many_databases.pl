# A hundred databases, each with a schedule, all fire with the default number of worker slots.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $DATABASES = 100;

my $node = start_node('main', extension => 0, conf => [ 'max_worker_processes = 8', 'autovacuum = off' ]);

# Each copy has one occurrence that is due. Its job defines the schedule anew with one more, some
# seconds ahead, by when the database has long given up its workers to the others.
$node->safe_psql('postgres', 'CREATE DATABASE mould IS_TEMPLATE true');
$node->safe_psql(
	'mould', q{
	CREATE EXTENSION pg_recur;
	CREATE PROCEDURE report(round int) LANGUAGE plpgsql AS $$
	BEGIN
		RAISE LOG 'round % ran in %', round, current_database();
		IF round = 1 THEN
			PERFORM recur.schedule('report',
				to_char(now() + '3 seconds', 'SS MI HH24 DD MM *'), 'CALL report(2)');
		END IF;
	END $$;
	SELECT recur.schedule('report', '0 0 1 1 *', 'CALL report(1)', starts_at => now() - interval '1 year')});

# Nearly all of this test's time goes into copying and deleting files, so make them few and small.
$node->safe_psql('mould',
	'DROP SCHEMA information_schema CASCADE; DELETE FROM pg_description; DELETE FROM pg_statistic; VACUUM FULL');

my @names = map { sprintf 'tenant_%03d', $_ } 1 .. $DATABASES;
$node->safe_psql('postgres', q{ALTER SYSTEM SET recur.enabled = off; SELECT pg_reload_conf()});
$node->safe_psql('postgres', join '', map { "CREATE DATABASE $_ TEMPLATE mould STRATEGY file_copy;\n" } @names);
$node->safe_psql('postgres', q{ALTER SYSTEM RESET recur.enabled});
$node->restart;

for my $round (1, 2)
{
	my @ran;
	poll(sub { (@ran = slurp_file($node->logfile) =~ /LOG:  round $round ran in (\w+)/g) >= $DATABASES });
	is_deeply([ sort @ran ], \@names, "occurrence $round runs once in each database");
}
is_deeply([ slurp_file($node->logfile) =~ /^.*(?:WARNING|ERROR|PANIC):.*$/mg ],
	[], 'nothing failed, and the slots were enough');

$node->stop;
done_testing();
