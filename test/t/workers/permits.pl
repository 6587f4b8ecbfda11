# Low priorities leave one executor for the others, and their owners share the rest fairly.
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

# The two launchers and a scheduler leave room for three of the four executors.
my $node = start_node('main', conf => 'max_worker_processes = 6');
my @roles = qw(first second third fourth fifth);
add_roles($node, @roles);

my $gate = close_gate($node);
sql_as($node, 'first', "SELECT recur.enqueue('$GATE', priority => 5, retry_delay => '1 hour') FROM generate_series(1, 6)");
wait_at_gate($node, 2);
is(run_as($node, $_, 'SELECT pg_sleep(0.3)'), 'succeeded', "an ordinary job of $_ runs beside a low backlog")
  for qw(first second);
is(sql($node, q{SELECT count(*) FROM recur.jobs WHERE state = 'running'}),
	2, 'which has all but one of the executors that really fit');

my $ended = sql($node, q{SELECT min(pid) FROM pg_stat_activity WHERE wait_event = 'advisory'});
sql($node, "SELECT pg_terminate_backend($ended, 60000)");
wait_for_value($node, q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory'},
	2, 'a terminated executor takes no permit with it');
$gate->quit;

sql(
	$node, q{
	CREATE PROCEDURE work_forever() LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_sleep(0.02);
		PERFORM recur.enqueue('CALL work_forever()', priority => 5, run_at => '2000-01-01');
	END $$;
	ALTER SYSTEM SET recur.max_executors = 2;
	SELECT pg_reload_conf()});

sub flood
{
	sql_as($node, $_, q{SELECT recur.enqueue('CALL work_forever()', priority => 5) FROM generate_series(1, 5)}) for @_;
	return;
}

# Returns the time from which on each of that many roles has had some jobs.
sub check_progress
{
	my ($roles, $jobs, $name) = @_;
	my $now = sql($node, 'SELECT now()');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	wait_for_value(
		$node, qq{
		SELECT count(*) FROM (SELECT FROM recur.jobs WHERE state = 'succeeded' AND started_at > '$now'
		                      GROUP BY owner HAVING count(*) >= $jobs) served},
		$roles, $name);
	return $now;
}

wait_until($node, q{SELECT count(*) <= 2 FROM pg_stat_activity WHERE backend_type = 'pg_recur executor'});
flood('first');
check_progress(1, 3, 'an endless low backlog has the only permit');
flood('second');
my $since = check_progress(2, 15, "it does not starve another owner's");
is( sql(
		$node, qq{
		SELECT max(jobs) <= 2 * min(jobs)
		FROM (SELECT count(*) AS jobs FROM recur.jobs WHERE started_at > '$since' GROUP BY owner) shares}),
	't',
	'the two get about the same');

flood(@roles[ 2 .. 4 ]);
check_progress(5, 3, 'so it is with more owners than executors');
is(sql($node, q{SELECT count(*) FROM recur.job_errors}), 1, 'waiting cost no job an attempt');

sql($node, 'ALTER SYSTEM SET recur.max_executors = 1; SELECT pg_reload_conf()');
wait_until($node, q{SELECT count(*) <= 1 FROM pg_stat_activity WHERE backend_type = 'pg_recur executor'});
check_progress(5, 3, 'a single executor runs low priorities too');

$node->stop;
done_testing();
