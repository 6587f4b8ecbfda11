# New rows beside the other features, and beside what a DBA does to a table.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use NewRows;
use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, 'app', 'heir');

sub run_all { run_now($node); when_idle($node); return seen($node) }
sub status { return sql($node, q{SELECT verdict, error FROM recur.status WHERE name = 'rows'}) }

sub after_two_rows
{
	make_events($node);
	schedule_rows($node, $COPY_ROWS);
	add_events($node, 2);
	return run_all();
}

after_two_rows();
my $expected = '1 2';
for my $upkeep ('VACUUM FULL', 'CLUSTER events USING events_pkey', 'REINDEX TABLE CONCURRENTLY events',
	'ALTER TABLE events ALTER id TYPE integer', 'ALTER TABLE events RENAME id TO number; ALTER TABLE events RENAME number TO id',
	'ALTER SEQUENCE events_id_seq AS integer', 'TRUNCATE events')
{
	sql($node, $upkeep);
	$expected .= ' ' . sql($node, 'INSERT INTO events DEFAULT VALUES RETURNING id');
	is(run_all(), $expected, "it goes on after $upkeep");
}

sql($node, 'TRUNCATE events RESTART IDENTITY');
like(status(), qr/^failing\|.*sequence has gone back to 0/, 'status does not wait for the next job to fail');
sql($node, q{TRUNCATE seen; SELECT recur.set_bookmark('rows', 0)});
add_events($node, 1);
is(run_all() . status(), '1ok|', 'set_bookmark mends it');

after_two_rows();
sql(
	$node, q{
	BEGIN;
	ALTER TABLE events RENAME TO old_events;
	CREATE TABLE events (LIKE old_events INCLUDING ALL) PARTITION BY RANGE (id);
	ALTER TABLE events ATTACH PARTITION old_events FOR VALUES FROM (MINVALUE) TO (4);
	CREATE TABLE later_events PARTITION OF events DEFAULT;
	COMMIT});
add_events($node, 2);
is(run_all(), '1 2 3 4', 'a partitioned table can take the place of a plain one');

for my $case (
	[ 'a rename', 'RENAME TO clicks', 'clicks', '' ],
	[ 'a rename and unschedule', 'RENAME TO clicks', 'clicks', q{SELECT recur.unschedule('rows');} ],
	[ 'a move', 'SET SCHEMA archive', 'archive.events', '' ])
{
	my ($what, $change, $table, $first) = @$case;
	after_two_rows();
	add_events($node, 1);
	sql($node, "CREATE SCHEMA archive; ALTER TABLE events $change");
	is(status(), 'failing|table public.events does not exist', "$what shows");
	sql($node, "$first SELECT recur.schedule('rows', '0 0 29 2 *', '@{[ $COPY_ROWS =~ s/events/$table/r ]}', new_rows_of => '$table')");
	is(run_all(), '1 2 3', 'and the new name has the old bookmark');
	sql($node, "DROP TABLE $table; DROP SCHEMA archive");
}

after_two_rows();
sql($node, 'DROP TABLE events; CREATE TABLE clicks (id serial PRIMARY KEY); INSERT INTO clicks SELECT FROM generate_series(1, 3)');
like(error_as($node, undef, q{SELECT recur.alter_schedule('rows', new_rows_of => 'clicks')}),
	qr/starts again.*set_bookmark\('rows', 2\)/s, 'another table in place of one that has gone gets a warning');
is(bookmark($node), 0, 'and a bookmark of its own');

