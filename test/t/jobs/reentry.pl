# A job may call pg_recur itself, also about its own schedule.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');

sql(
	$node, q{
	CREATE TABLE links (n int);
	CREATE FUNCTION link(n jsonb) RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO links VALUES (n::int);
		PERFORM recur.enqueue(handler => 'link', payload => to_jsonb(n::int + 1)) WHERE n::int < 50;
	END $$});
enqueue($node, undef, q{handler => 'link', payload => '1'});
wait_for_value($node, 'SELECT count(*), count(DISTINCT n) FROM links', '50|50', 'a chain of jobs enqueues itself', timeout => 40);

is(run_once($node, q{SELECT recur.enqueue('SELECT 42'); SELECT 1/0}), 'failed 22012', 'a job enqueues and then fails');
is(sql($node, q{SELECT count(*) FROM recur.jobs WHERE command = 'SELECT 42'}), 0, 'which leaves no job');
is( run_once(
		$node, q{DO $$ BEGIN ASSERT recur.enqueue('SELECT 42', unique_key => 'k') = (recur.current_job()).id; END $$},
		q{unique_key => 'k'}),
	'succeeded',
	'a running job still holds its own key');

# Makes a schedule with three jobs due, and returns their states once the first has finished.
sub first_job_runs
{
	my ($name, $command, $overlap) = @_;
	sql(
		$node, qq{
		SELECT recur.schedule('$name', '0 0 1 1 *', \$\$$command\$\$, catch_up => 'backfill', max_backfill => 3,
		                      max_attempts => 1, starts_at => '2020-01-01')});
	wait_until($node, "SELECT bool_or(finished_at IS NOT NULL) FROM recur.jobs WHERE schedule_name = '$name'");
	run_once($node, 'SELECT 1');
	return sql($node, "SELECT string_agg(state, ' ' ORDER BY id) FROM recur.jobs WHERE schedule_name = '$name'");
}

is(first_job_runs('pauses', q{SELECT recur.pause('pauses')}), 'succeeded pending pending', 'a job pauses its own schedule');
is( first_job_runs('leaves', q{SELECT recur.unschedule('leaves')}),
	'succeeded cancelled cancelled',
	'a job unschedules its own schedule');
is( first_job_runs('cancels', q{SELECT recur.cancel(id) FROM recur.jobs WHERE schedule_name = 'cancels' AND state = 'pending'}),
	'succeeded cancelled cancelled',
	'a job cancels the jobs behind it');
first_job_runs('changes', q{SELECT recur.schedule('changes', '0 0 1 1 *', 'VALUES (1), (2)', starts_at => '2200-01-01')});
wait_for_value(
	$node,
	q{SELECT string_agg(result, ', ' ORDER BY id) FROM recur.jobs WHERE schedule_name = 'changes'},
	'SELECT 1, SELECT 2, SELECT 2',
	'a job redefines its own schedule');

# Three jobs of one schedule do it at the same moment.
for my $function ('pause', 'unschedule', 'trigger_now')
{
	my $gate = close_gate($node);
	sql(
		$node, qq{
		SELECT recur.schedule('$function', '0 0 1 1 *', overlap => 'allow', catch_up => 'backfill', max_backfill => 3,
		                      max_attempts => 1, starts_at => '2020-01-01', command =>
		    '$GATE; SELECT recur.$function(schedule_name) FROM recur.current_job() WHERE NOT manual')});
	wait_at_gate($node, 3);
	$gate->quit;
	wait_until($node, "SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs WHERE schedule_name = '$function'");
	is(sql($node, "SELECT DISTINCT state FROM recur.jobs WHERE schedule_name = '$function'"),
		'succeeded', "parallel jobs call $function with no deadlock");
}

my $gate = close_gate($node);
sql($node, qq{SELECT recur.schedule('holds', '* * * * * *', \$\$SELECT recur.pause('holds'); $GATE\$\$)});
wait_at_gate($node);
sql($node, q{SELECT recur.schedule('other', '* * * * * *', 'SELECT 1')});
wait_until(
	$node,
	q{SELECT count(*) >= 2 FROM recur.jobs WHERE schedule_name = 'other' AND state = 'succeeded'},
	'a job that keeps its schedule locked stops no other');
$gate->quit;

my $id = enqueue($node, 'SELECT recur.cancel((recur.current_job()).id)', q{retry_delay => '0'});
is(outcome($node, $id), 'succeeded', 'a job that cancels itself commits no later than its cancel, so it has succeeded');

done_testing();
