# The examples of the README, the pipeline and `after`, as the pages have them, give the right data.
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', extension => 0);

# A page's setup comments and SQL blocks that match, in order.
sub sql_of
{
	my ($page, $wanted) = @_;
	my @parts = slurp_file(($ENV{RECUR_SOURCE_DIR} // '.') . "/$page") =~ /^<!-- setup:(.*?)-->|^```sql\n(.*?)^```/msg;
	my @matching = grep { defined && /$wanted/ } @parts;
	die "$page has no SQL that matches $wanted" unless @matching;
	return join ";\n", @matching;
}

sub wait_until_idle
{
	return wait_until($node, 'SELECT count(*) = 0 FROM recur.jobs WHERE finished_at IS NULL');
}

sql($node, sql_of('README.md', qr/recur\.purge|new_rows_of|invoice_run|month end/));
sql($node, q{INSERT INTO events (at) VALUES (now() - interval '31 days'), (now()), (now()); SELECT recur.trigger_now('roll-up')});
wait_until_idle();
sql($node, 'SELECT recur.trigger_now(name) FROM recur.schedules');
wait_until_idle();
is(sql($node, 'SELECT count(*), (SELECT sum(n) FROM hourly) FROM events'), '2|3', 'the README purges the old row, and counts each once');
is(sql($node, q{SELECT count(*) FROM recur.job_log WHERE message ~ '^billing tenant \d+ for \d{4}-'}), 4, 'and bills, also from its steps');
sql($node, 'SELECT recur.unschedule(name) FROM recur.schedules');

my $TOTALS = q{SELECT string_agg(tenant || ':' || sum, ' ' ORDER BY tenant) FROM totals};
my $ETL_RUNS = q{SELECT string_agg(state, ' ' ORDER BY id) FROM recur.runs WHERE schedule_name = 'etl'};
sql($node, sql_of('docs/pipelines.md', qr/CREATE TABLE staging/));
sql($node, q{
	INSERT INTO shop_orders SELECT n, n % 3 + 1, n, recur.cron_prev('0 2 * * *') - n * interval '1 minute' FROM generate_series(1, 6) n;
	ALTER TABLE orders ADD CONSTRAINT refuses_one_tenant CHECK (tenant <> 2)});
sql($node, 'BEGIN;' . sql_of('docs/pipelines.md', qr/'etl', '0 2/) . q{; SELECT recur.alter_schedule('etl', max_attempts => 1); COMMIT});
wait_until_idle();
is(sql($node, q{SELECT string_agg(name || ' ' || state, ', ' ORDER BY ordinal) FROM recur.steps WHERE run_id = (SELECT id FROM recur.runs WHERE schedule_name = 'etl')}),
	'extract succeeded, load failed, refresh skipped, clean up succeeded', 'one load fails, and the pipeline cleans up');
like(sql($node, 'TABLE alerts'), qr/^etl failed at load: .*refuses_one_tenant"$/, 'it pages once');

sql($node, 'ALTER TABLE orders DROP CONSTRAINT refuses_one_tenant');
sql($node, sql_of('docs/pipelines.md', qr/recur\.retry/));
wait_for_value($node, $ETL_RUNS, 'succeeded', 'a retry resumes the run');
is(sql($node, "$TOTALS; SELECT count(*) FROM staging"), "1:9 2:5 3:7\n0", 'with every order loaded once');

sql($node, q{SELECT recur.rerun('etl', recur.cron_prev('0 2 * * *'))});
wait_for_value($node, $ETL_RUNS, 'succeeded succeeded', 'the night can be run again');
is(sql($node, $TOTALS), '1:9 2:5 3:7', 'and doubles nothing');

# As after an outage of two days, with a call in each hour.
sql($node, sql_of('docs/occurrences.md', qr/CREATE TABLE calls|hourly_costs/));
sql($node, q{
	BEGIN;
	SET LOCAL TimeZone = 'UTC';
	INSERT INTO calls SELECT 1, generate_series(current_date - 2, now(), '1 hour'), 1;
	UPDATE recur.schedules SET next_fire_at = current_date - 2 WHERE name IN ('hourly', 'daily');
	SELECT recur.tick();
	COMMIT});
wait_until_idle();
is(sql($node, 'SELECT string_agg(cost::text, $$ $$) FROM daily_costs'), '24 24', 'each daily sum has waited for all its hours');

done_testing();
