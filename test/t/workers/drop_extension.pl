# The extension can be dropped and created again while its schedules fire.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main');
$node->safe_psql('postgres', 'CREATE TABLE done (what text)');

sub schedule
{
	my ($name) = @_;
	return qq{SELECT recur.schedule('$name', '* * * * * *', \$\$INSERT INTO done VALUES ('$name')\$\$,
		catch_up => 'backfill', max_backfill => 10000, overlap => 'allow', starts_at => now() - interval '5 min')};
}

sub check_that_it_fires
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until($node, "SELECT count(*) > 0 FROM done WHERE what = '$name'", "the $name schedule fires");
}

sub succeeds
{
	my ($statements, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(($node->psql('postgres', $statements))[2], '', $name);
}

$node->safe_psql('postgres', schedule('first'));
check_that_it_fires('first');

succeeds('DROP EXTENSION pg_recur', 'DROP EXTENSION');
wait_until($node, q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type LIKE 'pg_recur %' AND datid IS NOT NULL},
	'the workers leave');
succeeds('CREATE EXTENSION pg_recur;' . schedule('second'), 'CREATE EXTENSION');
check_that_it_fires('second');

# Here the workers never see the extension missing, and are in the midst of 300 jobs.
for my $name (qw(third fourth fifth))
{
	succeeds('BEGIN; DROP EXTENSION pg_recur; CREATE EXTENSION pg_recur;' . schedule($name) . '; COMMIT',
		'DROP and CREATE in one transaction');
	check_that_it_fires($name);
}

succeeds('BEGIN; DROP EXTENSION pg_recur; ROLLBACK', 'a DROP that is rolled back');
my $now = $node->safe_psql('postgres', 'SELECT now()');
wait_until($node, "SELECT count(*) > 0 FROM recur.jobs WHERE state = 'succeeded' AND scheduled_for > '$now'",
	'the schedule goes on');

# A job outlives its extension, and the new one has a job of the same id.
my $recreate = 'DROP EXTENSION pg_recur; CREATE EXTENSION pg_recur;';
my $gate = open_session($node);
$gate->query_safe('SELECT pg_advisory_lock(1)');
for my $count (1, 2)
{
	my $id = $node->safe_psql('postgres',
		qq{$recreate SELECT recur.enqueue(\$\$INSERT INTO done VALUES ('job $count'); SELECT pg_advisory_xact_lock_shared(1)\$\$)}
	);
	is($id, 1, 'the job has the first id');
	wait_for_value($node, q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory'}, $count);
}
$gate->quit;
wait_for_value($node, 'SELECT state, attempt FROM recur.jobs', 'succeeded|1', 'the new job succeeds');
wait_until($node, q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'pg_recur executor' AND state = 'active'});
is($node->safe_psql('postgres', q{SELECT what FROM done WHERE what LIKE 'job%'}),
	'job 2', 'the job of the dropped extension is rolled back');

unlike(slurp_file($node->logfile), qr/terminated by signal|deadlock detected/, 'nothing crashed or deadlocked');

$node->stop;
done_testing();
