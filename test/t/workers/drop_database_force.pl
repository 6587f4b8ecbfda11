# DROP DATABASE ... WITH (FORCE) by an owner who is no superuser, and so may signal few workers.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', extension => 0);
sql($node, 'CREATE ROLE tenant LOGIN; CREATE ROLE stranger LOGIN');

sub create_database
{
	sql($node, 'CREATE DATABASE doomed OWNER tenant');
	sql($node, 'CREATE EXTENSION pg_recur; GRANT USAGE ON SCHEMA recur TO PUBLIC', db => 'doomed');
	return;
}

sub start_job
{
	my ($role, $seconds) = @_;
	sql_as($node, $role, "SELECT recur.enqueue('SELECT pg_sleep($seconds)')", db => 'doomed');
	return poll(
		sub { sql($node, "SELECT pid FROM pg_stat_activity WHERE usename = '$role' AND wait_event = 'PgSleep'") });
}

my $drop = 'DROP DATABASE doomed WITH (FORCE)';

create_database();
sql($node, q{SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1')}, db => 'doomed');
wait_until($node, q{SELECT count(*) > 0 FROM recur.jobs WHERE state = 'succeeded'}, db => 'doomed');
start_job('tenant', 3600);
my $scheduler = wait_for_worker($node, 'scheduler', 'doomed');
like(error_as($node, 'stranger', $drop), qr/must be owner/, 'another role cannot drop the database');
is(wait_for_worker($node, 'scheduler', 'doomed'), $scheduler, 'nor disturb its scheduler');
is(error_as($node, 'tenant', $drop), '', "its owner can, beside a scheduler, a superuser's executor and its own job");

create_database();
my $pid = start_job('stranger', 3600);
like(
	error_as($node, 'tenant', $drop),
	qr/permission denied to terminate|must be a member of the role/,
	"another role's long job is in the way, as that role's client would be");
is(sql($node, "SELECT wait_event FROM pg_stat_activity WHERE pid = $pid"), 'PgSleep', 'and is not disturbed');
sql($node, 'SELECT recur.cancel(id) FROM recur.jobs', db => 'doomed');
wait_until($node, q{SELECT bool_and(state = 'cancelled') FROM recur.jobs}, db => 'doomed');

start_job('stranger', 1);
is(error_as($node, 'tenant', $drop), '', 'a short one is waited for');

$node->stop;
done_testing();
