# The commands that a DBA schedules, including those that cannot run in a transaction.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'autovacuum = off');
sql(
	$node, q{
	CREATE TABLE a AS SELECT generate_series(1, 100) AS n;
	CREATE TABLE b AS TABLE a;
	CREATE TABLE parted (n int PRIMARY KEY) PARTITION BY LIST (n);
	CREATE TABLE part_1 PARTITION OF parted FOR VALUES IN (1);
	CREATE TABLE part_2 PARTITION OF parted FOR VALUES IN (2);
	CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM b;
	CREATE UNIQUE INDEX ON total (count);
	CREATE TABLE batches (xid xid8, lock_timeout text);
	CREATE PROCEDURE purge() LANGUAGE plpgsql AS $$
	BEGIN
		FOR batch IN 1 .. 3 LOOP
			DELETE FROM b WHERE n <= 10 * batch;
			INSERT INTO batches VALUES (pg_current_xact_id(), current_setting('lock_timeout'));
			COMMIT;
		END LOOP;
	END $$});

# The job must succeed with this command tag, and then the query, if there is one, must give true.
sub succeeds
{
	my ($command, $tag, $effect) = @_;
	my $id = enqueue($node, $command, 'max_attempts => 1');
	outcome($node, $id);
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is( sql($node, "SELECT state, coalesce(last_error, result), (" . ($effect // 'true') . ") FROM recur.jobs WHERE id = $id"),
		"succeeded|$tag|t", $command);
	return;
}

succeeds('VACUUM a; VACUUM b', 'VACUUM', q{SELECT sum(vacuum_count) = 2 FROM pg_stat_user_tables WHERE relname IN ('a', 'b')});
succeeds(q{SET lock_timeout = '1s'; CALL purge()},
	'CALL', q{SELECT count(DISTINCT xid) = 3 FROM batches WHERE lock_timeout = '1s'});
succeeds('REFRESH MATERIALIZED VIEW CONCURRENTLY total', 'REFRESH MATERIALIZED VIEW', 'SELECT count = 70 FROM total');
succeeds('DELETE FROM b WHERE n > 90; VACUUM (FULL, ANALYZE) b; UPDATE b SET n = -n',
	'UPDATE 60', q{SELECT reltuples = 60 FROM pg_class WHERE relname = 'b'});
succeeds('CREATE INDEX CONCURRENTLY a_n ON a (n)',
	'CREATE INDEX', q{SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('a_n')});

for my $case (
	[ 'REINDEX INDEX CONCURRENTLY a_n', 'a_n' ],
	[ 'REINDEX (CONCURRENTLY) TABLE a', 'a_n' ],
	[ 'REINDEX TABLE a', 'a_n' ],
	[ 'REINDEX TABLE parted', 'part_1_pkey' ],
	[ 'REINDEX SCHEMA public', 'a_n' ],
	[ 'CLUSTER a USING a_n', 'a' ],
	[ 'CLUSTER parted USING parted_pkey', 'part_1' ],
	[ 'CLUSTER', 'a' ])
{
	my ($command, $rewritten) = @$case;
	my $file = sql($node, "SELECT pg_relation_filenode('$rewritten')");
	succeeds($command, $command =~ s/ .*//r, "pg_relation_filenode('$rewritten') <> $file");
}

succeeds('DROP INDEX CONCURRENTLY a_n', 'DROP INDEX', q{to_regclass('a_n') IS NULL});
succeeds('ALTER TABLE parted DETACH PARTITION part_1 CONCURRENTLY; DROP TABLE part_1',
	'DROP TABLE', q{to_regclass('part_1') IS NULL});
succeeds('ANALYZE', 'ANALYZE', q{SELECT count(*) = 1 FROM pg_stats WHERE tablename = 'a'});
succeeds('VACUUM (FULL) recur.jobs; REINDEX TABLE CONCURRENTLY recur.jobs', 'REINDEX');
succeeds('CHECKPOINT', 'CHECKPOINT');
succeeds('DISCARD ALL', 'DISCARD ALL');
succeeds(q{ALTER SYSTEM SET work_mem = '5MB'; SELECT pg_reload_conf()},
	'SELECT 1', q{SELECT setting = '5MB' FROM pg_file_settings WHERE name = 'work_mem'});
succeeds('CREATE DATABASE scratch', 'CREATE DATABASE', q{SELECT count(*) = 1 FROM pg_database WHERE datname = 'scratch'});
succeeds('DROP DATABASE scratch', 'DROP DATABASE', q{SELECT count(*) = 0 FROM pg_database WHERE datname = 'scratch'});

my $file = $node->basedir . '/a.csv';
succeeds("COPY a TO '$file'; TRUNCATE b; COPY b FROM '$file'", 'COPY 100', 'SELECT count(*) = 100 FROM b');
succeeds('SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SELECT * FROM a',
	'SELECT 100');
succeeds('EXPLAIN (ANALYZE) DELETE FROM b', 'EXPLAIN', 'SELECT count(*) = 0 FROM b');
succeeds('INSERT INTO b TABLE a RETURNING n', 'INSERT 0 100');

my $listener = open_session($node);
$listener->query_safe('LISTEN done');
succeeds('NOTIFY done', 'NOTIFY');
ok(poll(sub { $listener->query_safe('SELECT 1') =~ /notification "done"/ }), 'a listener hears it');
$listener->quit;

wait_for_value($node, q{SELECT n_tup_upd FROM pg_stat_user_tables WHERE relname = 'b'},
	60, 'autovacuum can see what jobs wrote');

done_testing();
