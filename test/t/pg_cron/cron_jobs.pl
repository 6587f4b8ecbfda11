# Jobs made through schema cron, beside pg_recur's own functions, pg_partman and a dump.
#
# Packages: postgresql-PGVERSION-partman
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', extension => 0);
sql($node, q{
	CREATE EXTENSION pg_recur_cron CASCADE;
	CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN; GRANT USAGE ON SCHEMA cron TO alice, bob;
	CREATE DATABASE other; CREATE DATABASE restored});
my $never = q{'0 0 29 2 *'};

# What cron.job shows for a job of alice's, and its next two occurrences after 15 January 2027.
sub timing
{
	my ($text, $setting) = @_;
	return sql($node, qq{
		BEGIN; @{[ $setting // '' ]}; SET ROLE alice;
		SELECT cron.schedule('timed', '$text', 'SELECT 1') \\gset
		SELECT schedule FROM cron.job;
		RESET ROLE;
		SELECT to_char(at, 'MM-DD HH24:MI:SS') FROM recur.schedules, recur.cron_upcoming(cron, 2, '2027-01-15Z', time_zone) at})
	  =~ s/\n/, /gr;
}

is(timing('30 seconds'), '30 seconds, 01-15 00:00:30, 01-15 00:01:00', 'seconds');
is(timing('0 12 $ * *'), '0 12 $ * *, 01-31 12:00:00, 02-28 12:00:00', 'the last day of the month');
is(timing('0 0 */2 * 1'), '0 0 */2 * 1, 01-25 00:00:00, 02-01 00:00:00', 'both day fields');
is(timing('*/10 * * * * *'), '*/10 * * * * *, 01-15 00:10:00, 01-15 00:20:00', 'a sixth field is ignored');
is(timing('@daily', q{SET cron.timezone = 'asia/tokyo'}), '@daily, 01-15 15:00:00, 01-16 15:00:00', 'cron.timezone');
is(timing('0 0 1-7 * 1'), '0 0 1-7 * 1, 01-18 00:00:00, 01-25 00:00:00', 'either day field');
is( timing('0 0 1-7 * 1', 'SET cron.match_dom_and_dow = on'),
	'0 0 1-7 * 1, 02-01 00:00:00, 03-01 00:00:00', 'or both, with cron.match_dom_and_dow');
is(timing('*/90 * * * *', q{SET cron.timezone = 'EST'}), '*/90 * * * *, 01-15 01:00:00, 01-15 02:00:00', 'text with two readings');
is( sql_as($node, 'alice', q{SELECT current_setting('cron.database_name'), current_setting('cron.timezone')}, db => 'other'),
	'other|GMT', 'the settings can be read');
is(sql($node, q{SET cron.database_name = 'jobs'; SHOW cron.database_name}), 'jobs', 'and say what they are set to');
is( sql($node, qq{
		BEGIN; SET search_path = recur, public;
		SELECT cron.schedule('path', $never, 'SELECT 1') \\gset
		SELECT search_path IS NULL FROM recur.schedules}),
	't', "a job does not take the session's search_path");
is( sql($node, qq{
		BEGIN; SET search_path = recur, public;
		SELECT FROM cron.schedule('path', $never, 'SELECT 1'), recur.alter_schedule('path', command => 'SELECT 2');
		SELECT search_path IS NULL FROM recur.schedules;
		SELECT FROM cron.schedule('path', $never, 'SELECT 3');
		SELECT search_path IS NULL FROM recur.schedules}),
	"f\nt", 'nor keeps that of the command which it replaces');

for my $call (
	q{schedule(repeat('x', 5000), 'SELECT 1')},
	q{schedule('0 ' || repeat('1,', 400) || '22-2 * * *', 'SELECT 1')},
	q{unschedule(repeat('x', 5000))},
	qq{schedule_in_database('j', $never, 'SELECT 1', repeat('x', 5000))},
	qq{schedule_in_database('j', $never, 'SELECT 1', 'other', repeat('x', 5000))})
{
	like(error_as($node, undef, "SELECT cron.$call"), qr/ERROR:  .{100,140}\.\.\..{0,60}$/m, "a short error for $call");
}

like(error_as($node, 'alice', $_->[0]), $_->[1], $_->[0])
  for [ "SET cron.timezone = 'UTC+12'; SELECT cron.schedule($never, 'SELECT 1')", qr/not an IANA zone/ ],
  [ q{SELECT cron.schedule('60 seconds', 'SELECT 1')}, qr/invalid schedule: 60 seconds/ ],
  [ q{SELECT cron.schedule('36 8- * * *', 'SELECT 1')}, qr/invalid schedule: 36 8- / ],
  [ "SELECT cron.schedule(NULL, $never, 'SELECT 1')", qr/job_name must not be null/ ],
  [ "SELECT cron.schedule(repeat('x', 3000), $never, 'SELECT 1')", qr/job_name is too long/ ];

is( sql($node, qq{
		BEGIN;
		SELECT count(cron.schedule(name, $never, 'SELECT 1'))
		FROM unnest(ARRAY['', ' ', repeat('x', 999) || 'a', repeat('x', 999) || 'b', repeat('x', 999) || 'c', '']) name;
		SELECT count(*), max(length(jobname)) FROM cron.job}),
	"6\n5|1000", 'names that a schedule could not have');

my $id = sql_as($node, 'alice', "SELECT cron.schedule('kept', $never, 'SELECT 1')");
like(error_as($node, undef, "UPDATE cron.job SET $_"), qr/Jobs run on this server/, "no $_")
  for q{nodename = 'db.invalid'}, 'nodeport = 1';

# pg_recur's own functions.
is( sql($node, qq{
		SELECT recur.alter_schedule('kept', '0 1 29 2 *', new_name => 'nicer', max_attempts => 5), recur.pause('nicer') \\gset
		SELECT jobname, schedule, active FROM cron.job;
		SET ROLE alice;
		SELECT cron.schedule('kept', $never, 'SELECT 2');
		RESET ROLE;
		SELECT name, max_attempts, command FROM recur.schedules}),
	"kept|0 0 1 29 2 *|f\n$id\nnicer|5|SELECT 2",
	'a change in recur shows in cron.job, and survives the next cron.schedule');
is( sql($node, qq{
		BEGIN;
		SELECT recur.schedule('old import', $never, 'SELECT 1', max_attempts => 1) AS id \\gset
		SELECT cron.schedule('old import', $never, 'SELECT 1') = :id;
		SELECT jobname FROM cron.job WHERE jobid = :id}),
	"t\nold import",
	'a schedule that 0.1.0 imported is taken over, not doubled');
is( sql($node, qq{
		BEGIN;
		SELECT count(recur.schedule(p::text, $never, 'SELECT 1', payload => p))
		FROM unnest(ARRAY['1', '["pg_cron"]', '{"pg_cron": [1]}', '{"pg_cron": {"jobname": {}}}']::jsonb[]) p;
		SELECT cron.schedule('new', $never, 'SELECT 1') > 0;
		SELECT count(cron.unschedule(jobid)) FROM cron.job}),
	"4\nt\n3", 'odd payloads harm nothing');

# Two deploys at once.
for my $rival ('alice', 'bob')
{
	my ($first, $second) = map { open_session($node, user => $_) } $rival, 'alice';
	$first->query_safe("BEGIN; SELECT cron.schedule('race', $never, 'SELECT 1')");
	$second->query_until(qr/sent/, "\\echo sent\nSELECT cron.schedule('race', $never, 'SELECT 2');\n");
	wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'});
	$first->query_safe('COMMIT');
	$second->query_safe('');
	$_->quit for $first, $second;
	is( sql($node, q{WITH d AS (DELETE FROM cron.job WHERE jobname = 'race' RETURNING *) SELECT username, command FROM d ORDER BY 1}),
		'alice|SELECT 2' . ($rival eq 'bob' ? "\nbob|SELECT 1" : ''),
		"a race with $rival for a name");
}

# A job that really fires, and is seen while it runs.
my $gate = close_gate($node);
sql_as($node, 'bob', "SELECT cron.schedule('tick', '1 second', \$\$$GATE; SELECT cron.unschedule('tick')\$\$)");
wait_at_gate($node);
is( sql_as($node, 'bob', q{
		DELETE FROM cron.job_run_details;
		SELECT status, end_time, job_pid = (SELECT pid FROM pg_stat_activity WHERE wait_event = 'advisory') FROM cron.job_run_details}),
	'running||t', 'a running job has its pid, and outlasts a purge');
$gate->quit;
wait_for_value($node, 'SELECT status, return_message FROM cron.job_run_details', 'succeeded|1 row', 'it unschedules itself, and succeeds');

SKIP:
{
	skip 'pg_partman is not installed', 1
	  unless sql($node, q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_partman'});
	sql($node, q{
		CREATE EXTENSION pg_recur_cron CASCADE;
		CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman;
		CREATE TABLE events (at timestamptz NOT NULL) PARTITION BY RANGE (at);
		SELECT CASE WHEN extversion LIKE '4.%' THEN $$'native', 'daily'$$ ELSE $$'1 day'$$ END AS kind
		FROM pg_extension WHERE extname = 'pg_partman' \gset
		SELECT partman.create_parent('public.events', 'at', :kind, p_premake => 1);
		UPDATE partman.part_config SET premake = 5, infinite_time_partitions = true;
		SELECT cron.schedule('partman', '1 second', 'CALL partman.run_maintenance_proc()')}, db => 'other');
	wait_until($node, q{SELECT count(*) > 0 FROM cron.job_run_details WHERE status = 'succeeded'}, db => 'other');
	isnt(sql($node, q{
			SELECT cron.unschedule('partman') \gset
			INSERT INTO events VALUES (now() + interval '4 days') RETURNING tableoid::regclass}, db => 'other'),
		'events_default', "pg_partman's maintenance makes the next partitions");
}

# Rows with ids, as a script of pg_dump has them.
my $as_dump = 'SET row_security = off; SET check_function_bodies = off';
sub job_row { return "INSERT INTO cron.job (jobid, schedule, command, jobname) VALUES ($_[0], $never, 'SELECT 1', 'row $_[0]')" }
my $loaded = q{WITH d AS (DELETE FROM cron.job WHERE jobname LIKE 'row %' RETURNING jobid) SELECT string_agg(jobid::text, ' ' ORDER BY jobid) FROM d};
is(sql($node, job_row(9000) . "; $loaded"), 9000, "a superuser's INSERT keeps an id that is free");
isnt(sql($node, job_row($id) . "; $loaded"), $id, 'and no other');
is( sql($node, qq{
		$as_dump; BEGIN; @{[ job_row(9101) ]}; SAVEPOINT s; @{[ job_row(9102) ]}; ROLLBACK TO s; @{[ job_row(9103) ]}; COMMIT;
		BEGIN; @{[ job_row(9104) ]}; ROLLBACK; $loaded}),
	'9101 9103', 'what a restore rolls back is forgotten');
is( sql($node, qq{
		SET session_replication_role = replica; @{[ job_row(9201) ]};
		COPY cron.job (jobid, schedule, command, jobname) FROM stdin;\n9202\t\@daily\tSELECT 1\trow 9202\n\\.
		SHOW session_replication_role; $loaded}),
	"replica\n9201 9202", 'session_replication_role loses no write');
is( sql($node, qq{
		$as_dump; SET work_mem = 64;
		INSERT INTO cron.job_run_details (jobid, runid, username, command, status, return_message, end_time)
		SELECT 9300, 50000 + n, 'alice', 'SELECT 1', CASE n WHEN 1 THEN 'running' ELSE 'failed' END, 'no luck', now() FROM generate_series(1, 2000) n;
		SELECT status, return_message, count(*) FROM cron.job_run_details WHERE jobid = 9300 GROUP BY 1, 2 ORDER BY 2}),
	"failed|no luck|1999\nfailed|server restarted|1", 'more runs than work_mem holds');

# @reboot.
sql($node, q{
	CREATE TABLE boots (name text);
	SELECT cron.schedule_in_database(name, '@reboot', format('INSERT INTO boots VALUES (%L)', name), 'postgres', active => name = 'boot')
	FROM unnest('{boot, resting}'::text[]) name});
sql($node, qq{
	SELECT cron.schedule('reborn', $never, 'SELECT 1'), recur.trigger_now('reborn'), cron.unschedule('reborn');
	SELECT cron.schedule('reborn', '\@reboot', 'CREATE TABLE reborn ()')});
my $boots = q{SELECT string_agg(name, ' ') FROM boots};
sub with_new_scheduler
{
	sql($node, 'ALTER DATABASE postgres SET work_mem = 4096');
	run_once($node, 'SELECT 1');
	my $id = sql($node, q{SELECT cron.schedule('1 second', 'SELECT 1')});
	wait_until($node, "SELECT count(*) > 0 FROM cron.job_run_details WHERE jobid = $id");
	return sql($node, "SELECT FROM cron.unschedule($id); $boots");
}
is(with_new_scheduler(), '', 'an @reboot job waits for a restart');
is(sql($node, q{SELECT to_regclass('reborn'); SELECT FROM cron.unschedule('reborn')}), '', 'also one that has the name of a removed job');
$node->restart;
wait_for_value($node, $boots, 'boot', 'then it runs');
sql($node, q{UPDATE cron.job SET active = true WHERE jobname = 'resting'});
is(with_new_scheduler(), 'boot', 'once, and only if it was active then');
sql($node, q{DELETE FROM cron.job WHERE schedule = '@reboot'; DELETE FROM recur.jobs WHERE owner <> 'bob'});

# A dump.
sql($node, q{GRANT ALL ON ALL TABLES IN SCHEMA cron TO alice; CREATE VIEW my_jobs AS SELECT * FROM cron.job});
my $rows = 'SELECT jobid, jobname, schedule, username, active FROM my_jobs; SELECT runid, status, end_time FROM cron.job_run_details';
my $dump = $node->basedir . '/dump';
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'a database with both extensions dumps');
$node->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=restored', $dump ], 'and restores');
is(sql($node, $rows, db => 'restored'), sql($node, $rows), 'with its jobs and runs');
is(sql_as($node, 'alice', q{UPDATE cron.job SET active = true RETURNING jobname}, db => 'restored'), 'kept', 'and its grants');

is(sql($node, 'DROP VIEW my_jobs; DROP OWNED BY bob; SELECT count(*) FROM cron.job_run_details'), 0, 'DROP OWNED takes the runs');
is( sql($node, 'DROP EXTENSION pg_recur_cron; CREATE EXTENSION pg_recur_cron; SELECT jobname FROM cron.job'),
	'kept', 'jobs outlive the extension');
is( sql($node, q{
		SELECT count(*) FROM pg_depend d JOIN pg_extension e ON e.oid = refobjid AND extname = 'pg_recur_cron'
		WHERE deptype = 'e' AND classid <> 'pg_type'::regclass
		  AND NOT EXISTS (SELECT FROM pg_description c WHERE (c.classoid, c.objoid) = (d.classid, d.objid))}),
	0, 'every object has a comment');

done_testing();
