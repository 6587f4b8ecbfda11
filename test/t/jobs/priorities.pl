# Priorities with real executors: who starts next, who is relieved, and who must leave room.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('one', conf => 'recur.max_executors = 1');

sub add
{
	my ($count, $command, $arguments) = @_;
	return "SELECT count(recur.enqueue('$command', $arguments)) FROM generate_series(1, $count);";
}

sub drain { return wait_until($node, q{SELECT bool_and(state = 'succeeded') FROM recur.jobs}) }

# The priorities in the order of their starts.
sub starts
{
	return sql($node, q{SELECT string_agg(priority::text, '' ORDER BY started_at) FROM recur.jobs; DELETE FROM recur.jobs});
}

my $gate = close_gate($node);
sql($node, add(200, $GATE, 'priority => 5'));
wait_at_gate($node);
sql($node, add(1, 'SELECT 1', "priority => $_")) for 4, 2, 3, 1;
$gate->quit;
drain();
is(starts(), '51234' . '5' x 199, 'urgent jobs start next behind a backlog, and interrupt nothing');

my $overdue = q{priority => 5, run_at => now() - interval '2 minutes'};
sql($node, 'BEGIN;' . add(3, 'SELECT 1', $overdue) . add(100, 'SELECT 1', 'priority => 1') . 'COMMIT');
drain();
like(starts(), qr/^1{0,19}51{19}51{19}51+$/, 'every 20th start goes to a job that has been due for over a minute');

sql($node,
		q{BEGIN; SELECT recur.set_limit('l', 0);}
	  . add(3,   'SELECT 1', "$overdue, limit_name => 'l'")
	  . add(100, 'SELECT 1', q{priority => 1, limit_name => 'l'})
	  . q{COMMIT; SELECT recur.set_limit('l', 1)});
drain();
like(starts(), qr/^(1{0,19}5){3}1+$/, 'also among jobs that wait for a limit');
$node->stop;

$node = start_node('three', conf => 'recur.max_executors = 3');
add_roles($node, qw(alice bob));

$gate = close_gate($node);
sql_as($node, 'alice', add(5, $GATE, 'priority => 4') . add(5, $GATE, 'priority => 5'));
wait_at_gate($node, 2);
is(run_as($node, $_, 'SELECT 1'), 'succeeded', "levels 4 and 5 leave an executor for a job of $_") for qw(alice bob);
is(sql($node, q{SELECT count(*) FROM recur.jobs WHERE state = 'running'}), 2, 'and do not take it afterwards');
$gate->quit;
drain();

# Alice's jobs go on for ever, and she always has another one due.
sql_as($node, 'alice', add(4, q{SELECT pg_sleep(0.02), recur.snooze(''0'')}, 'priority => 4'));
wait_until($node, q{SELECT count(*) = 2 FROM recur.jobs WHERE state = 'running'});
sql_as($node, 'bob', add(10, 'SELECT 1', 'priority => 5'));
wait_until($node, q{SELECT bool_and(state = 'succeeded') FROM recur.jobs WHERE owner = 'bob'},
	'level 4 of one owner does not starve level 5 of another', timeout => 40);

done_testing();
