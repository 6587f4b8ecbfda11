# Beside TimescaleDB, an executor runs job after job, and a job can do what a client can.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

plan skip_all => 'TimescaleDB is not installed' unless library_is_installed('timescaledb');

# With wal_level = minimal, reorder_chunk fails one of PostgreSQL's assertions, also from psql.
my $node = start_node(
	'main',
	preload => 'timescaledb, pg_recur',
	conf => [ 'recur.max_executors = 1', 'max_worker_processes = 16', 'timescaledb.telemetry_level = off', 'wal_level = replica' ]);
sql(
	$node, q{
	SET client_min_messages = error;
	CREATE EXTENSION timescaledb;
	CREATE TABLE readings (at timestamptz NOT NULL, pid int);
	SELECT create_hypertable('readings', 'at');
	SELECT count(recur.enqueue(format($$INSERT INTO readings VALUES (now() - %s * interval '1 hour', pg_backend_pid())$$, n)))
	FROM generate_series(1, 300) n});
wait_for_value($node, 'SELECT count(*), count(DISTINCT pid) FROM readings', '300|1', 'one executor runs all the jobs');
is(run_once($node, 'CLUSTER readings USING readings_at_idx'), 'succeeded', 'a job clusters a hypertable');

SKIP:
{
	skip 'this is the Apache edition', 4 if sql($node, 'SHOW timescaledb.license') eq 'apache';
	my $chunk = sql($node, q{SELECT show_chunks('readings') LIMIT 1});
	is(run_once($node, "SELECT reorder_chunk('$chunk', 'readings_at_idx')"), 'succeeded', 'reorders a chunk');
	sql($node, q{SET allow_in_place_tablespaces = on; CREATE TABLESPACE cold LOCATION ''});
	is(run_once($node, "SELECT move_chunk('$chunk', 'cold', 'cold', 'readings_at_idx')"), 'succeeded', 'moves one');
	sql(
		$node, q{
		CREATE MATERIALIZED VIEW daily WITH (timescaledb.continuous) AS
		SELECT time_bucket('1 day', at), count(*) FROM readings GROUP BY 1 WITH NO DATA});
	is(run_once($node, q{CALL refresh_continuous_aggregate('daily', NULL, NULL)}), 'succeeded', 'and refreshes a continuous aggregate');
	is(sql($node, 'SELECT sum(count) FROM daily'), 300, 'which then has every row');
}
is(sql($node, 'SELECT count(*) FROM recur.executor_departures()'), 0, 'no executor has left because of it');

done_testing();
