# Commands that commit by themselves. Each statement that commits takes effect exactly once.
package Chaos::Instalments;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

sub create
{
	return shift->query(
		q{
		CREATE TABLE instalments (job_id bigint, part int, tenant text);
		CREATE TABLE swept ();
		CREATE FUNCTION pay(part int) RETURNS void LANGUAGE plpgsql AS $$
		DECLARE
			job recur.jobs := recur.current_job();
		BEGIN
			INSERT INTO instalments VALUES (job.id, part, current_setting('app.tenant'));
			PERFORM pg_advisory_xact_lock_shared(1) WHERE part = 1 + job.id % 4;  -- see at_the_mark in the test
			PERFORM pg_sleep(0.005);
			IF part = 1 + job.id % 5 AND job.attempt = 1 THEN
				RAISE 'declined the first time';
			END IF;
		END $$});
}

sub feed
{
	return q{
		SELECT recur.enqueue($job$
			SET app.tenant = 'north';
			SELECT pay(1), recur.step('receipt', 'SELECT'); COMMIT;
			SELECT pay(2); VACUUM swept;
			BEGIN; SELECT pay(3), recur.set_output('3'); COMMIT AND CHAIN;
			SELECT pay(4); COMMIT
		$job$, max_attempts => 10000, retry_delay => '0') FROM generate_series(1, 2);};
}

sub check
{
	my ($self) = @_;
	my $jobs = q{command LIKE '%pay(1)%'};
	$self->once_each_ok("(SELECT job_id FROM instalments WHERE part = $_ AND tenant = 'north') part", $jobs,
		"instalments: part $_ is paid once for each job")
	  for 1 .. 4;
	$self->once_each_ok(q{(SELECT run_id AS job_id FROM recur.jobs WHERE step = 'receipt') receipts},
		"$jobs AND output = '3'", 'instalments: each job keeps its step and its output');
	return;
}

1;
