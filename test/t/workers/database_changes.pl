# The workers stand aside for CREATE, DROP, RENAME and TEMPLATE of a database whose schedules fire.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'allow_in_place_tablespaces = on');
my $schedule = q{SELECT recur.schedule('beat', '* * * * * *', 'SELECT pg_sleep(0.3)', catch_up => 'backfill')};
$node->safe_psql('postgres', $schedule);

sub check_that_it_fires
{
	my ($database, $name) = @_;
	my $now = $node->safe_psql('postgres', 'SELECT now()');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until($node,
		"SELECT count(*) > 0 FROM recur.jobs WHERE state = 'succeeded' AND started_at > '$now'",
		$name, db => $database);
}

sub succeeds
{
	my ($statement) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(($node->psql('postgres', $statement))[2], '', $statement);
}

succeeds('CREATE DATABASE one');
$node->safe_psql('one', "CREATE EXTENSION pg_recur; $schedule");
check_that_it_fires('one', 'a new database fires');

succeeds('ALTER DATABASE one RENAME TO two');
check_that_it_fires('two', 'it fires under its new name');

succeeds('CREATE DATABASE clone TEMPLATE two');
check_that_it_fires('clone', 'a clone fires');
check_that_it_fires('two', 'its source goes on');

$node->safe_psql('postgres', q{CREATE TABLESPACE elsewhere LOCATION ''});
succeeds('ALTER DATABASE two SET TABLESPACE elsewhere');
check_that_it_fires('two', 'it fires in another tablespace');
is($node->safe_psql('two', 'TABLE recur.job_errors'), '', 'none of this cost a job an attempt');

succeeds('DROP DATABASE two');

# A job that does not end is in the way as a client would be.
$node->safe_psql('clone', q{SELECT recur.enqueue('SELECT pg_sleep(3600)')});
my $sleeper = poll(
	sub {
		$node->safe_psql('postgres',
			q{SELECT pid FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(3600)' AND wait_event = 'PgSleep'});
	});
like(
	($node->psql('postgres', 'DROP DATABASE clone'))[2],
	qr/database "clone" is being accessed by other users/,
	'a job that keeps running blocks DROP DATABASE');
is($node->safe_psql('postgres', "SELECT wait_event FROM pg_stat_activity WHERE pid = $sleeper"),
	'PgSleep', 'the job is not disturbed');
check_that_it_fires('clone', 'the workers come back after the failed DROP');
succeeds('DROP DATABASE clone WITH (FORCE)');

check_that_it_fires('postgres', 'the database that stood by still fires');
is($node->safe_psql('postgres', 'SELECT count(*) FROM recur.job_errors UNION ALL SELECT count(*) FROM recur.skips'),
	"0\n0", 'it lost nothing');

$node->stop;
done_testing();
