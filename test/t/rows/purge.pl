# recur.purge deletes the old rows, and no other, with no rights but SELECT and DELETE.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'autovacuum = off');
add_roles($node, 'app');
sql($node, 'ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT, DELETE ON TABLES TO app');

my $OLD = q{now() - interval '2 days'};

# Enqueues a purge of column "at", keeping one day, unless the payload's further keys say otherwise.
sub start_purge
{
	my ($table, $more, @arguments) = @_;
	my $payload = qq({"table_name": "$table", "column_name": "at", "keep": "1 day") . ($more ? ", $more}" : '}');
	return enqueue_as($node, 'app', undef, q{handler => 'recur.purge'}, "payload => \$p\$$payload\$p\$", @arguments);
}

sub ending { return outcome($node, $_[0]) . ' ' . sql($node, "SELECT output - 'position' FROM recur.jobs WHERE id = $_[0]") }
sub purge { return ending(start_purge(@_)) }
sub done { return qq(succeeded {"deleted": $_[0], "finished": ) . ($_[1] // 'true') . '}' }
sub ids { return sql($node, "SELECT string_agg(id::text, ' ' ORDER BY id) FROM $_[0]") }

# With an index and few old rows it goes by value, and otherwise it sweeps.
for my $type (qw(timestamptz timestamp date))
{
	for my $index ('', "CREATE INDEX ON odd (at);")
	{
		sql(
			$node, qq{
			DROP TABLE IF EXISTS odd; CREATE TABLE odd (id int, at $type); $index
			INSERT INTO odd VALUES (1, NULL), (2, 'infinity'), (3, '4000-01-01 BC'), (4, now() - interval '3 days');
			INSERT INTO odd SELECT 5, '-infinity' FROM generate_series(1, 100);
			INSERT INTO odd SELECT 6, now() + interval '1 day' FROM generate_series(1, 5000)});
		is(purge('odd'), done(102), "$type: NULL and the infinities" . ($index && ', with an index'));
		is(ids('(SELECT DISTINCT id FROM odd) kept'), '1 2 6', 'the others stay');
	}
}

# New York's clocks went forward on 2025-03-09 and back on 2025-11-02. What should stay is what
# PostgreSQL's own comparison keeps in that zone.
sql($node, q{ALTER ROLE app SET timezone = 'America/New_York'});
for my $case ([ '2025-11-02 06:30+00', '1 hour' ], [ '2025-11-02 07:30+00', '1 hour' ],
	[ '2025-11-02 17:00+00', '1 day' ], [ '2025-03-09 16:00+00', '1 day' ], [ '2025-03-10 04:00+00', '1 day' ])
{
	my ($at, $keep) = @$case;
	sql(
		$node, qq{
		SET timezone = 'America/New_York';
		DROP TABLE IF EXISTS zoned, timestamptzs, timestamps, dates;
		CREATE TABLE zoned AS SELECT generate_series(timestamptz '$at' - interval '3 days', timestamptz '$at' + interval '1 day', '10 min') AS at;
		CREATE TABLE timestamptzs AS SELECT at, at < timestamptz '$at' - interval '$keep' AS is_old FROM zoned;
		CREATE TABLE timestamps AS SELECT at::timestamp, at::timestamp < timestamptz '$at' - interval '$keep' AS is_old FROM zoned;
		CREATE TABLE dates AS SELECT at::date, at::date < timestamptz '$at' - interval '$keep' AS is_old FROM zoned});
	for my $table (qw(timestamptzs timestamps dates))
	{
		my $young = sql($node, "SELECT count(*) FROM $table WHERE NOT is_old");
		outcome($node, start_purge($table, qq("keep": "$keep"), "run_at => '$at'"));
		is(sql($node, "SELECT count(*), bool_or(is_old) FROM $table"), "$young|f", "$table, keeping $keep at $at");
	}
}

sql(
	$node, q{
	CREATE TABLE local AS SELECT id, (now() + (id - 2.5) * interval '1 hour') AT TIME ZONE 'Asia/Tokyo' AS at
	FROM generate_series(1, 4) id});
sql_as(
	$node, 'app', q{
	SELECT recur.schedule('local', '0 0 1 1 *', time_zone => 'Asia/Tokyo', handler => 'recur.purge',
		payload => '{"table_name": "local", "column_name": "at", "keep": "0 days"}')});
is(ending(sql($node, q{SELECT recur.trigger_now('local')})), done(2), 'a schedule reads the column in its own zone');
is(ids('local'), '3 4', 'and not in its owner\'s');

sql(
	$node, qq{
	CREATE TABLE days AS SELECT id, current_date - CASE WHEN id % 40 = 0 THEN 5 + id % 3 ELSE -1 END AS at
	FROM generate_series(1, 60000) id;
	CREATE INDEX ON days (at)});
is(purge('days', '"only_where": "id % 80 = 0 -- every other one"'), done(750), 'many rows on one date, and only_where');
is(sql($node, 'SELECT count(*), count(*) FILTER (WHERE id % 80 = 0) FROM days'), '59250|0', 'the right ones went');

sql(
	$node, qq{
	CREATE TABLE parts (id int, at timestamptz, tenant text) PARTITION BY HASH (id);
	SELECT format('CREATE TABLE part_%s PARTITION OF parts FOR VALUES WITH (MODULUS 40, REMAINDER %1\$s);
	               REVOKE ALL ON part_%1\$s FROM app', n) FROM generate_series(0, 39) n \\gexec
	INSERT INTO parts SELECT id, CASE WHEN id % 3 = 0 THEN now() ELSE $OLD END, CASE WHEN id % 2 = 0 THEN 'app' END
	FROM generate_series(1, 6000) id;
	ALTER TABLE parts ENABLE ROW LEVEL SECURITY;
	CREATE POLICY reads ON parts FOR SELECT USING (tenant = current_user);
	CREATE POLICY deletes ON parts FOR DELETE USING (id <> 2)});
is(purge('parts'), done(1999, 'false'), 'partitions, under row security that keeps one old row');
is(sql($node, q{SELECT count(*), string_agg(id::text, '') FILTER (WHERE id % 2 = 0 AND id % 3 <> 0) FROM parts}),
	'4001|2', 'rows with the same ctid stay');

sql(
	$node, qq{
	CREATE TABLE parent (id int, at timestamptz);
	CREATE TABLE child (extra text, id int, at timestamptz); ALTER TABLE child INHERIT parent;
	INSERT INTO parent VALUES (1, $OLD), (2, now());
	INSERT INTO child (id, at) VALUES (3, now()), (4, $OLD)});
is(purge('parent'), done(2), 'inheritance');
is(ids('parent'), '2 3', 'each table keeps its young row');

for my $timing ('', 'DEFERRABLE INITIALLY DEFERRED')
{
	sql(
		$node, qq{
		DROP TABLE IF EXISTS orders, refunds;
		CREATE TABLE orders (id int PRIMARY KEY, at timestamptz);
		INSERT INTO orders SELECT id, $OLD FROM generate_series(1, 1000) id;
		CREATE TABLE refunds (id int REFERENCES orders $timing); INSERT INTO refunds VALUES (321)});
	my $id = start_purge('orders');
	is(ending($id), 'failed 23503 {"deleted": 999, "finished": false}', "a foreign key $timing refuses a row");
	is(ids('orders'), '321', 'the others are deleted');
	sql($node, "DELETE FROM refunds; SELECT recur.retry($id)");
	is(ending($id), 'succeeded 23503 {"deleted": 1000, "finished": true}', 'a retry finishes the purge');
}

# One row is being made young, and another is only locked.
sql($node, "CREATE TABLE busy AS SELECT id, $OLD AS at FROM generate_series(1, 1000) id");
my ($updater, $locker) = (open_session($node), open_session($node));
$updater->query_safe('BEGIN; UPDATE busy SET at = now() WHERE id = 10');
$locker->query_safe('BEGIN; SELECT FROM busy WHERE id = 500 FOR KEY SHARE');
my $id = start_purge('busy');
wait_until($node, 'SELECT count(*) = 2 FROM busy', 'locked rows do not hold up the others');
$updater->query_safe('COMMIT');
is(ending($id), done(998, 'false'), 'a row that stays locked is left');
like(sql($node, "SELECT message FROM recur.job_log WHERE job_id = $id"), qr/left old rows/, 'with a warning');
$locker->query_safe('ROLLBACK; BEGIN; LOCK busy IN SHARE MODE');
$id = start_purge('busy');
wait_until($node, "SELECT state = 'pending' AND attempt > 0 FROM recur.jobs WHERE id = $id",
	'a locked table holds no executor');
$locker->quit;
is(ending($id), done(1), 'it goes on when the table is free');
is(ids('busy'), '10', 'the row that was made young stays');
$updater->quit;

# Each row takes 5 ms, and its trigger notes the transaction.
sql(
	$node, qq{
	CREATE TABLE slow AS SELECT id, $OLD AS at FROM generate_series(1, 100000) id;
	CREATE TABLE deletions (xid xid8);
	CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
		AS 'BEGIN INSERT INTO deletions SELECT pg_current_xact_id() FROM pg_sleep(0.005); RETURN OLD; END';
	CREATE TRIGGER dawdle BEFORE DELETE ON slow FOR EACH ROW EXECUTE FUNCTION dawdle()});
$id = start_purge('slow', '"stop_after": "1500 ms"');
my $ending = ending($id);
is($ending, done(sql($node, 'SELECT 100000 - count(*) FROM slow'), 'false'), 'stop_after ends it as succeeded');
my $ALL_ARE_SHORT = 'SELECT max(n) < 200 FROM (SELECT count(*) AS n FROM deletions GROUP BY xid) each';
is(sql($node, $ALL_ARE_SHORT), 't', 'no transaction has a second of work');

sql(
	$node, qq{
	TRUNCATE slow, deletions; CREATE INDEX ON slow (at);
	INSERT INTO slow SELECT id, CASE WHEN id <= 2400 THEN $OLD ELSE now() END + id * interval '1 ms' FROM generate_series(1, 70000) id});
is(purge('slow', '"only_where": "id > 2100"'), done(300), 'slow rows behind many that stay');
is(sql($node, $ALL_ARE_SHORT), 't', 'are also deleted a few at a time');

# The executor reports its statistics after the job.
sub rows_read
{
	my ($table) = @_;
	wait_until($node, "SELECT n_tup_del > 0 FROM pg_stat_user_tables WHERE relname = '$table'");
	return sql($node, "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = '$table'");
}
sql(
	$node, qq{
	CREATE TABLE large (id int, at timestamptz); CREATE INDEX ON large (at);
	INSERT INTO large SELECT id, now() - (id - 199000) * interval '1 day' + interval '1 hour' FROM generate_series(1, 200000) id});
is(purge('large'), done(999), 'a few old rows in a large table');
cmp_ok(rows_read('large'), '<', 100000, 'are found by the index');

my $twice = q{SELECT recur.purge('{"table_name": "busy", "column_name": "at", "keep": "1 day"}')};
is(run_once($node, "$twice; $twice"), 'failed 55000', 'a job has one purge');
like(error_as($node, undef, $twice), qr/only be called inside a job/, 'and there is none outside a job');

sql($node, 'REVOKE DELETE ON local FROM app; SELECT recur.alter_schedule(\'local\', max_attempts => 1)');
is(outcome($node, sql($node, q{SELECT recur.trigger_now('local')})), 'failed 42501', 'rights are checked at each run');

done_testing();
