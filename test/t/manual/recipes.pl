# The recipes of docs/recipes.md, run by an ordinary role: each job succeeds and does what it says.
#
# Versions: one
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

sub outcome_of_run
{
	my ($id) = @_;
	wait_until($node, "SELECT state <> 'running' FROM recur.runs WHERE id = $id");
	return as_app("SELECT state, recur.error_of_run(id) FROM recur.runs WHERE id = $id");
}

sub run_now
{
	my ($name) = @_;
	return is(outcome_of_run(as_app("SELECT recur.trigger_now('$name')")), 'succeeded|', "$name succeeds");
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
as_app(q{SELECT recur.rerun_days('bill-2', '2025-02-01', '2025-06-01')});
wait_until_idle();
is(as_app(q{SELECT count(*), max(month) FROM invoices WHERE tenant_id = 2 AND month < '2025-06-01'}),
	'6|2025-05-01', 'a rerun bills only the months that have no invoice');

as_app(q{INSERT INTO orders VALUES ('2025-01-01', 3), ('2025-01-01', 4)});
wait_for_value($node, 'TABLE daily_sales', '2025-01-01|7', 'a change refreshes the view');
run_now('refresh-daily-sales');

sub add_old_partitions
{
	return as_app(join '',
		map { "CREATE TABLE readings_2020010$_ PARTITION OF readings FOR VALUES FROM ('2020-01-0$_') TO (date '2020-01-0$_' + 1);" } @_);
}
my $OLD_TABLES = q{SELECT count(*) FROM pg_class WHERE relname ~ '^readings_2020'};

add_old_partitions(1, 2);
run_now('keep-partitions');
is(as_app('INSERT INTO readings SELECT current_date + n FROM generate_series(0, 6) n; SELECT count(DISTINCT tableoid) FROM readings'),
	7, 'the coming days have partitions');
is(as_app($OLD_TABLES), 0, 'and the old ones are gone');

my ($deploy) = grep { /wanted/ } @blocks;
my $DEPLOYED = q{SELECT string_agg(name || ' ' || id, ', ' ORDER BY name) FROM recur.schedules};
as_app(q{INSERT INTO orders VALUES ('2001-01-01', 1)});
run_now("shop/$_") for qw(vacuum reindex purge);
is(as_app(q{SELECT count(*) FROM orders WHERE placed_on < '2002-01-01'}), 0, 'the deployed purge deletes');
my $before = as_app($DEPLOYED);
as_app($deploy);
is(as_app($DEPLOYED), $before, 'a repeated deploy changes nothing');
my $shorter = $deploy =~ s/^.*'shop\/vacuum'.*\n//mr;
like(error_as($node, 'app', $shorter =~ s/7 years/7/r), qr/has no unit/, 'a file with a mistake');
is(as_app($DEPLOYED), $before, 'changes nothing either');
as_app($shorter);
is(as_app($DEPLOYED), $before =~ s/, shop\/vacuum \d+//r, 'a schedule that has left the file is removed, and no other');
as_app($deploy =~ s/ARRAY\[.*\]::/ARRAY[]::/sr);
is(as_app($DEPLOYED), $before =~ s/, shop\/.*//r, 'so is the last one');

run_now('analyze-orders');
is(as_app(q{SELECT cron, timeout FROM recur.schedules WHERE name = 'analyze-orders'}),
	'0 0 5 * * *|00:10:00', 'the second migration keeps what it does not name');

my ($alert) = grep { /stale_schedules/ } @blocks;
is(as_app($alert), '', 'no alert after a success');
sql($node, q{
	UPDATE recur.schedules SET watched_since = now() - interval '2 days' WHERE name = 'analyze-orders';
	UPDATE recur.jobs SET finished_at = now() - interval '27 hours' WHERE schedule_name = 'analyze-orders'});
like(as_app($alert), qr/"analyze-orders" has had no successful run/, 'an alert once that is too long ago');

is(as_app('SELECT message FROM recur.job_errors'), '', 'no attempt failed');
is(as_app('SELECT name FROM recur.status WHERE last_outcome IS NULL'), '', 'every recipe has run');

# The detach waits for a reader, and is cancelled. An older partition comes after it.
add_old_partitions(5);
as_app("DROP TABLE readings_" . as_app(q{SELECT to_char(current_date + 7, 'YYYYMMDD')}));
my $reader = open_session($node);
$reader->query_safe('BEGIN; SELECT FROM readings');
my $id = as_app(q{SELECT recur.trigger_now('keep-partitions')});
wait_until($node, 'SELECT bool_or(inhdetachpending) FROM pg_inherits', 'a reader holds up only the detach');
as_app(q{SET lock_timeout = '1min'; INSERT INTO readings VALUES (current_date + 7)});
as_app("SELECT recur.cancel($id)");
like(outcome_of_run($id), qr/^cancelled/, 'which is interrupted');
$reader->quit;
add_old_partitions(3, 4);
as_app('ALTER TABLE readings DETACH PARTITION readings_20200104');
run_now('keep-partitions');
is(as_app($OLD_TABLES), 0, 'the next run finishes it, and drops a table that was left detached');

# Two copies of a database with a due job. The plain one is made last, so when its job has run, the other's would have.
sql($node, 'CREATE DATABASE app; ALTER DATABASE app SET recur.enabled = off');
sql($node, q{CREATE EXTENSION pg_recur; SELECT recur.enqueue('SELECT 1')}, db => 'app');
sql($node, "$make_copy; CREATE DATABASE plain TEMPLATE app");
wait_for_value($node, 'SELECT state FROM recur.jobs', 'succeeded', 'a plain copy fires', db => 'plain');
is(sql($node, 'SELECT state, attempt FROM recur.jobs', db => 'staging'), 'pending|0', 'the staging copy does not');

done_testing();
