# A purge beside the other features, and beside what a DBA does to its table between two slices.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'autovacuum = off');
add_roles($node, 'app', 'heir');
my $PAYLOAD = q{'{"table_name": "events", "column_name": "at", "keep": "1 day"}'};
my $PURGE = "handler => 'recur.purge', payload => $PAYLOAD";

# One row takes longer than a slice, and closes the limit on the next.
sql(
	$node, qq{
	CREATE FUNCTION end_slice() RETURNS trigger LANGUAGE plpgsql
		AS \$\$BEGIN PERFORM recur.set_limit('slices', max_running => 0), pg_sleep(0.25); RETURN OLD; END\$\$});

# Every other row is old. The column is on Honolulu's clock, by which a young row is old in UTC.
sub make_events
{
	return sql(
		$node, q{
		DROP TABLE IF EXISTS events;
		CREATE TABLE events AS
		SELECT id, now() AT TIME ZONE 'Pacific/Honolulu' - interval '1 hour' * CASE id % 2 WHEN 0 THEN 48 ELSE 20 END AS at
		FROM generate_series(1, 4000) id;
		GRANT SELECT, DELETE ON events TO app, heir});
}

sub after_first_slice
{
	make_events();
	sql(
		$node, q{
		CREATE TRIGGER end_slice BEFORE DELETE ON events FOR EACH ROW WHEN (OLD.id = 600) EXECUTE FUNCTION end_slice();
		SELECT recur.unschedule('purge')});
	go_on();
	my $id = sql_as(
		$node, 'app', qq{
		SELECT FROM recur.schedule('purge', '0 0 29 2 *', time_zone => 'Pacific/Honolulu', $PURGE, limit_name => 'slices',
		                           max_attempts => 1) \\gset
		SELECT recur.trigger_now('purge')});
	wait_until($node, "SELECT blocked_by = 'limit' AND output IS NOT NULL FROM recur.jobs WHERE id = $id");
	return $id;
}

sub go_on { return sql_as($node, $_[0] // 'app', q{SELECT recur.set_limit('slices', max_running => 1)}) }
sub rows_left { return sql($node, 'SELECT count(*) FILTER (WHERE id % 2 = 1), count(*) FILTER (WHERE id % 2 = 0) FROM events') }
sub output { return sql($node, "SELECT output FROM recur.jobs WHERE id = $_[0]") }

my $id = after_first_slice();
is(sql($node, "SELECT (output -> 'deleted')::int FROM recur.jobs WHERE id = $id"), 4000 - sql($node, 'SELECT count(*) FROM events'),
	'between slices the output counts what has gone');
isnt(rows_left(), '2000|0', 'which is not all');
sql($node, 'VACUUM FULL events');
go_on();
is(outcome($node, $id) . ' ' . output($id), 'succeeded {"deleted": 2000, "finished": true}', 'VACUUM FULL moves rows behind it');
is(rows_left(), '2000|0', 'and it comes back for them');

$id = after_first_slice();
$node->stop('immediate');
$node->start;
go_on();
is(outcome($node, $id) . ' ' . output($id), 'succeeded {"deleted": 2000, "finished": true}', 'it goes on after a crash');

for my $case (
	[ 'TRUNCATE events', '0|0' ],
	[ 'CREATE INDEX ON events (at); CLUSTER events USING events_at_idx', '2000|0' ],
	[ q{ALTER TABLE events ALTER at TYPE timestamptz USING at AT TIME ZONE 'Pacific/Honolulu'}, '2000|0' ])
{
	my ($change, $left) = @$case;
	$id = after_first_slice();
	sql($node, $change);
	go_on();
	is(outcome($node, $id) . ' ' . rows_left(), "succeeded $left", $change);
}

$id = after_first_slice();
sql($node, 'ALTER TABLE events RENAME TO renamed');
go_on();
is(outcome_of($node, $id), 'failed: table "public.events" does not exist', 'a renamed table is not followed');
sql($node, "ALTER TABLE renamed RENAME TO events; SELECT recur.retry($id)");
is(outcome($node, $id) . ' ' . output($id), 'succeeded 22023 {"deleted": 2000, "finished": true}', 'a retry counts on');

$id = after_first_slice();
sql($node, q{SELECT recur.unschedule('purge')});
go_on();
is(outcome($node, $id), 'cancelled', 'unschedule cancels it between slices');
# Without its schedule a retry gets one slice, and a slow server needs several.
for (1 .. 20)
{
	sql($node, "SELECT recur.retry($id)");
	last if outcome($node, $id) ne 'cancelled';
}
is(outcome($node, $id) . ' ' . rows_left(), 'succeeded 2000|0', 'a retry still reads the column in the schedule\'s zone');

$id = after_first_slice();
my $left = rows_left();
sql($node, 'REASSIGN OWNED BY app TO heir');
go_on('heir');
is(outcome($node, $id) . ' ' . rows_left(), "cancelled $left", 'it does not go on as an heir');

make_events();
sql(
	$node, qq{
	SELECT recur.schedule('nightly', '0 0 * * *', \$\$
		SELECT recur.step('purge', $PURGE);
		SELECT recur.step('count', 'SELECT FROM events', after => '{purge}')\$\$, 'Pacific/Honolulu', starts_at => now() + interval '1 day')});
is(sql($node, q{BEGIN; SELECT output FROM recur.try_run('nightly', now() + interval '2 days') WHERE step = 'purge'; ROLLBACK}),
	'{"deleted": 4000, "finished": true}', 'try_run purges as of another day');
is(rows_left(), '2000|2000', 'and leaves the rows');
$id = sql($node, q{SELECT recur.trigger_now('nightly')});
wait_for_value($node, "SELECT result FROM recur.jobs WHERE run_id = $id AND step = 'count' AND state = 'succeeded'",
	'SELECT 2000', 'a purge can be a step, in its schedule\'s zone');
is(run_once($node, q{SELECT recur.step('purge', handler => 'recur.purge', payload => '{"table_name": "events"}')}),
	'failed 22023', 'whose payload is checked when it is declared');

done_testing();
