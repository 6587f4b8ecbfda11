# What ALTER ROLE ... SET does to the workers: it steers that role's executors, and nothing else.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => [ 'max_worker_processes = 12', 'recur.retention = 1h' ]);
add_roles($node, qw(app capped));
sql($node, 'CREATE DATABASE other TEMPLATE postgres', db => 'template1');

sub check_that_app_fires
{
	my ($name) = @_;
	my $now = sql($node, 'SELECT now()');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_until($node,
		"SELECT count(*) >= 2 FROM recur.jobs WHERE state = 'succeeded' AND scheduled_for > '$now'", $name);
}

# The scheduler connects as the role that initdb made, which is the one that runs this test.
my $old_job = enqueue_as($node, 'app', 'SELECT 1');
outcome($node, $old_job);
sql_as($node, 'app', q{SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1')});
sql(
	$node, q{
	ALTER ROLE CURRENT_USER SET recur.enabled = off;
	ALTER ROLE CURRENT_USER IN DATABASE postgres SET recur.retention = 0});
$node->restart;
my $own_job = enqueue($node, 'SELECT 1');
check_that_app_fires("recur.enabled = off for the bootstrap superuser lets other roles' schedules fire");
is(sql($node, "SELECT state FROM recur.jobs WHERE id = $own_job"), 'pending', 'but its own job waits');
is(sql($node, "SELECT state FROM recur.jobs WHERE id = $old_job"), 'succeeded', 'its recur.retention prunes nothing');

sql($node, 'ALTER DATABASE postgres SET recur.retention = 0; ALTER ROLE CURRENT_USER IN DATABASE postgres SET recur.retention = -1');
wait_for_value($node, "SELECT count(*) FROM recur.jobs WHERE id = $old_job",
	0, "nor does it hide the database's setting");

my $scheduler = wait_for_worker($node, 'scheduler', 'postgres');
sql($node, 'ALTER SYSTEM SET recur.enabled = off; SELECT pg_reload_conf()');
wait_for_value($node, "SELECT count(*) FROM pg_stat_activity WHERE pid = $scheduler",
	0, 'a reload still reaches the scheduler');
sql(
	$node, q{
	ALTER SYSTEM RESET recur.enabled;
	SELECT pg_reload_conf();
	SELECT recur.unschedule('beat');
	ALTER DATABASE postgres RESET ALL;
	ALTER ROLE CURRENT_USER RESET ALL});
is(outcome($node, $own_job), 'succeeded', 'the job runs once the setting is gone');

# recur.max_role_executors
my $most_at_once = q{
	SELECT max((SELECT count(*) FROM recur.jobs b
	            WHERE b.owner = a.owner AND b.started_at <= a.started_at AND b.finished_at > a.started_at))
	FROM recur.jobs a WHERE owner = 'capped'};
my $all_done = 'SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs';

like(error_as($node, 'capped', 'ALTER ROLE capped SET recur.max_role_executors = 9'),
	qr/permission denied/, 'a role cannot set its own cap');
sql($node, 'ALTER ROLE capped SET recur.max_role_executors = 2');
my $gate = close_gate($node);
sql_as($node, 'capped', "SELECT recur.enqueue('$GATE, pg_sleep(0.02)') FROM generate_series(1, 20)");
wait_at_gate($node, 2);
is(run_as($node, 'app', 'SELECT pg_sleep(0.3)'), 'succeeded', "another role's job runs beside a capped backlog");
is(sql($node, q{SELECT count(*) FROM pg_stat_activity WHERE usename = 'capped'}), 2, 'which has two executors');
$gate->quit;
wait_until($node, $all_done);
is(sql($node, $most_at_once), 2, 'and never ran more jobs at once');

$gate = close_gate($node);
sql_as($node, 'capped', "SELECT recur.enqueue('$GATE') FROM generate_series(1, 8)");
wait_at_gate($node, 2);
sql($node, 'ALTER ROLE capped SET recur.max_role_executors = 3');
wait_at_gate($node, 3);
sql($node, 'ALTER ROLE capped RESET recur.max_role_executors');
wait_at_gate($node, 4);
$gate->quit;
wait_until($node, $all_done);
is(sql($node, $most_at_once), 4, 'raising and removing the cap take effect at once');

# The cap counts every database, and the role's databases take turns under it.
sql($node, 'DELETE FROM recur.jobs; ALTER ROLE capped SET recur.max_role_executors = 1');
sql(
	$node, q{
	CREATE PROCEDURE work_forever() LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_sleep(0.02);
		PERFORM recur.enqueue('CALL work_forever()');
	END $$});
sql_as($node, 'capped', q{SELECT recur.enqueue('CALL work_forever()') FROM generate_series(1, 5)});
wait_until($node, q{SELECT count(*) > 0 FROM recur.jobs WHERE state = 'succeeded'});
my $id = sql_as($node, 'capped', q{SELECT recur.enqueue('SELECT pg_sleep(0.2)')}, db => 'other');
is(outcome($node, $id, db => 'other'), 'succeeded', "an endless backlog does not starve the role's other database");
my ($from, $until) = split /\|/, sql($node, 'SELECT started_at, finished_at FROM recur.jobs', db => 'other');
is(sql($node, "SELECT count(*) FROM recur.jobs WHERE started_at BETWEEN '$from' AND '$until'"),
	0, 'and stood still while that one had the executor');

$node->stop;
done_testing();
