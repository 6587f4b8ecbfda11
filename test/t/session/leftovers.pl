# What DISCARD ALL would let pass from one job to the next does not pass.
# Packages: postgresql-plperl-PGVERSION
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
my $has_perl = library_is_installed('plperl');
my ($host, $port) = ($node->host, $node->port);
sql(
	$node, qq{
	CREATE EXTENSION dblink; CREATE EXTENSION postgres_fdw; CREATE EXTENSION hstore; CREATE EXTENSION pgcrypto;
	CREATE EXTENSION pg_trgm;
	CREATE TABLE t (n int);
	CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres');
	CREATE USER MAPPING FOR CURRENT_USER SERVER here;
	CREATE FOREIGN TABLE remote (n int) SERVER here OPTIONS (table_name 't');}
	  . q{
	ALTER DATABASE postgres SET app.region = 'north';
	CREATE TABLE seen (job bigint, pid int, value text);
	CREATE FUNCTION with_clause() RETURNS int LANGUAGE sql SET app.tenant = '7' AS 'SELECT 1';
	CREATE FUNCTION connect() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM dblink_connect('c', 'here'); RETURN NULL; END $$;
	CREATE TABLE late (n int);
	CREATE CONSTRAINT TRIGGER connect AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION connect();
	SELECT pg_replication_origin_create('elsewhere')});
sql(
	$node, q{
	CREATE EXTENSION plperl;
	CREATE FUNCTION remember() RETURNS void LANGUAGE plperl AS '$_SHARED{x} = 7';
	CREATE FUNCTION remember_as_owner() RETURNS void LANGUAGE plperl SECURITY DEFINER AS '$_SHARED{x} = 7';
	CREATE FUNCTION recall() RETURNS int LANGUAGE plperl AS 'return $_SHARED{x}'}) if $has_perl;

sub look
{
	return "INSERT INTO seen SELECT id, pg_backend_pid(), coalesce(($_[0])::text, 'null') FROM recur.current_job()";
}

