# A handler that takes an array gets many jobs in one call, and only a job that fails alone is charged.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
sql(
	$node, qq{
	CREATE TABLE calls (id serial, ns int[]);
	CREATE TYPE task AS (n int, note text);
	CREATE FUNCTION many(payloads jsonb[]) RETURNS void LANGUAGE plpgsql AS \$\$
	BEGIN
		INSERT INTO calls (ns) SELECT array_agg((p->>'n')::int) FROM unnest(payloads) p;
		IF '{"gate": true}' <@ ANY (payloads) THEN EXECUTE '$GATE'; END IF;
		IF '{"bad": true}' <@ ANY (payloads) THEN RAISE 'a bad one'; END IF;
		IF '{"hopeless": true}' <@ ANY (payloads) THEN PERFORM recur.give_up('hopeless'); END IF;
	END \$\$;
	CREATE PROCEDURE typed(tasks task[]) BEGIN ATOMIC
		INSERT INTO calls (ns) SELECT array_agg(n) FROM unnest(tasks);
	END;
	CREATE FUNCTION attempt(payloads jsonb[]) RETURNS void LANGUAGE plpgsql
		AS \$\$ BEGIN EXECUTE 'SELECT recur.' || (payloads[1]->>'call'); END \$\$});

# Enqueues jobs 1 to $count in one transaction. $extra is an SQL expression of n, added to the payload.
sub add
{
	my ($handler, $count, %options) = @_;
	my $extra = $options{extra} // q{'{}'};
	my $arguments = $options{arguments} ? ", $options{arguments}" : '';
	sql(
		$node, qq{
		TRUNCATE calls; DELETE FROM recur.jobs;
		SELECT recur.enqueue(handler => $handler, payload => jsonb_build_object('n', n) || coalesce(($extra)::jsonb, '{}')$arguments)
		FROM generate_series(1, $count) n});
	return;
}

sub calls
{
	wait_until($node, 'SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs');
	return sql($node, q{SELECT string_agg(array_to_string(ns, ','), ' ' ORDER BY id) FROM calls});
}

sub states
{
	return sql(
		$node, q{
		SELECT string_agg(concat_ws(' ', state, attempt, errors, count), ', ' ORDER BY state, attempt)
		FROM (SELECT state, attempt, (SELECT count(*) FROM recur.job_errors WHERE job_id = id) AS errors, count(*)
		      FROM recur.jobs GROUP BY 1, 2, 3) counted});
}

add(q{'many'}, 2500);
calls();
is(sql($node, 'SELECT cardinality(ns) FROM calls ORDER BY id'), "1000\n1000\n500", 'a call gets up to max_batch jobs');
is(sql($node, 'SELECT count(DISTINCT n) FROM calls, unnest(ns) n'), 2500, 'each of them once');
is(states(), 'succeeded 1 0 2500', 'and all are marked');

add(q{'many'}, 1);
is(calls(), '1', 'it does not wait for more');

add(q{CASE n % 2 WHEN 1 THEN 'many' ELSE 'typed' END}, 6);
is(calls(), '1,3,5 2,4,6', 'each handler gets its own jobs, and a composite type is filled from each payload');
like(error_as($node, undef, q{SELECT recur.enqueue(handler => 'typed', payload => '{"m": 1}')}),
	qr/unknown key "m"/, 'a payload is checked against the type of the elements');

add(q{'many'}, 6, arguments => 'priority => 3 - n % 2');
is(calls(), '1,3,5 2,4,6', 'the more urgent jobs go first');

sql($node, q{SELECT recur.set_limit('three', max_running => 3)});
add(q{'many'}, 7, arguments => q{limit_name => 'three'});
is(calls(), '1,2,3 4,5,6 7', 'a limit counts each job');

add(q{'many'}, 8, extra => q{CASE n WHEN 3 THEN '{"bad": true}' WHEN 8 THEN '{"hopeless": true}' END},
	arguments => q{retry_delay => '0', max_attempts => 2});
is(calls(), '1,2 4 5,6 7', 'a batch that fails is tried in smaller parts');
is(states(), 'failed 1 1 1, failed 2 2 1, succeeded 1 0 6', 'only a job that fails alone is charged, or gives up');

