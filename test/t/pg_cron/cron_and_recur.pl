# Jobs of schema cron beside what pg_recur does for any schedule, and on a standby.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', extension => 0, init => { allows_streaming => 1 });
sql($node, q{
	CREATE DATABASE shop;
	CREATE EXTENSION pg_recur_cron CASCADE;
	CREATE TABLE alerts (payload jsonb);
	CREATE FUNCTION alert(payload jsonb) RETURNS void LANGUAGE sql AS 'INSERT INTO alerts VALUES (payload)';
	ALTER DATABASE postgres SET recur.on_failure = 'public.alert'});
my $never = q{'0 0 29 2 *'};
my $command = 'INSERT INTO ran DEFAULT VALUES; COMMIT; SELECT 1 / n FROM divisor';

for my $db (qw(postgres shop))
{
	sql($node, 'CREATE TABLE ran (); CREATE TABLE divisor AS SELECT 0 AS n', db => $db);
	my $schedule = "SELECT cron.schedule_in_database('$db', $never, '$command', '$db')";
	my $status = "SELECT verdict, job_id, error FROM recur.status WHERE name = '$db'";
	sql($node, $schedule);
	my $run = sql($node, "SELECT recur.trigger_now('$db')");
	is(outcome($node, $run), 'failed 22012', "$db: a run fails after a commit");
	is(sql($node, $status), "failing|$run|division by zero", "$db: the status names it");
	wait_for_value($node, "SELECT payload ->> 'sqlstate' FROM alerts WHERE payload ->> 'job_id' = '$run'", '22012', "$db: recur.on_failure is called");
	is(sql($node, "SELECT runid FROM cron.job_run_details WHERE database = '$db'"), $run, "$db: and is no run of the job");

	my $jobid = sql($node, "SELECT FROM cron.unschedule('$db'); $schedule");
	is(sql($node, "$status; SELECT jobid FROM cron.job_run_details WHERE runid = $run"),
		"failing|$run|division by zero\n$jobid", "$db: a deploy does not hide the failure");

	sql($node, 'UPDATE divisor SET n = 1', db => $db);
	sql($node, "SELECT recur.retry($run)");
	is(outcome($node, $run), 'succeeded 22012', "$db: a retry succeeds");
	is(sql($node, 'SELECT count(*) FROM ran', db => $db), $db eq 'shop' ? 2 : 1,
		"$db: " . ($db eq 'shop' ? 'from the top' : 'without repeating what had committed'));
	like(sql($node, $status), qr/^ok\|/, "$db: and ends the failure");
}

# Retention, and pg_cron's way of purging.
my %runs = map { $_ => sql($node, "SELECT FROM cron.schedule('$_', $never, 'SELECT 1 / 0'); SELECT recur.trigger_now('$_')") } qw(kept marked purged);
outcome($node, $_) for values %runs;
is(sql($node, "SELECT FROM recur.mark_done($runs{marked}); SELECT status FROM cron.job_run_details WHERE runid = $runs{marked}"),
	'succeeded', 'a run can be marked done');
is(sql($node, "DELETE FROM cron.job_run_details WHERE runid = $runs{purged} RETURNING status"), 'failed', 'a DELETE takes an open failure');
wait_for_value($node, q{SELECT count(*) FROM alerts}, 5);
sql($node, q{ALTER SYSTEM SET recur.retention = '1 s'; SELECT pg_reload_conf()});
wait_until($node, q{SELECT count(*) = 0 FROM recur.jobs WHERE handler IS NOT NULL});
is(sql($node, "SELECT status FROM cron.job_run_details WHERE runid = $runs{kept}"), 'failed', 'which retention keeps, while it prunes later jobs');
sql($node, 'ALTER SYSTEM RESET recur.retention');
$node->restart;

# A deploy that unschedules and schedules, again and again.
my $beat = q{SELECT cron.schedule('beat', '1 second', 'SELECT 1')};
sql($node, $beat);
poll(sub { sql($node, qq{SELECT FROM cron.unschedule('beat'); $beat \\gset\nSELECT count(*) > 1 FROM recur.jobs WHERE schedule_name = 'beat'}) eq 't' })
  or die 'the job has not fired';
is(sql($node, q{SELECT FROM cron.unschedule('beat'); SELECT count(*) - count(DISTINCT scheduled_for) FROM recur.jobs WHERE schedule_name = 'beat'}),
	0, 'unschedule and schedule repeat no occurrence');

# A standby.
sql($node, q{TRUNCATE ran}, db => 'shop');
sql($node, q{SELECT cron.schedule_in_database('boot', '@reboot', 'INSERT INTO ran DEFAULT VALUES', 'shop')});
my $rows = 'SELECT jobid, jobname, database FROM cron.job ORDER BY 1; SELECT runid, status FROM cron.job_run_details WHERE command <> \'SELECT 1\' ORDER BY 1';
my $on_primary = sql($node, $rows);
$node->stop;
$node->backup_fs_cold('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
is(sql($standby, $rows), $on_primary, 'a standby shows the jobs and their runs');
like(error_as($standby, undef, $_), qr/in a read-only transaction/, "and refuses $_")
  for $beat, q{SELECT cron.unschedule('boot')}, 'SELECT cron.alter_job(1, active => false)', 'DELETE FROM cron.job', 'DELETE FROM cron.job_run_details';
is(sql($standby, 'SELECT count(*) FROM ran', db => 'shop'), 0, 'it runs no job');
$standby->promote;
wait_for_value($standby, 'SELECT count(*) FROM ran', 1, 'until it is promoted', db => 'shop');

done_testing();
