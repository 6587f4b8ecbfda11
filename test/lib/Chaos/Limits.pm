# Executors and outside workers share two limits, each with two keys: one of places, one of rate.
# A leaked place, or a job left blocked with a free one, shows as a backlog that does not drain.
package Chaos::Limits;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

my ($PLACES, $RATE, $PER) = (2, 3, q{interval '0.1 s'});

# Each attempt, with a stretch of time in which it was certainly running. One that failed may have
# ended long before that was recorded, so only its start counts.
my $ATTEMPTS = q{(
	SELECT limit_name, limit_key, started_at, worked_from, worked_until FROM recur.jobs JOIN limited ON job_id = id
	UNION ALL
	SELECT limit_name, limit_key, e.started_at, NULL, NULL FROM recur.jobs JOIN recur.job_errors e ON job_id = id)};

sub create
{
	return shift->query(
		qq{
		CREATE TABLE limited (job_id bigint, worked_from timestamptz, worked_until timestamptz);
		CREATE TABLE leased (job_id bigint, attempt int, leased_at timestamptz);
		SELECT recur.set_limit('places', max_running => $PLACES), recur.set_limit('rate', rate => $RATE, per => $PER);
		CREATE PROCEDURE work_within_limit() LANGUAGE plpgsql AS \$\$
		DECLARE
			began constant timestamptz := clock_timestamp();
		BEGIN
			PERFORM pg_sleep(0.01);
			INSERT INTO limited SELECT id, began, clock_timestamp() FROM recur.current_job();
		END \$\$});
}

sub feed
{
	return q{
		SELECT recur.enqueue(CASE WHEN n % 2 = 0 THEN 'CALL work_within_limit()' END,
			queue => CASE WHEN n % 2 = 1 THEN 'limited' END, limit_name => name, limit_key => (n > 6)::text,
			max_attempts => 10000, retry_delay => '0')
		FROM unnest('{places, rate}'::text[]) name, generate_series(1, 8) n;};
}

# A lease lasts from one round to the next, and so through the fault between them. One worker in ten
# never comes back from a first attempt.
sub work
{
	return q{
		DO $$
		DECLARE
			lease leased;
		BEGIN
			FOR lease IN DELETE FROM leased RETURNING * LOOP
				CONTINUE WHEN lease.job_id % 10 = 0 AND lease.attempt = 1;
				BEGIN
					INSERT INTO limited VALUES (lease.job_id, lease.leased_at, clock_timestamp());
					PERFORM recur.complete(lease.job_id, lease.attempt);
				EXCEPTION WHEN object_not_in_prerequisite_state THEN  -- the lease has run out
				END;
			END LOOP;
		END $$;
		INSERT INTO leased SELECT id, attempt, clock_timestamp() FROM recur.claim('limited', 20, '1 s');};
}

sub check
{
	my ($self) = @_;
	$self->once_each_ok('limited', 'limit_name IS NOT NULL', 'limits: each job takes effect once');
	$self->no_rows_ok(
		qq{
		SELECT * FROM (
			SELECT limit_key, at, sum(change) OVER (PARTITION BY limit_key ORDER BY at, change) AS running
			FROM $ATTEMPTS a, LATERAL (VALUES (worked_from, 1), (worked_until, -1)) event (at, change)
			WHERE limit_name = 'places' AND at IS NOT NULL) counts
		WHERE running > $PLACES},
		'limits: max_running is never exceeded');
	$self->no_rows_ok(
		qq{
		SELECT * FROM (
			SELECT limit_key, started_at - lag(started_at, $RATE) OVER (PARTITION BY limit_key ORDER BY started_at) AS span
			FROM $ATTEMPTS a WHERE limit_name = 'rate') spans
		WHERE span < $PER},
		'limits: the rate holds');
	return;
}

1;
