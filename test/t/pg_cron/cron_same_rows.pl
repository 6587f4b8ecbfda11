# One script gives the same rows under the real pg_cron and under pg_recur_cron.
#
# Packages: postgresql-PGVERSION-cron
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

plan skip_all => 'pg_cron is not installed' unless library_is_installed('pg_cron');

my $real = new_node('real', preload => 'pg_cron');
$real->append_conf('postgresql.conf', "cron.host = '" . $real->host . "'");
$real->start;
sql($real, 'CREATE EXTENSION pg_cron');
my $ours = start_node('ours', extension => 0);
sql($ours, 'CREATE EXTENSION pg_recur_cron CASCADE');
my @nodes = ($real, $ours);

sql($_, q{
	CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN;
	GRANT USAGE ON SCHEMA cron TO alice, bob;
	GRANT ALL ON ALL TABLES IN SCHEMA cron TO alice;
	GRANT ALL ON ALL SEQUENCES IN SCHEMA cron TO alice;
	GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA cron TO alice;
	CREATE TABLE ran (who text DEFAULT session_user);
	GRANT ALL ON ran TO PUBLIC;
	SET ROLE bob;
	SELECT cron.schedule('report', '0 0 29 2 *', 'SELECT 0');
	RESET ROLE;
	CREATE DATABASE shop})
  for @nodes;

# Ids are left out: pg_cron uses one up for each call that only changes a job.
my $script = <<'SQL';
\set jobs 'SELECT jobname, schedule, command, database, username, active, nodeport = current_setting(''port'')::int FROM cron.job ORDER BY jobid;'
SELECT cron.schedule('0 3 29 2 *', 'SELECT 1') AS unnamed \gset
SELECT cron.schedule('0 3 29 2 *', 'SELECT 1') <> :unnamed;
SELECT cron.schedule('report', '0  4 29 Feb *', 'SELECT 2') AS report \gset
SELECT cron.schedule(command => 'VACUUM', job_name => 'it''s named', schedule => '@yearly') > 0;
SELECT cron.schedule(command := 'SELECT 3', schedule := '0 0 */30 2 1') > 0;
SELECT cron.schedule_in_database('resting', '* * * * *', 'SELECT 4', current_database(), active => false) > 0;
:jobs
SELECT cron.schedule('report', '0 5 29 2 * ignored', 'SELECT 5') = :report;
SELECT cron.schedule('resting', '*/2 * * * *', 'SELECT 6') > 0;
SELECT cron.alter_job(:unnamed, active => false);
SELECT cron.alter_job(job_id := :report, command := 'SELECT 7');
SELECT cron.alter_job(jobid, '0 6 29 2 *', database => current_database()) FROM cron.job WHERE jobname = 'it''s named';
SELECT cron.schedule_in_database('far', '0 3 29 2 *', 'VACUUM', 'shop') AS far \gset
SELECT cron.alter_job(:unnamed, database => 'shop');
:jobs
SELECT cron.schedule_in_database('far', '0 4 29 2 *', 'VACUUM', 'shop') = :far;
SELECT cron.alter_job(:unnamed, command => 'ANALYZE');
UPDATE cron.job SET database = 'shop' WHERE jobname = 'resting';
:jobs
SELECT cron.alter_job(:report);
\echo :SQLSTATE :LAST_ERROR_MESSAGE
SELECT cron.alter_job(9999, active => true);
\echo :SQLSTATE :LAST_ERROR_MESSAGE
SELECT cron.schedule('bad', '0 25 * * *', 'SELECT 1');
\echo :SQLSTATE :LAST_ERROR_MESSAGE
SELECT cron.schedule_in_database('bad', '0 2 * * *', 'SELECT 1', 'nowhere');
\echo :SQLSTATE :LAST_ERROR_MESSAGE
SELECT cron.unschedule('unknown');
\echo :SQLSTATE :LAST_ERROR_MESSAGE
SELECT cron.unschedule(9999);
\echo :SQLSTATE :LAST_ERROR_MESSAGE
SELECT cron.unschedule(NULL::bigint) IS NULL, cron.schedule(NULL, 'SELECT 1') IS NULL;
SELECT cron.unschedule('unknown') WHERE EXISTS (SELECT FROM cron.job WHERE jobname = 'unknown');
SELECT cron.unschedule('report') WHERE EXISTS (SELECT FROM cron.job WHERE jobname = 'report');
SELECT cron.unschedule(:unnamed);
BEGIN;
SELECT cron.unschedule('resting');
ROLLBACK;
:jobs
INSERT INTO cron.job (jobname, schedule, command, nodeport)
VALUES ('by hand', '0 7 29 2 *', 'SELECT 8', current_setting('port')::int)
RETURNING jobid > 0, jobname, nodename, database, username, active;
INSERT INTO cron.job (jobname, schedule, command, nodeport) VALUES ('by hand', '0 7 29 2 *', 'SELECT 9', current_setting('port')::int);
\echo :SQLSTATE
UPDATE cron.job SET jobname = 'renamed', schedule = '0 8 29 2 *', active = false, nodename = '' WHERE jobname = 'by hand';
\echo :ROW_COUNT
UPDATE cron.job SET jobname = 'resting' WHERE jobname = 'renamed';
\echo :SQLSTATE
UPDATE cron.job SET jobname = NULL WHERE jobname = 'resting';
SELECT nodename = '' FROM cron.job WHERE jobname = 'renamed';
:jobs
DELETE FROM cron.job WHERE jobname = 'renamed' RETURNING command;
SELECT cron.unschedule(jobid) FROM cron.job WHERE username = current_user;
:jobs
SQL