# Runs a job, and right after it one that looks at an expression. Returns the outcome of the first,
# what the second saw, and whether they shared a process.
sub after
{
	my ($command, $expression, $setup) = @_;
	my ($before, $first, $second) = split /\n/, sql(
		$node, join '', 'BEGIN;',
		(map { "SELECT recur.enqueue(\$job\$$_\$job\$, max_attempts => 1);" } look(1), $command, ($setup // '') . look($expression)),
		'COMMIT');
	my $outcome = outcome($node, $second);
	return "the second job $outcome" if $outcome ne 'succeeded';
	return outcome($node, $first) . ', '
	  . sql(
		$node, qq{
		SELECT value || CASE pid WHEN (SELECT pid FROM seen WHERE job = $before) THEN ', same process' ELSE ', new process' END
		FROM seen WHERE job = $second});
}

is(after(q{SET plpgsql.foo = '7'}, q{current_setting('plpgsql.foo', true)}, 'DO $$ BEGIN END $$;'),
	'succeeded, null, same process', "a job sets a name with PL/pgSQL's prefix, and the next is the first to load it");
is(sql($node, 'SELECT message FROM recur.job_log'), '', 'which has nothing to warn about');

my $tenant = q{current_setting('app.tenant', true)};
is(after($_, $tenant), 'succeeded, null, same process', "no custom setting is left by: $_")
  for q{SET LOCAL app.tenant = '7'}, q{SET App.Tenant = '7'}, q{SELECT set_config('app.tenant', '7', true)},
  q{DO $$ BEGIN PERFORM set_config('app.tenant', '7', false); END $$}, 'SELECT with_clause()', 'RESET app.tenant';
is(after(q{SET app.tenant = '7'; SELECT 1/0}, $tenant), 'failed 22012, null, same process', 'nor by a job that fails');
is(after(q{SET app.tenant = '7'}, q{current_setting('app.tenant')}), 'the second job failed 42704', 'the name is unknown again');
is(after(q{SET app.tenant = '7'}, $tenant, q{SET app.tenant = '8';}), 'succeeded, 8, same process', 'and can be set again');
is(after(q{SET app.region = 'south'}, q{current_setting('app.region')}), 'succeeded, north, same process', "a database's own is restored");
is( after(q{SELECT set_config('app.tenant', '7', false); SET app.tenant = '8'; SELECT 1 / (current_setting('app.tenant') = '8')::int}, $tenant),
	'succeeded, null, same process', 'both ways of setting it reach the same setting');
my $threshold = 'pg_trgm.similarity_threshold';
is(after("SET $threshold = 0.9", "current_setting('$threshold', true)"), 'succeeded, null, same process', "a library's setting is set before it is loaded");
is(after("SET $threshold = 0.8; LOAD 'pg_trgm'", 'show_limit()'), 'succeeded, 0.3, same process', 'and again, by a job that then loads it');
is(after('SELECT 1', 'show_limit()', "SET $threshold = 0.5;"), 'succeeded, 0.5, same process', 'after which it is the real one');
my $parallel = $node->pg_version < 16 ? 'force_parallel_mode' : 'debug_parallel_query';
is(run_once($node, "SET app.tenant = '8'; SET $parallel = on; SELECT 1 / ($tenant = '8')::int"), 'succeeded', 'a parallel worker gets the new value');

sql(
	$node, qq{
	TRUNCATE seen;
	SELECT count(recur.enqueue(format(
		CASE n % 2 WHEN 0 THEN 'SET LOCAL app.key%s = 1; %s' ELSE \$\$SELECT set_config('app.key%s', '1', true); %s\$\$ END, n % 7,
		\$\$@{[ look(q{SELECT count(current_setting('app.key' || k, true)) FROM generate_series(0, 6) k}) ]}\$\$)))
	FROM generate_series(1, 600) n});
wait_for_value(
	$node,
	'SELECT count(*), min(value), max(value), count(DISTINCT pid) BETWEEN 2 AND 5 FROM seen',
	'600|1|1|t', 'of hundreds of jobs each sees only its own, and a few processes serve them all');

my $seeded = sql($node, 'SELECT FROM setseed(0.5); SELECT random()');
is(after($_, "random() = $seeded"), 'succeeded, false, same process', "random() is random again after: $_")
  for 'SELECT setseed(0.5)', 'SET seed = 0.5';
is(after('LISTEN news', 'SELECT count(*) FROM pg_listening_channels()'), 'failed 0A000, 0, same process', 'a job cannot LISTEN');
is(after(q{SELECT 'a=>1'::hstore, digest('a', 'md5')}, 1), 'succeeded, 1, same process', 'a library without state costs no process');

is( after(q{LOAD 'auto_explain'}, q{current_setting('auto_explain.log_analyze', true)}),
	'succeeded, null, new process',
	'a loaded library is gone');
is( after('CREATE TEMP TABLE scratch AS SELECT 1', q{set_config('temp_buffers', '9MB', false)}),
	'succeeded, 9MB, new process',
	'temp_buffers can be set after a job with a temporary table');
is( after(q{SELECT pg_replication_origin_session_setup('elsewhere')}, 'pg_replication_origin_session_is_setup()'),
	'succeeded, false, new process',
	'a replication origin is gone');

for my $libraries ('loaded by the job', 'preloaded')
{
	my $connections = 'dblink_get_connections()';
	is(after($_, $connections), 'succeeded, null, new process', "$libraries: no connection is left by: $_")
	  for q{SELECT dblink_connect('c', 'here')}, q{SELECT dblink_connect_u('c', 'here')},
	  'BEGIN; SAVEPOINT s; INSERT INTO late VALUES (1); COMMIT';
	is( after('TABLE remote', 'SELECT count(*) FROM postgres_fdw_get_connections()'),
		'succeeded, 0, new process',
		"$libraries: nor by a foreign table");
	is(run_once($node, q{SELECT dblink_connect('c', 'here'); SELECT dblink_exec('c', 'BEGIN; LOCK t'); SELECT 1/0}),
		'failed 22012', "$libraries: a job fails in a remote transaction");
	wait_until($node, q{SELECT count(*) = 0 FROM pg_locks WHERE relation = 't'::regclass}, 'which frees its locks', timeout => 8);
  SKIP:
	{
		skip 'PL/Perl is not installed', 3 unless $has_perl;
		is(after($_, 'recall()'), 'succeeded, null, new process', "$libraries: no variable is left by: $_")
		  for 'SELECT remember()', 'SELECT remember_as_owner()', q{DO LANGUAGE plperl '$_SHARED{x} = 7'};
	}
	last if $libraries eq 'preloaded';
	$node->append_conf('postgresql.conf',
		"shared_preload_libraries = 'pg_recur, dblink, postgres_fdw" . ($has_perl ? ", plperl'" : "'"));
	$node->restart;
}
is(after('SELECT 1', 1), 'succeeded, 1, same process', 'a preloaded library costs nothing while no job calls it');

done_testing();
