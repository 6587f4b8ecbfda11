# An index that a DBA has added can raise for one row. That row stays as it is, and all others go on.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');

# Well within the minute after which the scheduler would look by itself.
my @promptly = (timeout => $ENV{RECUR_VALGRIND} ? undef : 20);

# Indexes whose function starts to raise for the rows that are marked, as after a careless deploy.
my $MEND_INDEXES =
  q{CREATE OR REPLACE FUNCTION is_fine(text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN true; END'};
my $BREAK_INDEXES = q{
	CREATE OR REPLACE FUNCTION is_fine(text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		IF $1 LIKE '%bad%' THEN RAISE 'this row is bad'; END IF;
		RETURN true;
	END $$;};
sql($node, $MEND_INDEXES);

# Each scene has a bad job first, and then a good one.
sub enqueue_both
{
	my ($arguments) = @_;
	return "SELECT recur.enqueue(payload => to_jsonb(kind), $arguments) FROM unnest('{bad, good}'::text[]) kind;";
}

sub good_one_ok
{
	my ($where, $state, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_for_value($node, qq{SELECT DISTINCT state FROM recur.jobs WHERE payload = '"good"' AND $where},
		$state, $name, @promptly);
}

sql($node, 'CREATE INDEX on_payload ON recur.jobs (is_fine(payload::text))');
sql($node, enqueue_both(q{command => 'SELECT pg_sleep(3600)', max_attempts => 1}));
wait_for_value($node, q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'}, 2);
sql(
	$node,
	'BEGIN;'
	  . enqueue_both(q{queue => 'leased', max_attempts => 1})
	  . enqueue_both(q{queue => 'claimed'})
	  . enqueue_both(q{queue => 'expiring'})
	  . enqueue_both(q{queue => 'pruned'})
	  . enqueue_both(q{command => 'SELECT', run_at => now() + '2 s', retry_delay => '0'})
	  . q{
	SELECT recur.claim('leased', 2, '2 s');
	SELECT recur.complete(id, attempt) FROM recur.claim('pruned', 2);
	UPDATE recur.jobs SET expires_at = now() + '2 s' WHERE queue = 'expiring';
	SELECT recur.schedule(kind, '* * * * * *', 'SELECT 2', payload => to_jsonb(kind), starts_at => now() + '2 s',
		retry_delay => '0')
	FROM unnest('{bad, good}'::text[]) kind;
	} . $BREAK_INDEXES . 'COMMIT');
$node->stop('immediate');
$node->start;

good_one_ok(q{command LIKE '%pg_sleep%'}, 'failed', 'a job that a crash lost is recovered');
good_one_ok(q{queue = 'leased'}, 'failed', 'a lease runs out');
good_one_ok(q{queue = 'expiring'}, 'expired', 'a job expires');
good_one_ok(q{command = 'SELECT'}, 'succeeded', 'an executor claims');
is(sql($node, q{SELECT payload FROM recur.claim('claimed', 2)}), '"good"', 'an outside worker claims');
good_one_ok(q{schedule_name = 'good' AND finished_at > pg_postmaster_start_time()}, 'succeeded', 'a schedule fires');
wait_for_value($node, q{SELECT problem FROM recur.schedules WHERE name = 'bad'},
	'this row is bad', 'one whose job cannot be written says why', @promptly);
like(wait_for_log($node, qr/cannot write job/), qr/pg_recur cannot write job \d+: this row is bad/, 'the log names a job');

sql($node, q{SELECT recur.unschedule('good'); ALTER SYSTEM SET recur.retention = 0});
$node->restart;
wait_until($node, q{SELECT count(*) = 0 FROM recur.jobs WHERE queue = 'pruned'}, 'history is pruned', @promptly);
sql($node, 'ALTER SYSTEM RESET recur.retention');
$node->restart;

sql($node, 'DROP INDEX recur.on_payload');
$node->restart;
wait_for_value(
	$node, q{
	SELECT string_agg(state, ' ' ORDER BY id) FROM recur.jobs
	WHERE payload = '"bad"' AND schedule_id IS NULL AND queue IS DISTINCT FROM 'claimed'},
	'failed failed expired succeeded', 'without the index, the bad jobs go their way', @promptly);
wait_until($node, q{SELECT count(*) > 0 FROM recur.jobs WHERE schedule_name = 'bad'}, 'and so does the schedule', @promptly);
sql($node, 'DELETE FROM recur.schedules; DELETE FROM recur.jobs');

# The same for the other tables that the scheduler writes.
sql($node, 'BEGIN;' . enqueue_both(q{queue => 'leased', max_attempts => 1}) . q{
	SELECT recur.claim('leased', 2, '1 s');
	SELECT format('CREATE INDEX on_errors ON recur.job_errors ((1 / (job_id - %s)))', min(id)) FROM recur.jobs \gexec
	COMMIT});
good_one_ok(q{queue = 'leased'}, 'failed', 'a lease runs out beside one whose error cannot be written');

sql($node, 'DROP INDEX recur.on_errors');
sql($node, $MEND_INDEXES);
sql(
	$node, q{
	CREATE INDEX ON recur.schedules (is_fine(name));
	SELECT recur.schedule(kind, '* * * * * *', 'SELECT', payload => to_jsonb(kind))
	FROM unnest('{bad, good}'::text[]) kind});
sql($node, $BREAK_INDEXES);
my $since = sql($node, 'SELECT now()');
good_one_ok("scheduled_for > timestamptz '$since' + '1 s' AND finished_at IS NOT NULL",
	'succeeded', 'a schedule fires beside one whose own row cannot be written');
sql($node, 'DELETE FROM recur.schedules; DELETE FROM recur.jobs');

# A plain index raises too, for a value that is too long. Here that is once the job has failed.
sql($node, q{CREATE INDEX on_failures ON recur.jobs (payload) WHERE finished_at IS NOT NULL});
sql(
	$node, q{
	BEGIN;
	SELECT recur.enqueue(queue => 'long', max_attempts => 1, payload => jsonb_agg(md5(n::text)))
	FROM generate_series(1, 500) n;
	SELECT recur.enqueue(queue => 'long', max_attempts => 1, payload => '"good"');
	SELECT count(*) FROM recur.claim('long', 2, '0.1 s');
	COMMIT});
good_one_ok(q{queue = 'long'}, 'failed', 'a lease runs out beside a row that is too long for a plain index');

$node->stop;
done_testing();
