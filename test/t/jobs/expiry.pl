# The scheduler expires a job that finds no free executor in time.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
sql($node, 'CREATE TABLE t (n int)');

my $gate = close_gate($node);
enqueue($node, $GATE);
wait_at_gate($node);
sql($node, q{SELECT recur.schedule('s', '* * * * * *', 'INSERT INTO t VALUES (1)', expires_after => '0.5 seconds')});
wait_until($node, q{SELECT count(*) >= 2 FROM recur.jobs WHERE state = 'expired'}, 'jobs expire, and the schedule goes on');
is( sql(
		$node, q{
		SELECT bool_and(attempt = 0 AND started_at IS NULL AND finished_at >= scheduled_for + interval '0.5 seconds')
		FROM recur.jobs WHERE state = 'expired'}),
	't',
	'none before its time');

sql($node, q{SELECT recur.pause('s')});
my $id = sql($node, q{SELECT min(id) FROM recur.jobs WHERE state = 'expired'});
sql($node, "SELECT recur.retry($id)");
$gate->quit;
is(outcome($node, $id), 'succeeded', 'retry runs an expired job, though its schedule is paused');
is(sql($node, 'SELECT count(*) FROM t'), 1, 'the others never ran');

sql(
	$node, q{
	SELECT recur.schedule('missed', '0 0 1 1 *', 'INSERT INTO t VALUES (2)', catch_up => 'backfill', max_backfill => 3,
	                      overlap => 'allow', expires_after => '1 day', starts_at => '2020-01-01')});
wait_for_value(
	$node,
	q{SELECT string_agg(state, ' ') FROM recur.jobs WHERE schedule_name = 'missed'},
	'expired expired expired',
	'a free executor does not start a job that is already late');

done_testing();