sub output_of
{
	my ($node, $role, $statements) = @_;
	my (undef, $output) = $node->psql(
		'postgres', $statements,
		on_error_stop => 0,
		extra_params => [ $role ? ('--username', $role) : () ]);
	return [ split /\n/, $output ];
}

for my $role (undef, 'alice')
{
	my ($expected, $got) = map { output_of($_, $role, $script) } @nodes;
	cmp_ok(scalar @$expected, '>', 40, 'the script runs under pg_cron');
	is_deeply($got, $expected, 'and gives the same rows, as ' . ($role // 'a superuser'));
}

# jobname was of type name until pg_cron 1.5.
my $columns = q{
	SELECT attrelid::regclass, attname, replace(atttypid::regtype::text, 'name', 'text') FROM pg_attribute
	WHERE attrelid IN ('cron.job'::regclass, 'cron.job_run_details'::regclass) AND attnum > 0
	ORDER BY attrelid::regclass::text, attnum;
	SELECT DISTINCT proname, proargnames, pronargdefaults, proisstrict, prorettype::regtype FROM pg_proc
	WHERE pronamespace = 'cron'::regnamespace AND proargnames IS NOT NULL ORDER BY 1, 2};
is(sql($ours, $columns), sql($real, $columns), 'columns and arguments are the same');

# The runs. pg_cron before 1.5 has no schedule under a minute, but starts an @reboot job when its
# launcher starts.
sub run_jobs
{
	my ($jobs) = @_;
	for my $role (undef, 'alice')
	{
		for my $name (sort keys %$jobs)
		{
			my $command = "\$job\$$jobs->{$name}\$job\$";
			sql_as($real, $role, "SELECT cron.schedule('$name', '\@reboot', $command)");
			sql_as($ours, $role, "SELECT cron.schedule('$name', '0 0 29 2 *', $command)");
		}
	}
	$real->restart;
	sql($ours, q{SELECT recur.trigger_now(name) FROM recur.schedules WHERE owner <> 'bob'});
	return;
}

sub remove_jobs
{
	sql($_, q{SELECT cron.unschedule(jobid) FROM cron.job WHERE username <> 'bob'}) for @nodes;
	return;
}

sub same_for_both_roles
{
	my ($query, $name) = @_;
	is(sql_as($ours, $_, $query), sql_as($real, $_, $query), "$name, as " . ($_ // 'a superuser')) for undef, 'alice';
	return;
}

run_jobs(
	{
		insert => 'INSERT INTO ran DEFAULT VALUES',
		one => 'SELECT 1',
		three => 'SELECT generate_series(1, 3)',
		fail => 'SELECT 1 / 0'
	});
wait_until($_, q{SELECT count(*) = 8 FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')}) for @nodes;
same_for_both_roles(
	q{SELECT jobname, d.database, d.username, d.command, status, return_message, start_time <= end_time OR start_time IS NULL
	  FROM cron.job_run_details d JOIN cron.job USING (jobid) ORDER BY 1, 3;
	  SELECT * FROM ran ORDER BY 1},
	'the runs');
remove_jobs();
same_for_both_roles('SELECT count(*) FROM cron.job_run_details', 'runs outlive their jobs');

run_jobs({ purge => q{DELETE FROM cron.job_run_details WHERE command NOT LIKE 'DELETE%' AND username = current_user} });
wait_until($_, q{SELECT count(*) = 2 FROM cron.job_run_details WHERE status = 'succeeded' AND command LIKE 'DELETE%'})
  for @nodes;
same_for_both_roles('SELECT username, status, return_message FROM cron.job_run_details ORDER BY 1', 'a job purges the runs');
is(sql($ours, 'SELECT count(*) FROM recur.job_errors'), 0, 'with their errors');
remove_jobs();

# pg_cron may cancel such a run after its commit, so its status is not compared.
sql($_, 'TRUNCATE ran') for @nodes;
run_jobs({ once => q{INSERT INTO ran DEFAULT VALUES; SELECT cron.unschedule('once')} });
wait_until($_, q{SELECT count(*) = 2 FROM ran}) for @nodes;
same_for_both_roles('SELECT jobname, username FROM cron.job; SELECT * FROM ran ORDER BY 1', 'a job unschedules itself');

done_testing();
