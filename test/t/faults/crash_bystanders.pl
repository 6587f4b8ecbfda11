# A job that kills its process takes every running job with it. The jobs that a crash has lost then
# run one at a time in the whole server, so that it costs each of the others at most one attempt.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => [ 'recur.max_executors = 6', 'max_worker_processes = 16' ]);
sql($node, 'CREATE DATABASE other');
sql($node, 'CREATE EXTENSION pg_recur', db => 'other');
add_roles($node, 'neighbour');

# The first attempts wait for each other. After that the poison strikes as soon as it sees any
# bystander at work, and a bystander takes long enough to be seen.
my $AT_WORK = q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 2};
sql(
	$node, qq{
	CREATE PROCEDURE poison(company int) LANGUAGE plpgsql AS \$\$
	DECLARE
		is_first constant boolean := (recur.current_job()).attempt = 1;
	BEGIN
		FOR n IN 1 .. CASE WHEN is_first THEN 6000 ELSE 50 END LOOP
			EXIT WHEN ($AT_WORK) >= CASE WHEN is_first THEN company ELSE 1 END;
			PERFORM pg_sleep(0.01);
		END LOOP;
		PERFORM pg_advisory_xact_lock_shared(1);  -- the gate
		EXECUTE format('COPY (SELECT) TO PROGRAM %L', 'kill -9 ' || pg_backend_pid());
	END \$\$});
sql(
	$node, q{
	CREATE FUNCTION work(payload jsonb) RETURNS void LANGUAGE sql AS $$
		SELECT pg_advisory_xact_lock_shared(2);
		SELECT pg_sleep(CASE attempt WHEN 1 THEN 3600 ELSE 0.3 END) FROM recur.current_job() $$},
	db => $_) for qw(postgres other);

# The gate keeps the crash from cutting off the connection that enqueues.
sub crash_beside
{
	my ($company) = @_;
	my $gate = close_gate($node);
	my $id = enqueue($node, "CALL poison($company)", q{retry_delay => '0'});
	wait_at_gate($node);
	$gate->quit;
	return $id;
}

my $bystander = q{SELECT recur.enqueue(handler => 'work', retry_delay => '0')};
my @bystanders = (
	[ 'of the same owner', 'postgres', sql($node, $bystander) ],
	[ 'of another owner', 'postgres', sql_as($node, 'neighbour', $bystander) ],
	[ 'in another database', 'other', sql($node, $bystander, db => 'other') ]);
my $poison = crash_beside(scalar @bystanders);

wait_for_value($node, "SELECT state, attempt FROM recur.jobs WHERE id = $poison",
	'failed|3', 'the job that kills its process fails');
is(outcome($node, $_->[2], db => $_->[1]), 'succeeded 57P02', "a bystander $_->[0] loses one attempt") for @bystanders;

sql(
	$node, q{
	CREATE PROCEDURE work_on_all(payloads jsonb[]) LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_advisory_xact_lock_shared(1);
		IF '{"poison": true}' = ANY (payloads) THEN
			EXECUTE format('COPY (SELECT) TO PROGRAM %L', 'kill -9 ' || pg_backend_pid());
		END IF;
	END $$});
my $gate = close_gate($node);
sql(
	$node, q{
	SELECT recur.enqueue(handler => 'work_on_all', payload => jsonb_build_object('poison', n = 7), retry_delay => '0')
	FROM generate_series(1, 20) n});
wait_at_gate($node);
$gate->quit;
my $batch = q{FROM recur.jobs WHERE handler LIKE '%work_on_all%'};
wait_until($node, "SELECT bool_and(finished_at IS NOT NULL) $batch");
is( sql($node, "SELECT payload->'poison', state, attempt, count(*) $batch GROUP BY 1, 2, 3 ORDER BY 1"),
	"false|succeeded|2|19\ntrue|failed|3|1",
	'so do the other jobs of its batch');

$node->stop;
done_testing();
