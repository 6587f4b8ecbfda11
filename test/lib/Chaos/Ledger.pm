# Deposits by two owners, as commands and through a handler. Each takes effect exactly once.
package Chaos::Ledger;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

sub create
{
	return shift->query(
		q{
		CREATE ROLE teller LOGIN;
		GRANT USAGE ON SCHEMA recur TO teller;
		CREATE TABLE accounts AS SELECT id, 0::bigint AS balance FROM generate_series(0, 99) id;
		CREATE TABLE ledger (job_id bigint);
		GRANT ALL ON accounts, ledger TO teller;

		CREATE PROCEDURE deposit(payload jsonb) LANGUAGE plpgsql AS $$
		DECLARE
			job recur.jobs := recur.current_job();
			amount int := payload->>'amount';
		BEGIN
			INSERT INTO ledger VALUES (job.id);
			PERFORM pg_advisory_xact_lock_shared(1);  -- see at_the_mark in the test
			PERFORM pg_sleep(0.02);
			UPDATE accounts SET balance = balance + amount WHERE id = job.id % 100;
			IF amount % 10 = 0 AND job.attempt = 1 THEN
				RAISE 'declined the first time';
			END IF;
		END $$;

		CREATE FUNCTION order_deposit(amount int) RETURNS bigint RETURN recur.enqueue(
			command => CASE WHEN amount % 3 = 0 THEN 'CALL deposit((recur.current_job()).payload)' END,
			handler => CASE WHEN amount % 3 > 0 THEN 'deposit' END,
			payload => jsonb_build_object('amount', amount), max_attempts => 10000, retry_delay => '0')});
}

sub feed
{
	my $amounts = join ',', map { 1 + int rand 1000 } 1 .. 10;
	my $role = rand() < 0.5 ? 'teller' : 'NONE';
	return "SET ROLE $role; SELECT order_deposit(amount) FROM unnest(ARRAY[$amounts]) amount; RESET ROLE;";
}

# Returns the id of a running deposit for which recur.cancel() returned true, or nothing.
sub cancel_one
{
	return shift->query(
		q{
		WITH running AS MATERIALIZED (SELECT id FROM recur.jobs WHERE state = 'running' AND payload ? 'amount' LIMIT 1)
		SELECT id FROM running WHERE recur.cancel(id)}) || ();
}

sub check
{
	my ($self) = @_;
	$self->once_each_ok('ledger', q{payload ? 'amount'}, 'ledger: one entry for each job that succeeded, and no other');
	$self->no_rows_ok(
		q{
		SELECT sum(balance) FROM accounts
		EXCEPT SELECT sum((payload->>'amount')::bigint) FROM recur.jobs WHERE state = 'succeeded'},
		'ledger: the balances agree');
	return;
}

1;
