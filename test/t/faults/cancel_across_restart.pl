# A cancel that has committed survives a crash or a shutdown, though the job has not yet obeyed it.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main');
$node->safe_psql(
	'postgres', q{
	CREATE PROCEDURE sleep_stubbornly() LANGUAGE plpgsql AS $$
	BEGIN
		RAISE LOG 'job % has started', (recur.current_job()).id;
		LOOP
			BEGIN
				PERFORM pg_sleep(3600);
			EXCEPTION WHEN query_canceled THEN
			END;
		END LOOP;
	END $$});

sub start_job
{
	my $id = $node->safe_psql('postgres', q{SELECT recur.enqueue('CALL sleep_stubbornly()', retry_delay => '0')});
	wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
	return $id;
}

sub check_that_it_is_cancelled
{
	my ($id, $case) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	wait_for_value($node, "SELECT state FROM recur.jobs WHERE id = $id", 'cancelled', "$case: the job is cancelled");
	is(scalar(() = slurp_file($node->logfile) =~ /job $id has started/g), 1, "$case: it did not start again");
	return;
}

for my $mode (qw(immediate fast))
{
	my $id = start_job();
	is($node->safe_psql('postgres', "SELECT recur.cancel($id)"), 't', 'a running job is asked to stop');
	$node->stop($mode);
	$node->start;
	check_that_it_is_cancelled($id, "$mode shutdown after the cancel");
}

my $id = start_job();
my $session = open_session($node);
$session->query_safe("BEGIN; SELECT recur.cancel($id)");
$node->stop('immediate');
$session->quit;
$node->start;
wait_for_value($node, "SELECT state, attempt FROM recur.jobs WHERE id = $id",
	'running|2', 'a cancel that had not committed is lost in the crash');

$node->append_conf('postgresql.conf', 'recur.enabled = off');
$node->stop('immediate');
$node->start;
is($node->safe_psql('postgres', "SELECT state, recur.cancel(id) FROM recur.jobs WHERE id = $id"),
	'running|t', 'a job that a crash left running can be cancelled');
$node->append_conf('postgresql.conf', 'recur.enabled = on');
$node->reload;
wait_for_value($node, "SELECT state, attempt FROM recur.jobs WHERE id = $id",
	'cancelled|2', 'its last attempt never starts');

$node->stop;
done_testing();
