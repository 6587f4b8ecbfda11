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

like(error_as($node, 'alice', $_->[0]), $_->[1], $_->[0])
  for [ "SET cron.timezone = 'UTC+12'; SELECT cron.schedule($never, 'SELECT 1')", qr/not an IANA zone/ ],
  [ q{SELECT cron.schedule('60 seconds', 'SELECT 1')}, qr/invalid schedule: 60 seconds/ ],
  [ q{SELECT cron.schedule('@reboot', 'SELECT 1')}, qr/no schedule for the start of the server/ ],
  [ "SELECT cron.schedule(NULL, $never, 'SELECT 1')", qr/job_name must not be null/ ],
  [ "SELECT cron.schedule(repeat('x', 3000), $never, 'SELECT 1')", qr/job_name is too long/ ];

is( sql($node, qq{
		BEGIN;
		SELECT count(cron.schedule(name, $never, 'SELECT 1'))
		FROM unnest(ARRAY['', ' ', repeat('x', 999) || 'a', repeat('x', 999) || 'b', repeat('x', 999) || 'c', '']) name;
		SELECT count(*), max(length(jobname)) FROM cron.job}),
	"6\n5|1000", 'names that a schedule could not have');

# Another database.
sub run_there
{
	my ($statement) = @_;
	my ($advice) = error_as($node, undef, $statement) =~ /HINT:  Run this there: (.*)/ or die 'no hint';
	return sql($node, "$advice SELECT jobname, schedule, command, username, active FROM cron.job ORDER BY jobid DESC LIMIT 1", db => 'other')
	  =~ s/^\d+\n//r;
}
is( run_there(qq{SELECT cron.schedule_in_database('it''s far', $never, 'SELECT ''a''', 'other', 'bob', false)}),
	q{it's far|0 0 29 2 *|SELECT 'a'|bob|f},
	'a job for another database is refused with SQL that works there');
my $id = sql_as($node, 'alice', "SELECT cron.schedule('kept', $never, 'SELECT 1')");
is(run_there(q{UPDATE cron.job SET database = 'other'}), 'kept|0 0 29 2 *|SELECT 1|alice|t', 'and so is a move');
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
