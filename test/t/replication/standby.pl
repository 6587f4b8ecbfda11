# A standby runs nothing and refuses writes, but its tables and the planner can be read.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $primary = start_node('primary', init => { allows_streaming => 1 });
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

my $claimed = $primary->safe_psql(
	'postgres', q{
	CREATE ROLE shop LOGIN;
	GRANT USAGE ON SCHEMA recur TO shop;
	CREATE TABLE runs (at timestamptz);
	SELECT recur.schedule('beat', '* * * * * *', 'INSERT INTO runs VALUES (now())') \gset
	SELECT recur.enqueue('SELECT 1 / 0', max_attempts => 1) \gset
	SET ROLE shop;
	SELECT count(recur.enqueue(queue => 'mail')) FROM generate_series(1, 2) \gset
	SELECT id FROM recur.claim('mail')});
wait_until($standby, q{SELECT count(*) >= 2 FROM recur.jobs WHERE state = 'succeeded'},
	'the history reaches the standby');
wait_for_value($standby, 'SELECT sqlstate FROM recur.job_errors', '22012', 'with its errors');

# With the primary gone, the schedule falls due on the standby.
$primary->stop;
wait_until($standby, q{SELECT next_fire_at < now() - interval '1 second' FROM recur.schedules});
is($standby->safe_psql('postgres', q{SELECT count(*) FROM pg_stat_activity WHERE backend_type ~ 'pg_recur'}),
	0, 'no worker starts for an overdue schedule');
unlike(slurp_file($standby->logfile), qr/ERROR|WARNING|background worker/, 'and none has tried');

is($standby->safe_psql('postgres', 'SET ROLE shop; SELECT owner, state FROM recur.jobs ORDER BY id'),
	"shop|running\nshop|pending", 'a role reads its own rows only');
is( $standby->safe_psql(
		'postgres', q{
		SELECT recur.cron_next('0 9 * * *', '2026-07-01 00:00Z', 'Eastern Standard Time');
		SELECT skipped FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00Z', '2026-01-05 12:00Z');
		SELECT recur.current_job() IS NULL}),
	"2026-07-01 13:00:00+00\n4\nt",
	'the planner works');

for my $call (
	q{schedule('new', '* * * * *', 'SELECT 1')}, q{unschedule('beat')},
	q{pause('beat')}, q{resume('beat')},
	q{trigger_now('beat')}, q{tick()},
	q{enqueue('SELECT 1')}, "cancel($claimed)",
	"retry($claimed)", q{claim('mail')},
	"complete($claimed, 1)", "fail($claimed, 1, 'error')",
	"extend_lease($claimed, 1, '1 hour')")
{
	my ($name) = $call =~ /(\w+)/;
	my (undef, undef, $error) = $standby->psql('postgres', "\\set VERBOSITY verbose\nSELECT recur.$call");
	like($error, qr/25006: cannot execute recur\.$name\(\) in a read-only transaction/, "$name is refused");
}

done_testing();
