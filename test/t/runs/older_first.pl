# At equal priority the older run finishes first.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
sql(
	$node, q{
	CREATE TABLE ran (n serial, run text);
	CREATE PROCEDURE work(payload jsonb) BEGIN ATOMIC INSERT INTO ran (run) VALUES (payload->>'run'); END;
	CREATE PROCEDURE lay_out(payload jsonb) BEGIN ATOMIC
		SELECT recur.step('wide', handler => 'work', for_each => array_fill(payload, '{3}'), limit_name => payload->>'limit');
		SELECT recur.step('last', handler => 'work', after => '{wide}', limit_name => payload->>'limit');
	END;
	SELECT recur.set_limit('one', max_running => 1)});

for my $limit ('NULL', q{'one'})
{
	sql(
		$node, qq{
		TRUNCATE ran;
		SELECT count(recur.enqueue(handler => 'lay_out', payload => jsonb_build_object('run', run, 'limit', $limit)))
		FROM unnest('{a, b, c}'::text[]) run});
	wait_until($node, 'SELECT count(*) = 12 FROM ran');
	is(sql($node, q{SELECT string_agg(run, '' ORDER BY n) FROM ran}), 'aaaabbbbcccc', "with limit $limit");
}

my $id = enqueue($node, q{SELECT pg_sleep(0.05); SELECT recur.step('a', 'SELECT pg_sleep(0.05)'), recur.step('b', 'SELECT', '{a}')});
wait_until($node, "SELECT state = 'succeeded' FROM recur.runs WHERE id = $id");
is( sql($node, "SELECT b.run_at >= a.finished_at FROM recur.jobs a JOIN recur.jobs b USING (run_id) WHERE run_id = $id AND a.step < b.step"),
	't', 'with nothing to overtake, a step is due from its release');

$node->stop;
done_testing();
