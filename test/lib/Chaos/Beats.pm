# Two backfilled schedules that fire every second. No occurrence is missing or doubled.
package Chaos::Beats;

use strict;
use warnings FATAL => 'all';

use parent 'Chaos::Workload';

sub create
{
	return shift->query(
		q{
		CREATE TABLE beats (schedule_name text, scheduled_for timestamptz);
		SELECT recur.schedule(overlap, '* * * * * *',
			'INSERT INTO beats SELECT schedule_name, scheduled_for FROM recur.current_job()',
			catch_up => 'backfill', max_backfill => 10000, overlap => overlap, max_attempts => 10000,
			retry_delay => '0', starts_at => date_trunc('second', now()))
		FROM unnest('{wait, allow}'::text[]) overlap});
}

sub check
{
	my ($self, $calm_since) = @_;
	$self->no_rows_ok(
		qq{
		SELECT s.name, occurrence, count(found.scheduled_for)
		FROM recur.schedules s
		CROSS JOIN generate_series(s.starts_at, '$calm_since', '1 second') occurrence
		LEFT JOIN $_ found ON (found.schedule_name, found.scheduled_for) = (s.name, occurrence)
		WHERE s.name IN ('wait', 'allow')
		GROUP BY 1, 2 HAVING count(found.scheduled_for) <> 1},
		"schedules: $_ has each occurrence once") for 'recur.jobs', 'beats';
	$self->no_rows_ok('TABLE recur.skips', 'schedules: no occurrence was skipped');
	Test::More::note($self->query('SELECT count(*) FROM beats'), ' rows in beats');
	return;
}

1;
