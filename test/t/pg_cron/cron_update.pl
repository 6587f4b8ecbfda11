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

done_testing();
