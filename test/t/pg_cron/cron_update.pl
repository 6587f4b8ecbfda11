# The update of pg_recur_cron gives what a fresh install does.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

# With no scheduler, which would make the update by itself.
my $node = start_node('main', conf => 'recur.enabled = off');
sql($node, q{
	CREATE ROLE alice LOGIN; CREATE DATABASE fresh;
	CREATE EXTENSION pg_recur_cron VERSION '0.2.0'});
sql($node, 'CREATE EXTENSION pg_recur_cron CASCADE', db => 'fresh');
sql($node, q{
	GRANT USAGE ON SCHEMA cron TO alice; GRANT UPDATE ON cron.job TO alice;
	REVOKE EXECUTE ON FUNCTION cron.unschedule(text), cron.schedule_in_database FROM PUBLIC;
	CREATE VIEW my_jobs AS SELECT * FROM cron.job;
	SET ROLE alice;
	SELECT cron.schedule('kept', '0 0 29 2 *', 'SELECT 1')}, db => $_)
  for qw(postgres fresh);

my $schema = q{
	SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::text),
	       (SELECT concat(pg_get_functiondef(oid), proacl) FROM pg_proc WHERE oid = objid),
	       (SELECT concat(pg_get_viewdef(oid), reloptions, relacl) FROM pg_class WHERE oid = objid),
	       (SELECT array_agg(concat(attname, ' ', atttypid, ' ', attcollation, ' ', pg_get_expr(adbin, adrelid)) ORDER BY attnum)
	        FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid = objid),
	       (SELECT array_agg(concat(pg_get_triggerdef(oid), obj_description(oid, 'pg_trigger')) ORDER BY tgname)
	        FROM pg_trigger WHERE tgrelid = objid),
	       (SELECT initprivs FROM pg_init_privs WHERE objoid = objid)
	FROM pg_depend JOIN pg_extension e ON e.oid = refobjid AND extname = 'pg_recur_cron' WHERE deptype = 'e' ORDER BY 1;
	SELECT extversion FROM pg_extension WHERE extname = 'pg_recur_cron';
	SELECT jobname, command, database = current_database() FROM my_jobs};
my $fresh = sql($node, $schema, db => 'fresh');
isnt(sql($node, $schema), $fresh, 'version 0.2.0 differs');
sql($node, 'ALTER EXTENSION pg_recur_cron UPDATE');
is_deeply([ split /\n/, sql($node, $schema) ], [ split /\n/, $fresh ], "until the update, which keeps jobs, grants and a user's view");
like(error_as($node, 'alice', q{SELECT cron.unschedule('kept'::name)}), qr/permission denied for function unschedule/,
	'a new signature is no way round a revoke');

# By itself, beside a user's stand-ins for what 0.2.0 lacked.
sql($node, q{CREATE DATABASE earlier});
sql($node, q{
	CREATE EXTENSION pg_recur VERSION '0.2.0'; CREATE EXTENSION pg_recur_cron VERSION '0.2.0';
	CREATE SEQUENCE cron.jobid_seq; CREATE TABLE cron.runid_seq (); CREATE TABLE cron.runid_seq_yours ();
	CREATE FUNCTION cron.job_cache_invalidate() RETURNS void LANGUAGE sql AS '';
	CREATE FUNCTION cron.unschedule(name) RETURNS boolean RETURN cron.unschedule($1::text);
	CREATE TABLE numbered (id bigint DEFAULT nextval('cron.jobid_seq'))}, db => 'earlier');

# With the launcher held, the migration is sure to arrive before the scheduler.
my $launcher = wait_for_worker($node, 'launcher');
kill 'STOP', $launcher;
my $session = eval {
	sql($node, 'ALTER DATABASE earlier SET recur.enabled = on');
	my $early = open_session($node, db => 'earlier');
	$early->query_until(qr/sent/, qq{\\echo sent
		SELECT cron.schedule('early', '1 second', 'SELECT 1') > 0 WHERE NOT EXISTS (SELECT FROM cron.job);\n\\echo done\n});
	wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = 'earlier' AND wait_event_type = 'Extension'});
	$early;
};
kill 'CONT', $launcher;
die $@ unless $session;
is($session->query_until(qr/done\n/, '') . $session->{stderr}, "t\ndone\n", 'a migration that reads cron.job first waits for the update');
$session->quit;
is(sql($node, q{SELECT string_agg(extversion, ' ') FROM pg_extension WHERE extname ~ '^pg_recur'}, db => 'earlier'),
	'0.3.0 0.3.0', 'which the scheduler makes for both extensions');
is( join(' ', sort(slurp_file($node->logfile) =~ /WARNING: .* was renamed to "(\w+)"/g)),
	'job_cache_invalidate_yours jobid_seq_yours runid_seq_yours_ unschedule_yours', "it moves a user's stand-ins aside");
is(sql($node, 'INSERT INTO numbered DEFAULT VALUES RETURNING id', db => 'earlier'), 1, 'and what uses them works');
wait_until($node, q{SELECT count(*) > 0 FROM cron.job_run_details WHERE status = 'succeeded'}, 'the job runs', db => 'earlier');

done_testing();
