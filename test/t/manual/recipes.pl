# The recipes of docs/recipes.md, run by an ordinary role: each job succeeds and does what it says.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main');
my $page = slurp_file(($ENV{RECUR_SOURCE_DIR} // '.') . '/docs/recipes.md');

sub as_app { return sql($node, "SET ROLE app; $_[0]") }

sub wait_until_idle
{
	return wait_until($node, 'SELECT count(*) = 0 FROM recur.jobs WHERE finished_at IS NULL');
}

sub run_now
{
	my ($name) = @_;
	my $id = as_app("SELECT recur.trigger_now('$name')");
	wait_until($node, "SELECT state = 'succeeded' OR last_error IS NOT NULL FROM recur.jobs WHERE id = $id");
	return is(as_app("SELECT state, last_error FROM recur.jobs WHERE id = $id"), 'succeeded|', "$name succeeds");
}

$node->safe_psql('postgres',
	'CREATE ROLE app LOGIN; GRANT USAGE ON SCHEMA recur TO app; GRANT CREATE ON SCHEMA public TO app');
my @blocks = $page =~ /^```sql\n(.*?)^```/msg;
my ($make_copy) = grep { /CREATE DATABASE/ } @blocks;
as_app(join "\n", grep { $_ ne $make_copy } @blocks);
wait_until_idle();

# As after an outage since the start of 2025.
$node->safe_psql(
	'postgres', q{
	UPDATE recur.schedules SET next_fire_at = timestamp '2025-01-01' AT TIME ZONE time_zone WHERE name LIKE 'bill-%';
	SELECT recur.tick('2025-04-02+00')});
wait_until_idle();
is( as_app(q{
		SELECT tenant_id, string_agg(month::text, ' ' ORDER BY month), sum(amount)
		FROM invoices WHERE month < '2025-04-01' GROUP BY 1 ORDER BY 1}),
	"1|2024-12-01 2025-01-01 2025-02-01 2025-03-01|196\n2|2024-12-01 2025-01-01 2025-02-01 2025-03-01|396",
	'each tenant is billed for each of its own months');

as_app(q{INSERT INTO orders VALUES ('2025-01-01', 3), ('2025-01-01', 4)});
wait_for_value($node, 'TABLE daily_sales', '2025-01-01|7', 'a change refreshes the view');
run_now('refresh-daily-sales');

as_app(q{CREATE TABLE readings_20200101 PARTITION OF readings FOR VALUES FROM ('2020-01-01') TO ('2020-01-02')});
run_now('keep-partitions');
is( as_app(q{
		INSERT INTO readings SELECT current_date + n FROM generate_series(0, 6) n;
		SELECT count(DISTINCT tableoid), to_regclass('readings_20200101') FROM readings}),
	'7|',
	'the coming days have partitions, and the old one is gone');

as_app(q{INSERT INTO events (at) SELECT now() - interval '91 days' FROM generate_series(1, 12000) UNION ALL SELECT now()});
run_now('purge-events');
is(as_app('SELECT count(*) FROM events'), 1, 'the old events are purged');

run_now('analyze-events');
is(as_app(q{SELECT cron, timeout FROM recur.schedules WHERE name = 'analyze-events'}),
	'0 0 5 * * *|00:10:00', 'the second migration keeps what it does not name');

my ($alert) = grep { /stale_schedules/ } @blocks;
is(as_app($alert), '', 'no alert after a success');
sql($node, q{
	UPDATE recur.schedules SET watched_since = now() - interval '2 days' WHERE name = 'purge-events';
	UPDATE recur.jobs SET finished_at = now() - interval '27 hours' WHERE schedule_name = 'purge-events'});
like(as_app($alert), qr/"purge-events" has had no successful run/, 'an alert once that is too long ago');

is(as_app('SELECT message FROM recur.job_errors'), '', 'no attempt failed');
is(as_app('SELECT name FROM recur.status WHERE last_outcome IS NULL'), '', 'every recipe has run');

# Two copies of a database with a due job. The plain one is made last, so when its job has run, the other's would have.
sql($node, 'CREATE DATABASE app; ALTER DATABASE app SET recur.enabled = off');
sql($node, q{CREATE EXTENSION pg_recur; SELECT recur.enqueue('SELECT 1')}, db => 'app');
sql($node, "$make_copy; CREATE DATABASE plain TEMPLATE app");
wait_for_value($node, 'SELECT state FROM recur.jobs', 'succeeded', 'a plain copy fires', db => 'plain');
is(sql($node, 'SELECT state, attempt FROM recur.jobs', db => 'staging'), 'pending|0', 'the staging copy does not');

done_testing();
