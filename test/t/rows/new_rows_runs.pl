# Which run a range of new rows belongs to, through failures, retries, steps and changes.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use NewRows;
use RecurTest;
use Test::More;

my $node = start_node('main');
sql($node, 'CREATE TABLE switch AS SELECT 0 AS divisor');
my $MAY_FAIL = 'SELECT 1 / divisor FROM switch';

sub begin_with
{
	my ($command, @arguments) = @_;
	make_events($node);
	sql($node, 'UPDATE switch SET divisor = 0');
	schedule_rows($node, $command, @arguments);
	add_events($node, 2);
	return run_now($node);
}

sub mend { return sql($node, "UPDATE switch SET divisor = 1; $_[0]") }
sub job { return sql($node, "SELECT $_[1] FROM recur.jobs WHERE id = $_[0]") }
sub is_parked { return wait_for_value($node, "SELECT blocked_by FROM recur.jobs WHERE id = $_[0]", 'bookmark', $_[1]) }
sub ends_with { when_idle($node); return is(seen($node) . ' / ' . bookmark($node), $_[0], $_[1]) }

my $id = begin_with("$COPY_ROWS; $MAY_FAIL");
is(outcome($node, $id), 'failed 22012', 'a job fails with nothing committed');
add_events($node, 1);
mend(q{SELECT recur.trigger_now('rows')});
ends_with('1 2 3 / 3', 'its rows go to the next');
add_events($node, 1);
sql($node, "SELECT recur.retry($id)");
ends_with('1 2 3 / 3', 'a retry of it finds none');
is(job($id, 'state, result'), 'succeeded|no new rows', 'and says so');

$id = begin_with("$COPY_ROWS; $MAY_FAIL");
outcome($node, $id);
mend("SELECT recur.retry($id)");
ends_with('1 2 / 2', 'if no job has come since, one follows the retry');
is(job($id, 'result'), 'no new rows', 'which itself finds none');

$id = begin_with("$COPY_ROWS; $MAY_FAIL");
outcome($node, $id);
sql($node, "SELECT recur.mark_done($id)");
ends_with(' / 0', 'marking such a job done passes over no rows');

$id = begin_with("$COPY_ROWS; COMMIT; $MAY_FAIL");
is(outcome($node, $id), 'failed 22012', 'a job fails after a commit');
add_events($node, 1);
is_parked(run_now($node), 'no later job starts');
like(sql($node, q{SELECT ok, detail FROM recur.health() WHERE name = 'held_rows'}), qr/^f.*run $id has/, 'health() says why');
like(error_as($node, undef, q{SELECT recur.set_bookmark('rows', 0)}), qr/while job $id .* holds new rows/, 'the bookmark stays');
mend("SELECT recur.retry($id)");
ends_with('1 2 3 / 3', 'until a retry has succeeded');

$id = begin_with("$COPY_ROWS; COMMIT; $MAY_FAIL", q{max_attempts => 2, retry_delay => '1 hour'});
wait_until($node, "SELECT last_error IS NOT NULL FROM recur.jobs WHERE id = $id");
add_events($node, 1);
is_parked(run_now($node), 'an urgent job does not overtake one that has committed');
wait_until($node, "SELECT NOT held FROM recur.jobs WHERE id = $id", 'nor keep the turn from it');
mend("SELECT recur.cancel($id); SELECT recur.mark_done($id)");
ends_with('1 2 3 / 3', 'mark_done lets the schedule go on');

$id = begin_with("$COPY_ROWS; $MAY_FAIL", q{max_attempts => 2, retry_delay => '1 hour'});
wait_until($node, "SELECT last_error IS NOT NULL FROM recur.jobs WHERE id = $id");
outcome($node, mend(q{SELECT recur.trigger_now('rows')}));
sql($node, "UPDATE recur.jobs SET run_at = now() WHERE id = $id");
ends_with('1 2 / 2', 'it does take the rows of one that has not');

