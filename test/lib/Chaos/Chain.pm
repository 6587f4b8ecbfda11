# Three schedules, each after the one before it. A job finds all the earlier one's work done up to its own occurrence.
package Chaos::Chain;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

sub create
{
	return shift->query(
		q{
		CREATE TABLE links (job_id bigint, link int, scheduled_for timestamptz, seen int);
		CREATE PROCEDURE add_link(payload jsonb) LANGUAGE plpgsql AS $$
		DECLARE
			job recur.jobs := recur.current_job();
		BEGIN
			INSERT INTO links
			SELECT job.id, payload::int, job.scheduled_for, count(*)
			FROM links WHERE link = payload::int - 1 AND scheduled_for <= job.scheduled_for;
			IF job.id % 3 = 0 AND job.attempt = 1 THEN
				RAISE 'stumbled the first time';
			END IF;
		END $$;
		SELECT recur.schedule('link ' || n, '* * * * * *', handler => 'add_link', payload => to_jsonb(n),
			after => CASE WHEN n > 1 THEN ARRAY['link ' || n - 1] END, priority => 4 - n, catch_up => 'backfill',
			max_backfill => 10000, max_attempts => 10000, retry_delay => '20 ms', starts_at => date_trunc('second', now()))
		FROM generate_series(1, 3) n});
}

sub check
{
	my ($self) = @_;
	$self->once_each_ok('links', q{handler = 'public.add_link'}, 'chain: each job takes effect once');
	$self->no_rows_ok(
		q{
		SELECT links.* FROM links JOIN recur.schedules ON name = 'link ' || link
		WHERE link > 1 AND seen <> extract(epoch FROM scheduled_for - starts_at) + 1
		UNION ALL SELECT 0, 3, NULL, NULL WHERE NOT EXISTS (SELECT FROM links WHERE link = 3)},
		'chain: no job overtakes the schedule that it comes after');
	return;
}

1;
