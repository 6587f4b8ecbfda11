# Functions and procedures as handlers, with jsonb or a composite type filled from the payload.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql(
	$node, q{
	CREATE TABLE calls (n serial, argument text);
	CREATE SCHEMA "My App";
	CREATE TYPE "My App".item AS (sku text, quantity int);
	CREATE TYPE "My App".invoice AS (tenant int, due date, lines "My App".item[]);
	CREATE FUNCTION note(argument text) RETURNS void BEGIN ATOMIC INSERT INTO calls (argument) VALUES (argument); END;
	CREATE FUNCTION plain(payload jsonb) RETURNS void RETURN note(payload::text);
	CREATE FUNCTION "My App".bill(invoice "My App".invoice) RETURNS void RETURN note(invoice::text);
	CREATE FUNCTION twice(jsonb) RETURNS void RETURN note('jsonb');
	CREATE FUNCTION twice("My App".item) RETURNS void RETURN note('item');
	CREATE PROCEDURE batches(INOUT item "My App".item) LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM note(item.sku);
		COMMIT;
		PERFORM note((1 / item.quantity)::text);
	END $$;
	CREATE FUNCTION own_row(jsonb) RETURNS void
		RETURN note((SELECT concat_ws(' ', schedule_name, state, attempt, manual, handler, payload) FROM recur.current_job()))});

sub calls
{
	return sql($node, q{WITH gone AS (DELETE FROM calls RETURNING *) SELECT string_agg(argument, ' ' ORDER BY n) FROM gone});
}

for my $case (
	[ 'plain', q{["it's", "$1; --"]}, q{succeeded: ["it's", "$1; --"]} ],
	[ 'plain', 'null', 'succeeded: null' ],
	[ '"My App".bill', '{"tenant": 7, "due": "2020-02-29", "lines": [{"sku": "a"}]}', 'succeeded: (7,2020-02-29,"{""(a,)""}")' ],
	[ '"My App".bill', '{}', 'succeeded: (,,)' ],
	[ 'twice(jsonb)', '{}', 'succeeded: jsonb' ],
	[ 'twice("My App".item)', '{}', 'succeeded: item' ],
	[ 'batches', '{"sku": "a", "quantity": 1}', 'succeeded: a 1' ],
	[ 'batches', '{"sku": "a", "quantity": 0}', 'failed 22012: a' ])
{
	my ($handler, $payload, $expected) = @$case;
	is(run_once($node, undef, "handler => '$handler', payload => \$json\$$payload\$json\$") . ': ' . calls(),
		$expected, "$handler with $payload");
}

my $id = sql($node, q{SET search_path = "My App"; SELECT recur.enqueue(handler => 'bill', payload => '{"tenant": 1}')});
is(outcome($node, $id) . ': ' . calls(), 'succeeded: (1,,)', "a handler is found by the caller's search_path");

$id = sql(
	$node, q{
	SELECT FROM recur.schedule('s', '0 0 1 1 *', handler => 'own_row', payload => '[1]', starts_at => '2200-01-01');
	SELECT recur.trigger_now('s')});
is(outcome($node, $id) . ': ' . calls(), 'succeeded: s running 1 t public.own_row [1]', 'current_job() is its own row');

# The outcome and last error of a job whose handler is changed after the call.
sub after_change
{
	my ($handler, $payload, $change) = @_;
	my $job = sql($node,
		"BEGIN; SELECT recur.enqueue(handler => '$handler', payload => '$payload', max_attempts => 1); $change; COMMIT");
	return outcome($node, $job) . ': ' . sql($node, "SELECT last_error FROM recur.jobs WHERE id = $job");
}

is( after_change('plain', '{}', q{DROP FUNCTION plain; CREATE PROCEDURE plain(jsonb) BEGIN ATOMIC SELECT note('new'); END}) . calls(),
	'succeeded: new', 'a handler that is created anew is found by its name');
like(after_change('plain', '{}', 'DROP PROCEDURE plain'),
	qr/^failed 42883: .*public\.plain.* does not exist/, 'one that is dropped fails its job, and is named');
like(
	after_change('"My App".bill', '{"tenant": 7}', 'ALTER TYPE "My App".invoice RENAME ATTRIBUTE tenant TO customer'),
	qr/^failed 22023: .*"tenant"/, 'so does a payload that no longer fits');

# An executor that is woken before the caller has sent its cache invalidations runs the old body.
is( sql(
		$node, q{
		DO $$
		DECLARE
			job bigint;
		BEGIN
			FOR n IN 1..200 LOOP
				EXECUTE format('CREATE OR REPLACE FUNCTION fresh(jsonb) RETURNS void RETURN note(($1 = %L)::text)', n);
				job := recur.enqueue(handler => 'fresh', payload => to_jsonb(n));
				COMMIT;
				WHILE finished_at IS NULL FROM recur.jobs WHERE id = job LOOP
					PERFORM pg_sleep(0.001);
				END LOOP;
			END LOOP;
		END $$;
		SELECT argument, count(*) FROM calls GROUP BY 1}),
	'true|200',
	'a job sees what was defined in the transaction that enqueued it');

done_testing();
