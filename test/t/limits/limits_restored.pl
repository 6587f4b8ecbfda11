# Limits, their recent starts and the jobs that wait go through a dump and restore, and a crash.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main');
add_roles($node, 'alice');
sql_as(
	$node, 'alice', q{
	SELECT recur.set_limit('blackout', 0), recur.set_limit('daily', rate => 2, per => '1 day'), recur.set_limit('one', 1);
	SELECT count(recur.enqueue('SELECT 1', limit_name => name, limit_key => 'k', priority => 2))
	FROM unnest('{blackout,daily}'::text[]) name, generate_series(1, 3);
	SELECT recur.enqueue(queue => 'q', limit_name => 'one', unique_key => 'u');
	SELECT recur.claim('q', lease => '1 day');
	SELECT recur.enqueue('SELECT 1', limit_name => 'one');
	SELECT recur.enqueue('SELECT 1', unique_key => 'u', on_duplicate => 'follow')});

my $waiting = q{SELECT string_agg(concat_ws(' ', limit_name, blocked_by, n), ', ' ORDER BY limit_name)
	FROM (SELECT limit_name, blocked_by, count(*) AS n FROM recur.jobs WHERE state = 'pending' GROUP BY 1, 2) j};
my $at_first = 'blackout limit 3, daily limit 1, one limit 1, unique_key 1';
wait_for_value($node, $waiting, $at_first);
wait_for_value($node, q{SELECT count(*) FROM recur.jobs WHERE state = 'succeeded'}, 2);

my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
command_ok([ 'pg_dump', '--format=custom', "--file=$dump", $node->connstr('postgres') ], 'pg_dump');
sql($node, 'CREATE DATABASE copy');
command_ok([ 'pg_restore', '--exit-on-error', '--dbname', $node->connstr('copy'), $dump ], 'pg_restore');
is(sql($node, 'TABLE recur.limits ORDER BY 1', db => 'copy'), sql($node, 'TABLE recur.limits ORDER BY 1'),
	'the limits are restored');

$node->stop('immediate');
$node->start;

for ([ copy => 'after a restore' ], [ postgres => 'after a crash' ])
{
	my ($db, $when) = @$_;
	outcome($node, sql_as($node, 'alice', q{SELECT recur.enqueue('SELECT 1')}, db => $db), db => $db);
	is(sql($node, $waiting, db => $db), $at_first, "$when the same jobs wait");
	sql_as(
		$node, 'alice', q{SELECT recur.set_limit('blackout', 1), recur.complete(id, attempt)
		FROM recur.jobs WHERE queue = 'q'}, db => $db);
	wait_for_value($node, $waiting, 'daily limit 1', 'they go on, but for the rate that is used up', db => $db);
	sql_as($node, 'alice', q{SELECT recur.set_limit('daily', rate => 2, per => '1 second')}, db => $db);
	wait_until($node, q{SELECT bool_and(state = 'succeeded') FROM recur.jobs}, 'and then that one', db => $db);
}

done_testing();
