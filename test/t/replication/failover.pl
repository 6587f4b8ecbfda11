# The primary dies mid-job, with its last commits lost. The promoted standby goes on by itself.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use RecurTest;
use Test::More;

my $primary = start_node('primary', init => { allows_streaming => 1 });
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

# Every job writes its effect first. Those that wait at the gate are then caught mid-job.
my $gate = open_session($primary);
$gate->query_safe('SELECT pg_advisory_lock(1)');
$primary->safe_psql(
	'postgres', q{
	CREATE TABLE ledger (name text, scheduled_for timestamptz);
	CREATE PROCEDURE book(payload jsonb) LANGUAGE sql AS $$
		INSERT INTO ledger SELECT coalesce(schedule_name, unique_key), scheduled_for FROM recur.current_job();
		SELECT pg_advisory_xact_lock_shared(1) WHERE payload = '"gated"';
	$$;
	SELECT recur.enqueue(handler => 'book', payload => '"gated"', unique_key => key,
		max_attempts => attempts, retry_delay => '0')
	FROM (VALUES ('again', 2), ('last attempt', 1)) AS job (key, attempts);
	SELECT recur.enqueue(queue => 'mail', unique_key => 'leased');
	SELECT recur.claim('mail', lease => '1 hour');
	SELECT recur.schedule(policy, '* * * * * *', handler => 'book', catch_up => policy,
		max_backfill => 10000, retry_delay => '0', starts_at => date_trunc('second', now()))
	FROM unnest('{backfill,skip,coalesce}'::text[]) policy});
my $start = $primary->safe_psql('postgres', 'SELECT min(starts_at) FROM recur.schedules');
wait_for_value($primary, q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory'}, 2);
wait_until(
	$standby, q{SELECT (SELECT count(*) >= 2 FROM ledger WHERE name = 'backfill')
		AND (SELECT count(*) = 3 FROM recur.jobs WHERE unique_key IS NOT NULL AND state = 'running')});

# The primary runs on for a while with its standby cut off.
$standby->safe_psql('postgres', q{ALTER SYSTEM SET primary_conninfo = ''});
$standby->reload;
wait_for_value($standby, 'SELECT count(*) FROM pg_stat_wal_receiver', 0);
my $cut = $primary->safe_psql('postgres', 'SELECT now()');
wait_until($primary,
	qq{SELECT count(*) >= 3 FROM ledger WHERE name = 'backfill' AND scheduled_for > '$cut'});
my $lost_id = sql($primary, q{SELECT max(recur.enqueue(queue => 'lost')) FROM generate_series(1, 100)});
$primary->stop('immediate');
$gate->{run}->kill_kill;

$standby->promote;
my $promoted = $standby->safe_psql('postgres', 'SELECT now()');
wait_for_value(
	$standby, qq{SELECT count(DISTINCT name) FROM ledger WHERE scheduled_for > '$promoted'},
	3, 'the schedules fire on the new primary, unasked', timeout => 45);

wait_for_value(
	$standby, q{
	SELECT unique_key, state, attempt, last_error, (SELECT count(*) FROM ledger WHERE name = unique_key)
	FROM recur.jobs WHERE payload = '"gated"' ORDER BY id},
	"again|succeeded|2|the job's executor was lost|1\nlast attempt|failed|1|the job's executor was lost|0",
	'an attempt that was running is closed, and the next takes effect once');
is(sql($standby, q{SELECT recur.complete(id, 1) FROM recur.jobs WHERE unique_key = 'leased'}),
	't', 'the lease of an outside worker outlives the failover');

is( sql($standby, qq{SELECT count(*) FROM generate_series(timestamptz '$start', '$promoted', '1 second') AS second
		WHERE (SELECT count(*) FROM ledger WHERE name = 'backfill' AND scheduled_for = second) <> 1}),
	0, 'backfill: every second has taken effect once, the lost ones too');
for my $policy ('skip', 'coalesce')
{
	is( sql($standby, qq{SELECT count(*) FROM generate_series(timestamptz '$start', '$promoted', '1 second') AS second
			WHERE (SELECT count(*) FROM ledger WHERE name = '$policy' AND scheduled_for = second)
				+ (SELECT count(*) FROM recur.skips
				   WHERE schedule_name = '$policy' AND second BETWEEN first_at AND last_at) <> 1}),
		0, "$policy: every second has either run once or been skipped");
	is(sql($standby, qq{SELECT sum(count) >= 2 FROM recur.skips WHERE schedule_name = '$policy' AND last_at > '$cut'}),
		't', "$policy: the outage is recorded");
}

my $enqueue = q{SELECT recur.enqueue(queue => 'new')};
is(sql($standby, "SELECT count(*) FROM recur.jobs WHERE id <= $lost_id AND scheduled_for > '$cut'"), 0, 'no lost id is given out again');
is(sql($standby, $enqueue) =~ s/\d{4}$/nnnn/r, '100000nnnn', 'ids have jumped by a billion');
$standby->restart;
is(sql($standby, $enqueue) =~ s/\d{4}$/nnnn/r, '100000nnnn', 'and only once');
sql($standby, 'CREATE DATABASE later');
is(sql($standby, "CREATE EXTENSION pg_recur; $enqueue", db => 'later'), 1, 'a later installation starts at 1');

done_testing();
