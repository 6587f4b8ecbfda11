# All tables are published while jobs run, and the subscriber takes over by the steps of
# docs/scaling.md, with no doubled run and no id collision.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $old = start_node('old', init => { allows_streaming => 'logical' });
my $new = start_node('new', extension => 0, conf => 'max_worker_processes = 16');
sub on_old { return $old->safe_psql('postgres', $_[0]) }
sub on_new { return $new->safe_psql('postgres', $_[0]) }

my $schema = q{
	CREATE ROLE shop LOGIN;
	GRANT USAGE ON SCHEMA recur TO shop;
	CREATE TABLE ledger (job_id bigint, name text, scheduled_for timestamptz);
	GRANT INSERT ON ledger TO shop;
	CREATE PROCEDURE book(jsonb) LANGUAGE sql AS $$
		INSERT INTO ledger SELECT id, schedule_name, scheduled_for FROM recur.current_job()
	$$;};
on_old($schema);

# The spare role gives shop another OID here.
on_new("CREATE ROLE spare; CREATE EXTENSION pg_recur; $schema");

# Inserts, updates and deletes in every table, with large values and a repeated unique_key.
sub work_on_old
{
	my ($phase) = @_;
	on_old(
		qq{SET ROLE shop;
		SELECT recur.schedule('$phase', '0 0 1 1 *', handler => 'book', starts_at => '2020-01-01');
		SELECT recur.enqueue('SELECT 1 / 0', max_attempts => 2, retry_delay => '0');
		SELECT recur.enqueue(queue => 'large', payload => jsonb_agg(md5(n::text)), unique_key => 'one')
		FROM generate_series(1, 2000) n;
		SELECT recur.complete(id, attempt) FROM recur.claim('large');
		SELECT recur.enqueue(queue => 'mail', unique_key => '$phase') FROM generate_series(1, 2);
		SELECT recur.enqueue('SELECT pg_sleep(600)')});
	my $sleeper = q{FROM recur.jobs WHERE command ~ 'pg_sleep' AND state = 'running'};
	wait_until($old, "SELECT recur.cancel(id) $sleeper");
	wait_for_value(
		$old, q{SELECT count(*) FROM recur.jobs
		WHERE finished_at IS NULL AND queue IS NULL AND schedule_name IS DISTINCT FROM 'beat'}, 0);
	on_old("SELECT recur.unschedule('$phase')");
	return;
}

on_old(
	q{SET ROLE shop;
	SELECT recur.schedule('beat', '* * * * * *', handler => 'book', catch_up => 'backfill',
		max_backfill => 10000, retry_delay => '0')});
work_on_old('copied');
on_old('CREATE PUBLICATION everything FOR ALL TABLES');
my $conninfo = $old->connstr . ' dbname=postgres';
on_new("CREATE SUBSCRIPTION move CONNECTION '$conninfo' PUBLICATION everything");
wait_until($new, q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel}, 'the initial copy ends');
work_on_old('streamed');
on_old(
	q{SET ROLE shop;
	SELECT count(recur.cancel(recur.enqueue(queue => 'many'))) FROM generate_series(1, 500);
	SELECT recur.claim('mail', lease => '1 hour')});

# Pruning must get through too.
on_old(q{UPDATE recur.jobs SET finished_at = '2020-01-01' WHERE id = (SELECT min(job_id) FROM recur.job_errors);
	SELECT recur.tick()});
wait_for_value($new, 'SELECT count(DISTINCT job_id) FROM recur.job_errors WHERE sqlstate = \'22012\'', 1,
	'a pruned job goes from the subscriber, with its errors');

# The cut-over.
on_old('ALTER DATABASE postgres SET recur.enabled = off');
wait_for_value(
	$old, q{SELECT count(*) FROM pg_stat_activity
	WHERE datname = current_database() AND backend_type LIKE 'pg_recur %'}, 0, 'the old workers leave');
my $end = on_old(q{SELECT pg_logical_emit_message(true, 'cut-over', '')});
wait_until($old, "SELECT confirmed_flush_lsn >= '$end' FROM pg_replication_slots WHERE slot_name = 'move'");

for my $table (qw(recur.schedules recur.jobs recur.job_errors recur.skips ledger))
{
	my $digest = "SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM $table t";
	my $rows = on_old($digest);
	ok($rows !~ /^0\|/ && on_new($digest) eq $rows, "$table is the same on both: $rows");
}
my ($last_job, $last_schedule) =
  split /\|/, on_old('SELECT max(id), max(schedule_id) FROM recur.jobs');

# The schedule is overdue and a job waits in a queue, on the subscriber too.
wait_until($new, q{SELECT next_fire_at < now() - interval '1 second' FROM recur.schedules WHERE name = 'beat'});
my $health = q{SELECT ok, detail ~ 'subscription move', remedy ~ 'DROP SUBSCRIPTION move' FROM recur.health() WHERE name = 'subscription'};
for my $state ('ENABLE', 'DISABLE')
{
	on_new("ALTER SUBSCRIPTION move $state");
	is(on_new(q{SELECT count(*) FROM recur.claim('mail', 10)}), 0, "${state}D: nothing is claimed on a subscriber");
	is(on_new("SET ROLE shop; $health"), 'f|t|t', "${state}D: and health() says so");
}
is(on_new('SELECT count(*) FROM ledger'), on_old('SELECT count(*) FROM ledger'), 'nothing has run there');

on_new('DROP SUBSCRIPTION move');
is(on_new(q{SELECT ok FROM recur.health() WHERE name = 'subscription'}), 't', 'health() is content once the subscription has gone');
my $taken_over = on_new('SELECT now()');
wait_until($new, "SELECT count(*) > 0 FROM ledger WHERE scheduled_for > '$taken_over'",
	'the subscriber fires by itself', timeout => 45);

is( on_new(q{SELECT count(*) = count(DISTINCT scheduled_for), count(*) = count(DISTINCT job_id),
			max(scheduled_for) - min(scheduled_for) = (count(*) - 1) * interval '1 second'
		FROM ledger WHERE name = 'beat'}),
	't|t|t', 'no second is doubled or missing, and no id is used twice');
is(on_new("SELECT recur.enqueue('SELECT 1') > $last_job"), 't', 'job ids go on above the old ones');
is(on_new("SELECT recur.schedule('fresh', '0 0 1 1 *', 'SELECT 1') > $last_schedule"),
	't', 'and a new schedule does not inherit the history of a dropped one');
is( on_new(q{SET ROLE shop;
		SELECT unique_key, recur.complete(id, attempt) FROM recur.jobs WHERE queue = 'mail' AND state = 'running';
		SELECT unique_key FROM recur.claim('mail', 10)}),
	"copied|t\nstreamed", 'leases and waiting jobs carry over, with their owner');
is(on_new('SELECT count(*) FROM recur.jobs WHERE state = \'failed\''), 1, 'nothing new has failed');
unlike(slurp_file($_->logfile), qr/(ERROR|WARNING):  (?!division by zero|canceling)/, 'a clean log on ' . $_->name)
  for $old, $new;

done_testing();