my $gate = close_gate($node);
add(q{'many'}, 4, extra => q{CASE n WHEN 2 THEN '{"gate": true}' END});
wait_at_gate($node);
sql($node, q{SELECT recur.cancel(id) FROM recur.jobs WHERE payload->>'n' = '2'});
# The scheduler passes the cancel on too, and so may split the others once more.
is(calls() =~ tr/ /,/r, '1,3,4', 'a cancel interrupts the batch, and the others go on');
is(states(), 'cancelled 1 1 1, succeeded 1 0 3', 'at no cost to them');

# The second cancel comes while the first job runs alone.
add(q{'many'}, 3, extra => q{CASE n WHEN 1 THEN '{"gate": true}' END}, arguments => 'max_attempts => 1');
for my $n (3, 2)
{
	wait_at_gate($node);
	sql($node, qq{SELECT recur.cancel(id) FROM recur.jobs WHERE payload->>'n' = '$n'});
	wait_until($node, qq{SELECT state = 'cancelled' FROM recur.jobs WHERE payload->>'n' = '$n'});
}
wait_at_gate($node);
is(states(), 'cancelled 1 1 2, running 1 0 1', 'nor to one that has been split from the job that is cancelled');
sql($node, 'SELECT recur.cancel(id) FROM recur.jobs');
calls();

sql(
	$node, q{
	CREATE FUNCTION staging(payloads jsonb[]) RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		CREATE TEMP TABLE staged ON COMMIT DROP AS SELECT unnest(payloads) AS p;
		INSERT INTO calls (ns) SELECT array_agg(12 / ((p->>'n')::int - 1)) FROM staged;
	END $$;
	CREATE PROCEDURE committing(payloads jsonb[]) LANGUAGE plpgsql
		AS $$ BEGIN INSERT INTO calls (ns) VALUES ('{1}'); COMMIT; END $$});
add(q{'staging'}, 3, arguments => 'max_attempts => 1');
is(calls(), '12 6', 'where a failed call uses up its process, the jobs run alone in the next ones');
is(states(), 'failed 2 1 1, succeeded 2 0 2', 'and still only one is charged');

add(q{'committing'}, 2, arguments => 'max_attempts => 1');
is(calls(), '', 'a batch cannot commit, since its parts would do the work again');
is(sql($node, 'SELECT DISTINCT sqlstate FROM recur.job_errors'), '2D000', 'and is told so');

add(q{'many'}, 2, extra => q{CASE n WHEN 1 THEN '{"gate": true}' END}, arguments => q{timeout => '2 s', max_attempts => 1});
is(calls(), '2', 'a timeout applies to each call');
is(states(), 'failed 1 1 1, succeeded 1 0 1', 'and fails only the job that is too slow alone');

add(q{'many'}, 3, extra => q{'{"gate": true}'});
wait_at_gate($node);
$node->stop('fast');
$gate->{run}->finish;
$node->start;
is(calls(), '1,2,3', 'after a shutdown the batch runs again');
is(states(), 'succeeded 1 0 3', 'with its attempts given back');

for my $call ('current_job()', q{snooze('1 s')}, q{step('s', 'SELECT 1')}, q{set_output('1')}, 'progress(1)')
{
	is(run_once($node, undef, q{handler => 'attempt'}, "payload => jsonb_build_object('call', \$\$$call\$\$)"),
		'failed 55000', "$call is refused in a batch");
}

sql(
	$node, q{
	TRUNCATE calls; DELETE FROM recur.jobs;
	SELECT recur.schedule('yearly', '0 0 1 1 *', handler => 'many', payload => '{"n": 1}', catch_up => 'backfill',
		starts_at => now() - interval '3 years')});
wait_for_value($node, q{SELECT count(*) FROM recur.jobs WHERE state = 'succeeded'}, 3);
is(calls(), '1 1 1', 'overlap counts each job');

sql($node, q{CREATE FUNCTION many(jsonb) RETURNS void BEGIN ATOMIC INSERT INTO calls (ns) VALUES ('{0}'); END});
add(q{CASE n WHEN 1 THEN 'many' ELSE 'many(jsonb[])' END}, 3);
is(calls(), '0 2,3', 'a bare name means the handler for one job, where there are both');

$node->stop;
done_testing();
