# A pg_cron that has jobs in two databases is moved by dump and in place. Each job stamps its runs
# with the scheduler that started them.
#
# Packages: postgresql-PGVERSION-cron
use strict;
use warnings FATAL => 'all';

use CronAlias;
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

plan skip_all => 'pg_cron is not installed' unless library_is_installed('pg_cron');
my $new = new_alias_node('new') or plan skip_all => 'this server cannot be pointed at other extension files';
$new->start;

my $old = new_node('old', preload => 'pg_cron, pg_recur');
$old->append_conf('postgresql.conf', "cron.host = '" . $old->host . "'");
$old->start;
sql($_, 'CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN') for $old, $new;
sql($old, 'CREATE DATABASE shop; CREATE EXTENSION pg_cron; GRANT USAGE ON SCHEMA cron TO alice, bob');
sql($old, q{
	CREATE TABLE ran (job text, who text DEFAULT session_user, scheduler text DEFAULT split_part(current_setting('application_name'), ' ', 1));
	GRANT INSERT ON ran TO PUBLIC}, db => $_)
  for qw(postgres shop);

# pg_cron before 1.5 has no schedule under a minute, so a restart is what makes the jobs due.
sql($old, q{
	GRANT ALL ON ALL TABLES IN SCHEMA cron TO alice; GRANT ALL ON ALL SEQUENCES IN SCHEMA cron TO alice;
	GRANT ALL ON ALL FUNCTIONS IN SCHEMA cron TO alice;
	SELECT setval('cron.jobid_seq', 40);
	SELECT cron.schedule_in_database(name, '@reboot', format('INSERT INTO ran VALUES (%L)', name), db, owner, active)
	FROM (VALUES ('near', 'postgres', 'alice', true), ('far', 'shop', 'alice', true), ('far', 'shop', 'bob', true),
	             ('resting', 'shop', 'bob', false)) j (name, db, owner, active);
	SET ROLE alice;
	SELECT cron.schedule('0 3 29 2 *', 'SELECT 1'), cron.schedule_in_database('leap', '0 3 29 2 *', 'VACUUM', 'shop');
	UPDATE cron.job SET active = active WHERE jobid = 41});

my $jobs = 'SELECT jobname, schedule, command, database, username, active FROM cron.job ORDER BY 1, 5';
my $before = sql($old, $jobs);

# Restarts, and returns what has then run in both databases.
sub runs_of_a_start
{
	my ($node, $history) = @_;
	my $ended = "SELECT count(*) FROM $history";
	my $earlier = sql($node, $ended);
	sql($node, 'TRUNCATE ran', db => $_) for qw(postgres shop);
	$node->restart;
	wait_for_value($node, $ended, $earlier + 3);
	return join ', ', map { sql($node, q{SELECT string_agg(concat_ws(' ', job, who, scheduler), ', ' ORDER BY who) FROM ran}, db => $_) } qw(postgres shop);
}
sub all_by { return "near alice $_[0], far alice $_[0], far bob $_[0]" }
my $cron_history = q{cron.job_run_details WHERE status = 'succeeded'};
is(runs_of_a_start($old, $cron_history), all_by('pg_cron'), 'pg_cron runs the jobs');

# By dump.
sub dump_of
{
	my ($database, @options) = @_;
	my $file = $old->basedir . "/$database.dump";
	$old->run_log([ 'pg_dump', @options, "--file=$file", $database ]) or die 'pg_dump failed';
	return $file;
}
sub restore_plain
{
	my ($database, $file, $setting) = @_;
	sql($new, "CREATE DATABASE $database") unless $database eq 'postgres';
	my ($status, undef, $messages) = $new->psql($database, slurp_file($file), extra_params => ['--single-transaction', '--file=-']);
	is($status, 0, "a plain dump restores into $database in one transaction") or diag $messages;
	return $messages;
}

my $with_ids = q{
	SELECT jobid, jobname, schedule, command, database, username, active FROM cron.job ORDER BY 1;
	SELECT jobid, runid, database, username, command, status, return_message, end_time FROM cron.job_run_details ORDER BY runid};
is(restore_plain('postgres', dump_of('postgres')), '', 'with no warning, though the other database is yet to come');
restore_plain('shop', dump_of('shop'));
is(sql($new, $with_ids), sql($old, $with_ids), 'the jobs and their runs are there, with their ids');
is(sql_as($new, 'alice', q{UPDATE cron.job SET active = true WHERE jobname = 'near' RETURNING jobid}), 41, 'and the grants');
is(runs_of_a_start($new, $cron_history), all_by('pg_recur'), 'the jobs go on, each once');
is(sql($new, q{SELECT count(*) FROM recur.schedules WHERE next_fire_at > now()}), 2, 'and those with a date are planned');
is(sql($new, q{BEGIN; SELECT cron.schedule('0 3 29 2 *', 'SELECT 2')}), 47, 'a new job gets the next id');

