# Schedules fire by themselves, on their occurrences and never early.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql($node, 'CREATE TABLE runs (name text, occurrence timestamptz, at timestamptz DEFAULT clock_timestamp())');
my $record = q{'INSERT INTO runs SELECT schedule_name, scheduled_for FROM recur.current_job()'};

sql(
	$node, qq{
	SELECT recur.schedule('broken', '* * * * * *', 'SELECT 1/0', max_attempts => 1);
	SELECT recur.schedule('second', '* * * * * *', $record)});
wait_until($node, 'SELECT count(*) >= 3 FROM runs', 'an every-second schedule fires');
wait_until(
	$node,
	q{SELECT count(*) >= 3 FROM recur.jobs WHERE schedule_name = 'broken' AND state = 'failed'},
	'a schedule goes on after its jobs fail');

sql($node, q{SELECT recur.unschedule('broken'), recur.pause('second')});
wait_until($node, q{SELECT count(*) = 0 FROM recur.jobs WHERE state = 'running'});
is( sql(
		$node, q{
		SELECT bool_and(scheduled_for = date_trunc('second', scheduled_for) AND result = 'INSERT 0 1'
		                AND attempt = 1 AND NOT manual),
		       bool_and(scheduled_for <= started_at AND started_at <= at AND at <= finished_at),
		       count(*) = (SELECT count(*) FROM runs)
		FROM recur.jobs JOIN runs ON scheduled_for = occurrence
		WHERE schedule_name = 'second' AND state = 'succeeded'}),
	't|t|t',
	'each run has one job, which brackets it and starts no earlier than its occurrence');

my $runs = sql($node, 'SELECT count(*) FROM runs');
my $later = enqueue($node, 'SELECT 1', q{now() + interval '2 seconds'});
is(outcome($node, $later), 'succeeded', 'a delayed job runs');
is(sql($node, "SELECT started_at >= scheduled_for FROM recur.jobs WHERE id = $later"), 't', 'not before run_at');
is(sql($node, 'SELECT count(*) FROM runs'), $runs, 'the paused schedule ran nothing meanwhile');
is(outcome($node, sql($node, q{SELECT recur.trigger_now('second')})), 'succeeded', 'trigger_now ignores the pause');
sql($node, q{SELECT recur.resume('second')});
wait_until($node, "SELECT count(*) >= $runs + 3 FROM runs", 'it fires again after resume');
sql($node, q{SELECT recur.unschedule('second'); TRUNCATE runs});

# The scheduler is asleep until 2200 when the schedule is brought forward.
sql($node, qq{SELECT recur.schedule('moved', '* * * * * *', $record, starts_at => '2200-01-01')});
sql($node, qq{SELECT recur.schedule('moved', '* * * * * *', $record)});
wait_until($node, q{SELECT count(*) > 0 FROM runs WHERE name = 'moved'}, 'a change wakes the scheduler', timeout => 40);
sql($node, q{SELECT recur.unschedule('moved')});

my $open = open_session($node);
my $early = $open->query_safe(q{BEGIN; SELECT recur.enqueue('SELECT 1')});
is(run_once($node, 'SELECT 1'), 'succeeded', 'an uncommitted job holds up no other');
$open->query_safe('COMMIT');
$open->quit;
wait_until(
	$node,
	"SELECT state = 'succeeded' FROM recur.jobs WHERE id = $early",
	'it runs at its commit, though later jobs went first',
	timeout => 40);

done_testing();
