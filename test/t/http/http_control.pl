# What a DBA or an owner does takes effect while requests hang.
#
# Packages: python3
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurHttp;
use RecurTest;
use Test::More;

my ($node, $mock) = start_http_node('main');
my $WORKERS = q{FROM pg_stat_activity WHERE backend_type = 'pg_recur http'};

# Its first attempt would hang for an hour.
sub hanging_job
{
	my ($server, $attempts, $database) = @_;
	my $before = $mock->count('hanging');
	my $id = sql_as($node, 'app',
		http_call($server, [ { act => 'hang' }, {} ], "max_attempts => $attempts", "retry_delay => '0'", "timeout => '1 hour'"),
		db => $database);
	$mock->wait_for_hanging($before + 1);
	return $id;
}

my $id = hanging_job('api', 3);
sql_as($node, 'app', "SELECT recur.cancel($id)");
$mock->wait_for_hanging(0, 'cancel closes the connection');
is(outcome($node, $id), 'cancelled', 'and the job stays cancelled');

add_server($node, 'brief', "url '@{[ $mock->url ]}'");
$id = hanging_job('brief', 2);
sql($node, 'REVOKE USAGE ON FOREIGN SERVER brief FROM app');
is(outcome($node, $id), 'failed 42501 42501', 'a revoke ends the attempt, and fails the next');
sql($node, 'CREATE ROLE callers ROLE app; GRANT USAGE ON FOREIGN SERVER brief TO callers');
$mock->wait_for_hanging(0);
$id = hanging_job('brief', 1);
sql($node, 'REVOKE callers FROM app');
is(outcome($node, $id), 'failed 42501', 'so does the loss of a membership');
sql($node, 'GRANT callers TO app');
$mock->wait_for_hanging(0);
$id = hanging_job('brief', 1);
sql($node, 'DROP SERVER brief');
is(outcome($node, $id), 'failed 42704', 'and DROP SERVER');
$mock->wait_for_hanging(0, 'each closes the connection');

sql($node, q{CREATE USER MAPPING FOR app SERVER api OPTIONS (headers '{"X-Key": "first"}')});
my $long = hanging_job('api', 1);
my $first_lease = sql($node, "SELECT lease_expires_at FROM recur.jobs WHERE id = $long");
sql($node, q{ALTER USER MAPPING FOR app SERVER api OPTIONS (SET headers '{"X-Key": "second"}')});
outcome($node, http_job($node, 'api'));
is($mock->last_request->{headers}{'x-key'}, 'second', 'a changed secret is in the next request');

sql($node, q{ALTER DATABASE postgres SET work_mem = '8MB'});
is(outcome($node, http_job($node, 'api')), 'succeeded', "a change of the database's settings holds up nothing");

# Meanwhile, in other databases.
for my $statement ('DROP DATABASE %s', 'DROP DATABASE %s WITH (FORCE)', 'ALTER DATABASE %s RENAME TO renamed')
{
	sql($node, 'CREATE DATABASE doomed OWNER app; ALTER ROLE app CREATEDB');
	add_http($node, $mock, db => 'doomed');
	$id = hanging_job('api', 2, 'doomed');
	is(error_as($node, 'app', sprintf $statement, 'doomed'), '', sprintf "$statement does not wait", 'd');
	$mock->wait_for_hanging(1);
}
is(outcome($node, $id, db => 'renamed'), 'succeeded', 'the attempt that it cut off does not count');

$id = hanging_job('api', 1, 'renamed');
sql($node, 'DROP EXTENSION pg_recur_http CASCADE', db => 'renamed');
is(outcome($node, $id, db => 'renamed'), 'failed 42704', 'DROP EXTENSION ends the attempt');
wait_for_value($node, "SELECT count(*) $WORKERS AND datname = 'renamed'", 0, 'and the worker');

wait_until($node, "SELECT lease_expires_at > '$first_lease' FROM recur.jobs WHERE id = $long", 'a long request has its lease renewed');

sql($node, 'ALTER DATABASE postgres SET recur.enabled = off');
wait_for_value($node, q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_recur scheduler' AND datname = 'postgres'}, 0);
$node->reload;
wait_for_log($node, qr/received SIGHUP/);
$id = http_job($node, 'api');
$mock->release;
is(outcome($node, $long), 'succeeded', 'with recur.enabled off, a request under way may end');
wait_for_value($node, "SELECT count(*) $WORKERS", 0);
is(sql($node, "SELECT attempt FROM recur.jobs WHERE id = $id"), 0, 'but no other starts');
sql($node, 'ALTER DATABASE postgres RESET recur.enabled');
is(outcome($node, $id), 'succeeded', 'until it is on again');

$id = hanging_job('api', 2);
sql($node, "SELECT pg_cancel_backend(pid) $WORKERS");
is(outcome($node, http_job($node, 'api')), 'succeeded', 'the worker outlasts pg_cancel_backend');
sql($node, "SELECT pg_terminate_backend(pid) $WORKERS");
is(outcome($node, $id), 'succeeded 57P01', 'pg_terminate_backend costs an attempt');

my @ids = map { hanging_job('api', $_) } 2, 1;
$node->restart;
is(outcome($node, $ids[0]), 'succeeded', 'a shutdown does not wait, and gives the attempt back');
is(outcome($node, $ids[1]), 'failed 57P01', 'unless the job has only one');
unlike(slurp_file($node->logfile), qr/WARNING:  (?!pg_recur is short)|pg_recur http.*exit code [^01]/, 'the worker had no trouble');

# One slot each for the launcher, a scheduler, and whoever runs a job.
$node->append_conf('postgresql.conf', "max_worker_processes = 3\nmax_logical_replication_workers = 0");
$node->restart;
my $gate = close_gate($node);
enqueue($node, $GATE);
wait_at_gate($node);
$id = http_job($node, 'api');
wait_for_log($node, qr/short of background worker slots/);
is(sql($node, q{SELECT ok FROM recur.health() WHERE name = 'worker_shortage'}), 'f', 'health says when there is no slot');
$gate->quit;
is(outcome($node, $id), 'succeeded', 'the worker takes the next that is free');
is(run_once($node, 'SELECT'), 'succeeded', 'and gives it up again');

done_testing();