make_events($node);
schedule_rows($node, "$COPY_ROWS; COMMIT; $GATE");
add_events($node, 2);
my $gate = close_gate($node);
my $id = run_now($node);
wait_at_gate($node);
sql($node, "SELECT recur.cancel($id)");
is(outcome($node, $id) =~ s/ .*//r, 'cancelled', 'a job is cancelled after a commit');
$gate->quit;
is(sql($node, 'SELECT verdict, job_id FROM recur.status'), "failing|$id", 'status names it');
sql($node, 'ALTER TABLE events RENAME TO renamed');
like(error_as($node, undef, q{SELECT recur.alter_schedule('rows', new_rows_of => 'renamed')}),
	qr/job $id .*still holds new rows/, 'its rows cannot be had again by a new name');
sql($node, q{ALTER TABLE renamed RENAME TO events; SELECT recur.unschedule('rows')});
schedule_rows($node, $COPY_ROWS);
add_events($node, 1);
my $next = run_now($node);
wait_for_value($node, "SELECT blocked_by FROM recur.jobs WHERE id = $next", 'bookmark', 'nor by a namesake');
sql($node, "SELECT recur.retry($id)");
when_idle($node);
is(seen($node), '1 2 3', 'which goes on after a retry');

make_events($node);
sql($node, 'GRANT SELECT ON events TO app; GRANT INSERT ON seen TO app, heir');
sql_as($node, 'app', "SELECT recur.schedule('rows', '0 0 29 2 *', '$COPY_ROWS', new_rows_of => 'events', max_attempts => 1)");
add_events($node, 2);
run_all();
my $writer = open_session($node);
$writer->query_safe('BEGIN; INSERT INTO events DEFAULT VALUES');
$id = run_now($node);
wait_until($node, "SELECT recur.awaited_writers($id) <> '{}'");
sql($node, 'REASSIGN OWNED BY app TO heir');
$writer->query_safe('COMMIT');
is(outcome($node, $id), 'cancelled', 'REASSIGN OWNED cancels a job that waits for writers');
is(outcome_of($node, run_now($node)), 'failed: permission denied for table public.events', 'the heir needs its own rights');
is(sql_as($node, 'app', 'SELECT recur.new_rows_problem(' . sql($node, 'SELECT id FROM recur.schedules') . ')'),
	'', 'which is no longer the old owner\'s to know');
sql($node, 'GRANT SELECT ON events TO heir');
is(run_all(), '1 2 3', 'and goes on from the bookmark');

# One occurrence, whose rows take two jobs.
make_events($node);
add_events($node, 100001);
$writer->query_safe('BEGIN; INSERT INTO events DEFAULT VALUES');
sql(
	$node, qq{
	CREATE TABLE totals (n bigint);
	SELECT recur.schedule('rows', '0 0 1 1 *', '$COPY_ROWS', new_rows_of => 'events', overlap => 'forbid',
	                      catch_up => 'coalesce', starts_at => date_trunc('year', now()));
	SELECT recur.schedule('total', '0 0 1 1 *', 'INSERT INTO totals SELECT count(*) FROM seen', after => '{rows}',
	                      catch_up => 'backfill', starts_at => date_trunc('year', now()))});
wait_for_value($node, q{SELECT string_agg(blocked_by, ' ' ORDER BY schedule_name) FROM recur.jobs}, 'writers schedule');
$writer->query_safe('COMMIT');
$writer->quit;
wait_for_value($node, 'TABLE totals', 100002, 'a schedule that comes after it waits for all its rows');
is( sql(
		$node, q{
		SELECT count(*), count(DISTINCT scheduled_for), sum(period_end - period_start) = max(period_end) - min(period_start)
		FROM recur.jobs WHERE schedule_name = 'rows'}),
	'2|1|t', 'the two jobs have one occurrence, and their periods do not overlap');

make_events($node);
sql($node, q{SELECT recur.set_limit('two', max_running => 2)});
schedule_rows(
	$node, q{
	SELECT recur.step('part', handler => 'copy_part', for_each => '{0, 1, 2}', limit_name => 'two');
	SELECT recur.step('count', 'SELECT FROM recur.new_rows(NULL::events)', after => '{part}')});
sql($node, "CREATE PROCEDURE copy_part(part jsonb) LANGUAGE sql AS '$COPY_ROWS WHERE id % 3 = part::integer'");
add_events($node, 4);
is(sql($node, q{BEGIN; SELECT result FROM recur.try_run('rows') WHERE step = 'count'; SELECT sum(id) FROM seen; ROLLBACK}),
	"SELECT 4\n10", 'try_run gives the rows to steps');
is(run_all(), '1 2 3 4', 'and so do the workers, to a fan-out under a limit');

done_testing();