$id = begin_with("SELECT recur.step('check', '$MAY_FAIL'); SELECT recur.step('copy', '$COPY_ROWS', after => '{check}')");
wait_until($node, "SELECT run_state = 'failed' FROM recur.jobs WHERE id = $id");
add_events($node, 1);
is_parked(run_now($node), 'a failed step holds the rows');
is(bookmark($node), 0, 'and the bookmark');
mend("SELECT recur.retry($id)");
ends_with('1 2 3 / 3', 'steps get the rows of their run');

is(outcome($node, begin_with("$COPY_ROWS; SELECT recur.snooze('0')")), 'failed 55000', 'no snooze after new_rows');
is(outcome($node, begin_with("SELECT recur.snooze('0'); $COPY_ROWS")), 'failed 55000', 'nor new_rows after a snooze');
$id = begin_with("$COPY_ROWS; COMMIT; $MAY_FAIL; SELECT recur.snooze('0')");
outcome($node, $id);
mend("SELECT recur.retry($id)");
is(outcome($node, $id) . ' ' . seen($node), 'failed 22012 55000 1 2', 'nor a snooze in an attempt that goes on from there');
begin_with(qq{DO \$\$ BEGIN
	IF (SELECT attempt FROM recur.current_job()) < 3 THEN PERFORM recur.snooze('0'); ELSE $COPY_ROWS; END IF; END \$\$});
ends_with('1 2 / 2', 'a job may snooze until it is ready for its rows');

# Deploy scripts unschedule and schedule, perhaps while a job runs.
for my $case ([ 'before', 1 ], [ 'after', 0 ])
{
	my ($when, $is_early) = @$case;
	my $gate = close_gate($node);
	$id = begin_with("$COPY_ROWS; $GATE");
	wait_at_gate($node);
	sql($node, q{SELECT recur.alter_schedule('rows', new_name => 'other'); SELECT recur.alter_schedule('other', new_name => 'rows')});
	sql($node, q{SELECT recur.unschedule('rows')});
	add_events($node, 1);
	my $deploy = sub { schedule_rows($node, $COPY_ROWS); run_now($node) };
	$deploy->() if $is_early;
	$gate->quit;
	outcome($node, $id);
	$deploy->() unless $is_early;
	ends_with('1 2 3 / 3', "a namesake that comes $when the last job's end goes on from there");
}

my $gate = close_gate($node);
begin_with("$COPY_ROWS; $GATE");
wait_at_gate($node);
my $mover = open_session($node);
$mover->query_until(qr/sent/, "\\echo sent\nSELECT recur.set_bookmark('rows', 1);\n");
wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE query LIKE 'SELECT recur.set_b%' AND backend_xid IS NOT NULL});
$gate->quit;
$mover->query_safe('SELECT');
$mover->quit;
ends_with('1 2 / 1', 'set_bookmark waits for a running job');
run_now($node);
ends_with('1 2 2 / 2', 'and the next starts from there');

sql($node, q{SELECT recur.set_limit('closed', max_running => 0)});
$id = begin_with($COPY_ROWS, q{limit_name => 'closed'});
wait_until($node, "SELECT blocked_by = 'limit' FROM recur.jobs WHERE id = $id");
sql($node, q{SELECT recur.set_bookmark('rows', 1); SELECT recur.set_limit('closed', max_running => 1)});
ends_with('2 / 2', 'so does a job that has its range and has not started');

for my $change ('ALTER SEQUENCE events_id_seq CACHE 10', 'ALTER SEQUENCE events_id_seq CYCLE',
	'ALTER SEQUENCE events_id_seq INCREMENT 2', 'TRUNCATE events RESTART IDENTITY', 'ALTER TABLE events ADD other serial',
	'DROP TABLE events')
{
	outcome($node, begin_with($COPY_ROWS));
	sql($node, $change);
	is(outcome($node, run_now($node)), 'failed 55000', "jobs fail after $change");
}

done_testing();
