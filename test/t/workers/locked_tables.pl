# An executor that meets a lock between jobs makes room for other databases and roles.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
my $is_blocked = q{
	SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'pg_recur executor' AND wait_event_type = 'Lock'};

sql($node, 'CREATE DATABASE locked');
$node->safe_psql('locked', 'CREATE EXTENSION pg_recur');
my $holder = open_session($node, db => 'locked');
$holder->query_safe(
	q{BEGIN; SELECT recur.enqueue('SELECT 1', clock_timestamp() + interval '2 s'); COMMIT AND CHAIN; LOCK recur.jobs});
wait_until($node, $is_blocked);
is(run_once($node, 'SELECT 1'), 'succeeded', "a job runs while another database's tables are locked");
$holder->quit;
wait_for_value($node, 'SELECT state, attempt FROM recur.jobs', 'succeeded|1', 'and the job there runs afterwards', db => 'locked');

# Leaves a role's job failed, with its executor unable to record that. Returns the job and the locker.
sub fail_behind_row_lock
{
	my $gate = close_gate($node);
	my $id = enqueue_as($node, 'alice', "$GATE; SELECT 1/0");
	wait_at_gate($node);
	my $locker = open_session($node, user => 'alice');
	$locker->query_safe('SET client_min_messages = error; BEGIN; DROP OWNED BY CURRENT_USER');
	$gate->quit;
	wait_until($node, "$is_blocked AND wait_event = 'transactionid'");
	return ($id, $locker);
}

add_roles($node, 'alice');
my ($id, $locker) = fail_behind_row_lock();
my $since = sql($node, 'SELECT now()');
wait_until($node, "$is_blocked AND xact_start > '$since'");
$locker->quit;
is(outcome($node, $id), 'failed 22012', 'an executor that nobody needs keeps trying to record a failure');

($id, $locker) = fail_behind_row_lock();
is(run_once($node, 'SELECT 1'), 'succeeded', "but gives way to another role's job");
$locker->quit;
is(outcome($node, $id), 'failed 57P02', 'and the attempt then counts as lost');

$node->stop;
done_testing();
