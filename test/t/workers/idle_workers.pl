# Idle workers give way to a backlog, and to whatever else needs a background worker slot.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node(
	'main',
	init => { allows_streaming => 'logical' },
	conf => [ 'max_worker_processes = 8', 'wal_retrieve_retry_interval = 500ms' ]);
my $executors = q{FROM pg_stat_activity WHERE backend_type = 'pg_recur executor'};

# These roles have work often enough that their executors never time out.
add_roles($node, qw(one two three fourth));
sql_as($node, $_, "SELECT recur.schedule('$_', '*/2 * * * * *', 'SELECT 1')") for qw(one two three);
wait_for_value($node, q{SELECT count(DISTINCT owner) FROM recur.jobs WHERE state = 'succeeded'}, 3);

my $gate = close_gate($node);
sql_as($node, 'fourth', "SELECT recur.enqueue('$GATE') FROM generate_series(1, 8)");
wait_for_value($node, "SELECT count(*) $executors AND wait_event = 'advisory'",
	4, 'a backlog gets the executors that other roles leave idle');
$gate->quit;
my $now = sql($node, 'SELECT now()');
wait_for_value(
	$node,
	"SELECT count(DISTINCT owner) FROM recur.jobs WHERE state = 'succeeded' AND scheduled_for > '$now'",
	3, 'and they get them back');

# Two launchers, a scheduler and four executors leave one slot, and the copy takes two.
sql(
	$node, q{
	SELECT recur.unschedule(name) FROM recur.schedules;
	SELECT recur.schedule('short ' || n, '*/2 * * * * *', 'SELECT pg_sleep(0.05)') FROM generate_series(1, 4) n;
	CREATE DATABASE source});
sql($node, 'CREATE TABLE copied AS SELECT 1 AS n; CREATE PUBLICATION everything FOR ALL TABLES', db => 'source');
sql($node, q{SELECT pg_create_logical_replication_slot('copy', 'pgoutput')}, db => 'source');
wait_until($node, q{SELECT count(*) >= 4 FROM recur.jobs WHERE schedule_name LIKE 'short %' AND state = 'succeeded'});
my $source = $node->connstr . ' dbname=source';
sql(
	$node, qq{
	CREATE TABLE copied (n integer);
	CREATE SUBSCRIPTION copy CONNECTION '$source' PUBLICATION everything WITH (create_slot = false)});
wait_for_value($node, 'TABLE copied', 1, 'a subscription copies its rows beside frequent short jobs');
$now = sql($node, 'SELECT now()');
wait_until(
	$node,
	"SELECT count(*) >= 4 FROM recur.jobs WHERE state = 'succeeded' AND scheduled_for > '$now'",
	'and the jobs go on');
sql($node, 'DROP SUBSCRIPTION copy; SELECT recur.unschedule(name) FROM recur.schedules');

# No job waits here, so only the count of free slots can tell.
$node->append_conf('postgresql.conf', "max_worker_processes = 4\nmax_logical_replication_workers = 0");
sql(
	$node, q{
	DROP DATABASE source;
	CREATE TABLE gate ();
	CREATE FUNCTION pass_gate() RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE AS
		'BEGIN RETURN NOT EXISTS (TABLE gate); END';
	CREATE TABLE wide WITH (parallel_workers = 2) AS SELECT generate_series(1, 10000)});
wait_until($node, 'SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs');
$node->restart;
wait_for_worker($node, 'scheduler');
my $has_room = q{SELECT ok FROM recur.health() WHERE name = 'worker_shortage'};
is(sql($node, $has_room), 't', 'health() is content while slots are free');

$gate = open_session($node);
$gate->query_safe('BEGIN; LOCK gate');
my @queries;
for my $workers (2, 3)
{
	push @queries, open_session($node);
	$queries[-1]->query_until(
		qr/sent/, q{
		SET parallel_setup_cost = 0;
		\echo sent
		SELECT count(*) FROM wide WHERE pass_gate();
	});
	wait_for_value($node, q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'parallel worker'}, $workers);
	wait_for_value(
		$node, q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_recur scheduler'},
		0, "beside $workers parallel workers, no idle scheduler keeps the last slot",
		timeout => 8);    # sooner than it would time out
}
is(sql($node, $has_room), 'f', 'health() says when no slot is free');
$_->quit for $gate, @queries;
wait_until($node, $has_room, 'and is content again when one is', timeout => 30);

$node->stop;
done_testing();
