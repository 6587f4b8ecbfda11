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
as_app(join "\n", $page =~ /^```sql\n(.*?)^```/msg);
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
run_now('refresh-daily-sales');
is(as_app('TABLE daily_sales'), '2025-01-01|7', 'the view is fresh');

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

is(as_app('SELECT message FROM recur.job_errors'), '', 'no attempt failed');
is(as_app('SELECT name FROM recur.status WHERE last_outcome IS NULL'), '', 'every recipe has run');

done_testing();