# What pg_cron lets in and pg_recur would not.
sql($old, q{
	CREATE ROLE gone LOGIN;
	INSERT INTO cron.job (jobname, schedule, command, nodename, nodeport, database, username)
	VALUES ('odd text', '0 22-2 * * *', 'SELECT 1', '', 1, 'postgres', 'alice'),
	       ('odd host', '0 3 29 2 *', 'SELECT 1', 'db.invalid', 1, 'postgres', 'alice'),
	       ('odd command', '0 3 29 2 *', E'\\\\connect "shop" from "postgres"\nSELECT 1', '', 1, 'postgres', 'alice'),
	       ('odd role', '0 3 29 2 *', 'SELECT 1', '', 1, 'nowhere', 'gone')});
my $custom = dump_of('postgres', '--format=custom');
sql($old, q{DELETE FROM cron.job WHERE jobname LIKE 'odd %'});
$new->command_ok([ 'pg_restore', '--single-transaction', '--clean', '--dbname=postgres', $custom ], 'a custom dump restores over the first');
like(slurp_file($new->logfile), qr/WARNING:  job $_/, "it warns that job $_") for '47 is made inactive: a range', '48 is made inactive: it is for host';
is( sql($new, q{SELECT jobid, schedule, database, username, active FROM cron.job WHERE jobname LIKE 'odd %' ORDER BY 1}),
	"47|0 22-2 * * *|postgres|alice|f\n48|0 3 29 2 *|postgres|alice|f\n49|0 3 29 2 *|postgres|alice|t\n50|0 3 29 2 *|nowhere|gone (missing)|t",
	'and loses no job');
is(sql($new, 'SELECT count(*), min(jobid) FROM cron.job; SELECT count(*) FROM cron.job_run_details'), "10|41\n6", 'nor doubles a job or a run');
like(error_as($new, undef, "SELECT cron.alter_job($_->[0], active => true)"), $_->[1], "job $_->[0] must be mended first")
  for [ 47, qr/runs backwards/ ], [ 48, qr/cannot run a job on host/ ];
is(sql($new, q{UPDATE cron.job SET schedule = '0 0 29 2 *', nodename = '', active = true WHERE jobid IN (47, 48) RETURNING active}),
	"t\nt", 'which an UPDATE does');
is(outcome($new, sql($new, q{SELECT recur.trigger_now('odd command')})), 'failed 42601', 'a command cannot choose its database');

# In place.
sql($old, q{
	CREATE EXTENSION pg_recur;
	SELECT setval('recur.schedules_id_seq', 40), recur.schedule('native', '0 3 29 2 *', 'SELECT 1');
	SET ROLE alice; SELECT cron.schedule('late', '0 3 29 2 *', 'SELECT 2'); RESET ROLE});
my $unimported = dump_of('postgres');
restore_plain('beside', $unimported);
is( sql($new, q{
		SELECT count(*), count(*) FILTER (WHERE id = 41 AND name = 'native') FROM recur.schedules;
		SELECT string_agg(jobname, ' ' ORDER BY jobname) FROM cron.job_run_details JOIN cron.job USING (jobid)}, db => 'beside'),
	"8|1\nfar far near", 'a dump that also has schedules keeps both kinds, and each run stays with its job');
sql($new, 'DROP DATABASE beside WITH (FORCE)');
sql($old, q{DELETE FROM cron.job WHERE jobname = 'late'});

is(sql($old, 'SELECT outcome, count(*) FROM recur.import_pg_cron(false) GROUP BY 1'), 'imported|6', 'the import takes the jobs of both databases');
is(sql($old, 'SELECT count(*) FROM cron.job WHERE active'), 0, 'and leaves none active in pg_cron');
my $recur_history = q{recur.jobs WHERE state = 'succeeded'};
is(runs_of_a_start($old, $recur_history), all_by('pg_recur'), 'while both are loaded, only pg_recur runs them');
is( sql($old, q{BEGIN; UPDATE cron.job SET active = true WHERE jobname = 'leap'; SELECT schedule_name FROM recur.pg_cron_doubles()}),
	'leap', 'health() would see a job for another database that is active in both');

restore_plain('half_way', dump_of('postgres'));
is(sql($new, 'SELECT count(*), count(*) FILTER (WHERE active) FROM cron.job', db => 'half_way'), '6|5', 'a dump after the import has each job once');

sql($old, 'DROP EXTENSION pg_cron; CREATE EXTENSION pg_recur_cron');
is(sql($old, $jobs), $before, 'with pg_recur_cron, cron.job reads as it did');
$old->append_conf('postgresql.conf', q{shared_preload_libraries = 'pg_recur'});
is(runs_of_a_start($old, $cron_history), all_by('pg_recur'), 'and the jobs go on without pg_cron');

# The real library beside the alias.
sql($new, 'CREATE DATABASE fresh; TRUNCATE ran');
for my $libraries ('pg_recur, pg_cron', '"$libdir/pg_cron", pg_recur')
{
	$new->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
	my $position = log_position($new);
	is(runs_of_a_start($new, $cron_history), all_by('pg_recur'), "with $libraries, an alias that was there first still works");
	unlike(wait_for_log($new, qr/pg_cron's launcher stops/, $position), qr/signal 11/, "and pg_cron's launcher stands down");
	like(error_as($new, undef, 'CREATE EXTENSION pg_cron', db => 'fresh'), qr/while the real pg_cron is loaded\nHINT/, 'a new one is refused');
}

done_testing();
