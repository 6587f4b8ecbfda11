# A batch handler, whose calls fail when they are large and hold an unlucky job, and are split.
package Chaos::Batches;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

sub create
{
	return shift->query(
		q{
		CREATE SEQUENCE parcel_numbers;
		CREATE TABLE parcels (number bigint, batch_size int);
		CREATE VIEW batched AS SELECT id AS job_id FROM parcels LEFT JOIN recur.jobs ON number = (payload->'parcel')::bigint;
		CREATE PROCEDURE ship(payloads jsonb[]) LANGUAGE plpgsql AS $$
		BEGIN
			INSERT INTO parcels SELECT (each->'parcel')::bigint, cardinality(payloads) FROM unnest(payloads) each;
			PERFORM pg_advisory_xact_lock_shared(1), pg_sleep(0.005);
			IF cardinality(payloads) > 3 AND EXISTS (SELECT FROM unnest(payloads) each WHERE (each->'parcel')::bigint % 23 = 0) THEN
				RAISE 'too heavy together';
			END IF;
		END $$});
}

sub feed
{
	return q{
		SELECT recur.enqueue(handler => 'ship', payload => jsonb_build_object('parcel', nextval('parcel_numbers')),
			max_attempts => 10000, retry_delay => '0')
		FROM generate_series(1, 12);};
}

sub check
{
	my ($self) = @_;
	$self->once_each_ok('batched', q{payload ? 'parcel'}, 'batches: each job takes effect once');
	Test::More::is($self->query('SELECT max(batch_size) > 1 FROM parcels'), 't', 'batches: jobs did share calls');
	return;
}

1;
