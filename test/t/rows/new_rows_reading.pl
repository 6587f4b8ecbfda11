# What recur.new_rows returns, and how much of it to one job.
use strict;
use warnings FATAL => 'all';

use NewRows;
use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, 'app');

sub shares
{
	run_now($node);
	when_idle($node);
	return sql($node, q{SELECT string_agg(result, ', ' ORDER BY id) FROM recur.jobs});
}

make_events($node);
schedule_rows($node, $COPY_ROWS);
add_events($node, 150000);
sql($node, q{SELECT setval('events_id_seq', 1e12::bigint)});
add_events($node, 60000);
is(shares(), 'INSERT 0 100000, INSERT 0 100000, INSERT 0 10000', 'jobs follow at once, and a jump of the ids costs none');
is(sql($node, 'SELECT count(DISTINCT id), max(id) FROM seen'), '210000|' . bookmark($node), 'each row once');

# Only a plain call in FROM is replaced by a query, so each form is tried.
for my $query (
	'SELECT id FROM recur.new_rows(NULL::events) WHERE kind = 7',
	'SELECT (e).id FROM (SELECT e FROM recur.new_rows(NULL::events) e OFFSET 0) whole WHERE to_jsonb(e) ->> \'kind\' = \'7\'',
	'SELECT id FROM recur.new_rows(NULL::events) WITH ORDINALITY WHERE kind = 7',
	'SELECT (e).id FROM (SELECT recur.new_rows(NULL::events) AS e) listed WHERE (e).kind = 7',
	'WITH fresh AS MATERIALIZED (SELECT * FROM recur.new_rows(NULL::events)) SELECT id FROM fresh',
	'SELECT id FROM events WHERE id IN (SELECT id FROM recur.new_rows(NULL::events))',
	'SELECT fresh_ids()',
	'SELECT all_fresh_ids()')
{
	make_events($node);
	sql(
		$node, q{
		ALTER TABLE events DROP note, ADD kind int DEFAULT 7, ENABLE ROW LEVEL SECURITY;
		CREATE POLICY odd ON events USING (id % 2 <> 0);
		GRANT SELECT ON events TO app; GRANT INSERT ON seen TO app;
		CREATE OR REPLACE FUNCTION fresh_ids() RETURNS SETOF bigint LANGUAGE plpgsql
			AS 'BEGIN RETURN QUERY SELECT id FROM recur.new_rows(NULL::events); END';
		CREATE OR REPLACE FUNCTION all_fresh_ids() RETURNS SETOF bigint LANGUAGE sql SECURITY DEFINER
			AS 'SELECT fresh_ids()';
		INSERT INTO events (id) VALUES (-1)});
	sql_as($node, 'app',
		"SELECT recur.schedule('rows', '0 0 29 2 *', \$c\$INSERT INTO seen $query\$c\$, new_rows_of => 'events', max_attempts => 1)");
	for (1 .. 3)
	{
		sql($node, 'INSERT INTO events (kind) VALUES (7), (7), (7)');
		outcome($node, run_now($node));
	}
	is(seen($node), '-1 1 3 5 7 9', "under the owner's row security: $query");
}

is(run_as($node, 'app', 'SELECT fresh_ids()'), 'failed: this job is given no new rows', 'a kept plan serves no other job');
like(error_as($node, 'app', 'SELECT fresh_ids()'), qr/only be called inside a job/, 'and there are none outside a job');

make_events($node);
sql($node, 'CREATE TABLE others (id serial)');
schedule_rows($node, 'SELECT FROM recur.new_rows(NULL::others)');
add_events($node, 1);
is(outcome($node, run_now($node)), 'failed 22023', 'only the schedule\'s table');

schedule_rows($node, "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; $COPY_ROWS;
	UPDATE events SET note = e::text FROM recur.new_rows(NULL::events) e WHERE e.id = events.id");
is(outcome($node, run_now($node)), 'succeeded', 'a job can choose its isolation level, and update its rows');

schedule_rows($node, q{DO $$ DECLARE line text; BEGIN
	FOR line IN EXPLAIN SELECT * FROM recur.new_rows(NULL::events) LOOP RAISE NOTICE '%', line; END LOOP; END $$});
add_events($node, 1);
outcome($node, my $id = run_now($node));
like(sql($node, "SELECT message FROM recur.job_log WHERE job_id = $id"), qr/Scan.* on events/, 'the planner sees the table');

make_events($node);
schedule_rows($node, $COPY_ROWS);
add_events($node, 3);
sql($node, q{SELECT recur.set_bookmark('rows', 1)});
is(sql($node, q{BEGIN; INSERT INTO events DEFAULT VALUES; SELECT result FROM recur.try_run('rows'); ROLLBACK}),
	'INSERT 0 3', 'try_run has all visible rows past the bookmark');
is(bookmark($node), 1, 'and leaves it');

done_testing();
