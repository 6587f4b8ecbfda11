# The overlap policies, with jobs that outlast their period.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');

my $gate = close_gate($node);
sql($node, qq{SELECT recur.schedule(policy, '* * * * * *', '$GATE', overlap => policy) FROM unnest(ARRAY['wait', 'forbid']) policy});
wait_at_gate($node, 2);
wait_until(
	$node,
	q{SELECT count >= 3 FROM recur.skips WHERE schedule_name = 'forbid' AND reason = 'overlap'},
	'forbid skips what comes due meanwhile');
is( sql($node, 'SELECT schedule_name, state FROM recur.jobs ORDER BY 1'),
	"forbid|running\nwait|running",
	'a job that outlasts its period builds no backlog');
is( sql(
		$node, q{
		SELECT next_fire_at < now() - interval '1 second', (SELECT count(*) FROM recur.skips WHERE schedule_name = name)
		FROM recur.schedules WHERE name = 'wait'}),
	't|0',
	'wait leaves next_fire_at where it was, and decides nothing yet');

my @manual = split /\n/, sql($node, q{SELECT recur.trigger_now(name) FROM recur.schedules});
sql($node, qq{SELECT recur.schedule('allow', '* * * * * *', '$GATE', overlap => 'allow')});
wait_until(
	$node,
	q{SELECT count(*) >= 2 FROM recur.jobs WHERE schedule_name = 'allow' AND state = 'running'},
	'allow runs jobs side by side');
sql($node, q{SELECT recur.unschedule('allow')});
is(sql($node, q{SELECT DISTINCT state FROM recur.jobs WHERE manual}), 'pending', 'trigger_now waits for the running job');

$gate->quit;
is(outcome($node, $_), 'succeeded', 'and then runs') for @manual;
wait_for_value(
	$node, q{
	SELECT count(*) FROM recur.schedules s
	WHERE (SELECT count(*) FROM recur.jobs WHERE schedule_id = s.id AND state = 'succeeded' AND NOT manual) >= 3},
	2, 'both schedules go on');
is( sql($node, q{SELECT count(*) >= 2 FROM recur.jobs WHERE schedule_name = 'allow' AND state = 'succeeded'}),
	't', 'unschedule let the running jobs finish');
is(sql($node, q{SELECT sum(count) >= 2 FROM recur.skips WHERE schedule_name = 'wait' AND reason = 'catch_up'}),
	't', 'under wait, catch_up decided once the schedule was free');
is( sql(
		$node, q{
		SELECT count(*) FROM recur.jobs a JOIN recur.jobs b USING (schedule_name)
		WHERE schedule_name <> 'allow' AND a.id <> b.id AND b.started_at BETWEEN a.started_at AND a.finished_at}),
	0,
	'under wait and forbid no two jobs ever ran at once');
sql($node, 'SELECT recur.unschedule(name) FROM recur.schedules');

# Each job's first attempt fails.
sql(
	$node, q{
	CREATE TABLE runs (n serial, year int);
	SELECT recur.schedule('retrying', '0 0 1 1 *', catch_up => 'backfill', max_backfill => 3, starts_at => '2020-01-01',
	                      retry_delay => '0.2 seconds', command =>
	    'INSERT INTO runs (year) SELECT extract(year FROM scheduled_for) / (attempt - 1) FROM recur.current_job()')});
wait_for_value($node, 'SELECT n, year FROM runs ORDER BY n LIMIT 3', "2|2020\n4|2021\n6|2022", 'a retrying job keeps its place');

done_testing();
