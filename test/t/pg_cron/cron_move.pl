# The whole move: import, drop pg_cron, create pg_recur_cron, and run the old migration again.
#
# Packages: postgresql-PGVERSION-cron
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

plan skip_all => 'pg_cron is not installed' unless library_is_installed('pg_cron');

# The jobs are due only on a 29 February, which the test brings about with recur.tick().
my $node = start_node('main', preload => 'pg_recur,pg_cron', conf => 'cron.use_background_workers = on');
sql($node, q{
	CREATE EXTENSION pg_cron;
	CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN; GRANT USAGE ON SCHEMA cron TO alice, bob;
	CREATE TABLE ran (what text, who text DEFAULT session_user);
	GRANT INSERT ON ran TO PUBLIC});

my $migration = q{
	SELECT cron.schedule('plain', '0 3 29 feb *', $$INSERT INTO ran VALUES ('plain')$$);
	SELECT cron.unschedule('guarded') WHERE EXISTS (SELECT FROM cron.job WHERE jobname = 'guarded');
	SELECT cron.schedule('guarded', '0 3 29 2 *', $$INSERT INTO ran VALUES ('guarded')$$);
};
my $unnamed = q{SELECT cron.schedule('0 3 29 2 *', $$INSERT INTO ran VALUES ('unnamed')$$)};
my $jobs = 'SELECT username, jobname, schedule, command, active FROM cron.job ORDER BY 1, 2';
sql_as($node, $_, "$migration $unnamed") for qw(alice bob);
my $before = sql($node, $jobs);

like(error_as($node, undef, 'CREATE EXTENSION pg_recur_cron'), qr/HINT: .*import_pg_cron/, 'the two cannot stand side by side');
is(sql($node, 'SELECT outcome, count(*) FROM recur.import_pg_cron(false) GROUP BY 1'), 'imported|6', 'the import');

my $health = q{SELECT CASE WHEN ok THEN 'ok' ELSE 'fail' END FROM recur.health() WHERE name = 'pg_cron'};
is(sql($node, $health), 'ok', 'is healthy');
sql_as($node, 'alice', $migration);
is(sql($node, $health), 'fail', 'until a deploy makes a job active in both schedulers');

sql($node, 'DROP EXTENSION pg_cron');
$node->append_conf('postgresql.conf', q{shared_preload_libraries = 'pg_recur'});
$node->restart;
sql($node, 'CREATE EXTENSION pg_recur_cron; GRANT USAGE ON SCHEMA cron TO alice, bob');
is(sql($node, $jobs), $before, 'cron.job reads as it did');
is(sql($node, $health), 'ok', 'and health() does not take it for the real one');

sql($node, q{UPDATE cron.job SET nodename = ''});
sql_as($node, $_, "$migration $unnamed") for qw(bob alice);
is(sql($node, $jobs), $before, 'also after the old migration has run again');
is(sql($node, 'SELECT count(*) FROM recur.schedules'), 6, 'each job exists once');

is(sql($node, 'SELECT recur.tick(min(next_fire_at)) FROM recur.schedules'), 6, 'and fires once');
wait_for_value($node, 'SELECT count(*) FROM recur.jobs', 6);
sql($node, 'UPDATE recur.jobs SET run_at = now()');
wait_for_value($node, q{SELECT count(*) FROM cron.job_run_details WHERE status = 'succeeded'}, 6);
is( sql($node, q{SELECT string_agg(who || ' ' || what, ', ' ORDER BY who, what) FROM ran}),
	'alice guarded, alice plain, alice unnamed, bob guarded, bob plain, bob unnamed',
	'as its owner');

sql_as($node, 'alice', $unnamed);
is(sql($node, 'SELECT count(*) FROM cron.job'), 7, 'from then on, each call without a name adds a job, as in pg_cron');

done_testing();
