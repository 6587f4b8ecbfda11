# make install-pg-cron-alias, and the extension named pg_cron that it installs.
use strict;
use warnings FATAL => 'all';

use CronAlias;
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $control = alias_folder() . '/pg_cron.control';
append_to_file($control, "comment = 'Job scheduler for PostgreSQL'\n");
command_fails_like(make_alias($_), qr/belongs to the real pg_cron/, "$_ refuses a real pg_cron") for qw(install uninstall);
like(slurp_file($control), qr/Job scheduler/, 'and leaves it alone');
unlink $control;
command_ok(make_alias('install'), "install, $_") for 'once', 'and again';

my $node = new_alias_node('main');
SKIP:
{
	skip 'this server cannot be pointed at other extension files', 1 unless $node;
	$node->start;

	my $extensions = q{SELECT string_agg(extname, ' ' ORDER BY extname) FROM pg_extension WHERE extname <> 'plpgsql'};
	my $all = 'pg_cron pg_recur pg_recur_cron';
	is(sql($node, "BEGIN; CREATE SCHEMA extensions; $_; $extensions"), $all, $_)
	  for 'CREATE EXTENSION pg_cron', 'CREATE EXTENSION pg_cron WITH SCHEMA extensions CASCADE',
	  'CREATE EXTENSION pg_recur_cron CASCADE; CREATE EXTENSION pg_cron',
	  q{CREATE EXTENSION pg_cron VERSION '1.3'; ALTER EXTENSION pg_cron UPDATE TO '1.4'; ALTER EXTENSION pg_cron UPDATE};

	sql($node, 'CREATE ROLE alice LOGIN; GRANT CREATE ON DATABASE postgres TO alice; CREATE DATABASE restored');
	like(error_as($node, 'alice', 'CREATE EXTENSION pg_cron'), qr/Must be superuser/, 'it takes a superuser');

	my $migration = q{
		CREATE EXTENSION IF NOT EXISTS pg_cron WITH SCHEMA pg_catalog;
		GRANT USAGE ON SCHEMA cron TO alice;
		GRANT ALL ON SEQUENCE cron.jobid_seq, cron.runid_seq TO alice;
		GRANT ALL ON FUNCTION cron.job_cache_invalidate(), cron.unschedule(name) TO alice;
		DO $$ BEGIN
		    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_cron') AND current_setting('cron.database_name') = current_database() THEN
		        PERFORM cron.schedule('often', '1 second', 'SELECT 1');
		    END IF;
		END $$;
		SELECT jobname FROM cron.job};
	is(sql($node, $migration), 'often', "an old migration runs $_") for 'once', 'and again';
	wait_until($node, q{SELECT count(*) > 0 FROM cron.job_run_details WHERE status = 'succeeded'}, 'its job fires');
	like(error_as($node, undef, 'SELECT recur.import_pg_cron()'), qr/pg_cron is not installed/, 'there is nothing to import');
	is(sql($node, 'SELECT count(*) FROM recur.pg_cron_doubles()'), 0, 'and no job counts as running twice');

	my $dump = $node->basedir . '/dump';
	$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'a dump');
	$node->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=restored', $dump ], 'restores');
	is(sql($node, "$extensions; SELECT jobname FROM cron.job", db => 'restored'), "$all\noften", 'with all three');

	like(error_as($node, undef, 'DROP EXTENSION pg_recur_cron'), qr/extension pg_cron depends on/, 'the alias depends on pg_recur_cron');

	my $unnamed = q{SET ROLE alice; SELECT cron.schedule('0 0 29 2 *', 'SELECT 1') \gset};
	my $names = q{SELECT string_agg(name, ' ') FROM recur.schedules};
	sql($node, "SELECT recur.schedule('native', '0 0 29 2 *', 'SELECT 1'); $unnamed");
	is(sql($node, 'BEGIN; DROP EXTENSION pg_cron; ROLLBACK; SELECT count(*) FROM cron.job'), 2, 'a drop that is rolled back removes no job');
	like(error_as($node, undef, 'DROP EXTENSION pg_cron'), qr/WARNING:  dropping pg_cron removes 2 jobs/, 'one that commits counts them');
	is(sql($node, "$extensions; $names"), "pg_recur pg_recur_cron\nnative", 'and leaves the other extensions and schedules');
	sql($node, "CREATE EXTENSION pg_cron; $unnamed");
	is(sql($node, 'SELECT count(*) FROM cron.job'), 1, 'so the same migration makes each job once');
	is(sql($node, "BEGIN; $_; $names"), 'native', "the jobs also go with $_")
	  for 'DROP EXTENSION pg_recur_cron CASCADE',
	  'CREATE SCHEMA extensions; ALTER EXTENSION pg_cron SET SCHEMA extensions; DROP SCHEMA extensions CASCADE';
	is(sql($node, "BEGIN; DROP EXTENSION pg_recur CASCADE; $extensions"), '', 'all three can go together');
	is(sql($node, 'CREATE SCHEMA s; DROP SCHEMA s; SELECT count(*) FROM cron.job'), 1, 'another drop removes nothing');

	is( sql($node, q{
			CREATE TABLE saved AS TABLE cron.job;
			UPDATE saved SET jobid = 900, command = (SELECT 'SELECT --' || string_agg(md5(n::text), '') FROM generate_series(1, 500) n);
			SET check_function_bodies = off; SET row_security = off;
			BEGIN; INSERT INTO cron.job TABLE saved; DROP TABLE saved; COMMIT;
			SELECT length(command) FROM cron.job WHERE jobid = 900}),
		16009,
		'a restore may take its jobs from a table that is gone by its commit');
	$node->stop;
}

command_ok(make_alias('uninstall'), 'uninstall');
is_deeply([ glob alias_folder() . '/pg_cron*' ], [], 'removes its files');

done_testing();
