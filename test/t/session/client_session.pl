# What the server does for a client's session, it does for a job's: logging, libraries, login triggers.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', conf => [ q{log_line_prefix = '%q%u|%d|%a|%h|%r|%i|'}, 'recur.max_executors = 1' ]);
add_roles($node, 'app');
sql(
	$node, q{
	CREATE EXTENSION sslinfo; CREATE EXTENSION dblink; CREATE EXTENSION postgres_fdw;
	GRANT CREATE ON SCHEMA public TO app;
	CREATE TABLE seen (value text);
	GRANT ALL ON seen TO app;
	CREATE FUNCTION handle(jsonb) RETURNS void LANGUAGE plpgsql AS 'BEGIN END'});

# What an expression gives in a job of app's.
sub in_job
{
	my ($expression) = @_;
	my $outcome = run_as($node, 'app', "DELETE FROM seen; INSERT INTO seen SELECT ($expression)::text");
	return $outcome eq 'succeeded' ? sql($node, 'SELECT value FROM seen') : $outcome;
}

my @calls = split /\n/, sql(
	$node, q{
	SELECT format('%s(%s)', proname, CASE pronargs - pronargdefaults WHEN 1 THEN '''commonName''' END)
	FROM pg_proc WHERE probin ~ 'sslinfo' OR proname ~ '^inet_(client|server)_'
	   OR proname IN ('dblink_get_connections', 'postgres_fdw_get_connections') ORDER BY 1});
cmp_ok(scalar @calls, '>=', 16, 'there are functions that read the state of the connection');
my $all = 'concat_ws(chr(10), ' . join(', ', map { "\$\$$_\$\$, ARRAY(SELECT ${_}::text)" } @calls) . ')';
SKIP:
{
	skip 'clients connect by TCP here', 1 unless $PostgreSQL::Test::Utils::use_unix_sockets;
	is(in_job($all), sql_as($node, 'app', "SELECT $all"), 'each tells a job what it tells a local client');
}

my $id = enqueue_as($node, 'app', q{RESET ALL; DELETE FROM seen; INSERT INTO seen
	SELECT application_name FROM pg_stat_activity WHERE pid = pg_backend_pid()});
outcome($node, $id);
is(sql($node, 'TABLE seen'), "pg_recur executor job $id", "application_name has the job's id");
wait_for_value(
	$node,
	q{SELECT application_name FROM pg_stat_activity WHERE usename = 'app'},
	'pg_recur executor',
	'and loses it afterwards');

# The log lines of a job of app's, under some settings of that role.
sub log_of
{
	my ($settings, @job) = @_;
	sql($node, join '', 'ALTER ROLE app RESET ALL;', map { "ALTER ROLE app SET $_;" } @$settings);
	my $position = log_position($node);
	my $job = enqueue_as($node, 'app', @job);
	outcome($node, $job);
	my @lines = slurp_file($node->logfile, $position) =~ /^app\|postgres\|[^|]* job $job\|.*\|(.*)$/mg;
	return join "\n", map { s/\d+\.\d+ ms/N ms/r } @lines;
}

is(log_of([], 'CREATE TABLE a ()'), '', 'by default a job logs nothing');
is( log_of(['log_statement = ddl'], 'SELECT 1; CREATE TABLE b ()'),
	'LOG:  statement: SELECT 1; CREATE TABLE b ()',
	'log_statement applies, and the line names user, database and job');
is(log_of(['log_statement = ddl'], 'DELETE FROM seen'), '', 'at its level');
is( log_of([q{log_statement = 'all'}], undef, q{handler => 'handle', payload => '[7]'}),
	"LOG:  statement: SELECT public.handle(\$1)\nDETAIL:  parameters: \$1 = '[7]'",
	'a handler is logged with its payload');
is( log_of([ q{log_statement = 'all'}, 'log_parameter_max_length = 0' ], undef, q{handler => 'handle', payload => '[7]'}),
	'LOG:  statement: SELECT public.handle($1)',
	'unless parameters are kept out of the log');
is(log_of(['log_duration = on'], 'SELECT 1'), 'LOG:  duration: N ms', 'log_duration applies');
my $slow = 'SELECT pg_sleep(0.06); COMMIT; SELECT pg_sleep(0.06)';
is( log_of(['log_min_duration_statement = 100'], $slow),
	"LOG:  duration: N ms  statement: $slow",
	'log_min_duration_statement counts all transactions of a job');
is(log_of([q{log_min_duration_statement = '1h'}], 'SELECT 1'), '', 'and spares a quick one');
is(log_of([$_], 'SELECT 1'), 'LOG:  duration: N ms  statement: SELECT 1', "$_ applies")
  for 'log_min_duration_sample = 0', 'log_transaction_sample_rate = 1';
like(
	log_of([ 'session_preload_libraries = auto_explain', 'auto_explain.log_min_duration = 0' ], 'SELECT 1'),
	qr/duration: N ms  plan:/,
	'session_preload_libraries applies');

sql($node, q{ALTER ROLE app RESET ALL; ALTER ROLE app SET application_name = 'billing'});
like(in_job(q{current_setting('application_name')}), qr/^billing job \d+$/, "a role's own application_name stays in front");

my $is_loaded = q{EXISTS (SELECT FROM pg_settings WHERE name = 'auto_explain.log_analyze')};
is(in_job($is_loaded), 'false', 'an executor runs without a library');
sql($node, 'ALTER SYSTEM SET session_preload_libraries = auto_explain; SELECT pg_reload_conf()');
wait_until($node, "SELECT $is_loaded");
is(in_job($is_loaded), 'true', 'and after a reload, the next job has it');
sql($node, 'ALTER SYSTEM RESET session_preload_libraries; SELECT pg_reload_conf()');

# In one transaction, because app cannot log in afterwards.
sub outcome_after
{
	my ($change) = @_;
	return outcome_of($node, sql($node, "BEGIN; $change; SET ROLE app; SELECT recur.enqueue('SELECT 1', max_attempts => 1); COMMIT"));
}
for my $setting (qw(session_preload_libraries local_preload_libraries))
{
	like(outcome_after("ALTER ROLE app SET $setting = missing"), qr/^failed: .*missing/, "a library that $setting lacks fails the job");
	sql($node, 'ALTER ROLE app RESET ALL');
}

SKIP:
{
	skip 'login triggers came with PostgreSQL 17', 4 if $node->pg_version < 17;
	sql(
		$node, q{
		CREATE TABLE logins (pid int);
		GRANT ALL ON logins TO app;
		CREATE FUNCTION on_login() RETURNS event_trigger LANGUAGE plpgsql AS $$
		BEGIN
			INSERT INTO logins SELECT pg_backend_pid() WHERE session_user = 'app';
			CASE current_setting('regress.login', true)
				WHEN 'set' THEN PERFORM set_config('regress.region', 'north', false);
				WHEN 'refuse' THEN RAISE 'not at this hour';
				ELSE NULL;
			END CASE;
		END $$;
		CREATE EVENT TRIGGER on_login ON login EXECUTE FUNCTION on_login();
		ALTER ROLE app SET regress.login = 'audit'});
	is(in_job('SELECT count(*) FROM logins WHERE pid = pg_backend_pid()'), 1, 'a login trigger fires for an executor');
	sql($node, q{ALTER ROLE app SET regress.login = 'set'});
	is(in_job(q{current_setting('regress.region')}), 'north', "job $_ finds what it has set") for 1, 2;
	like(outcome_after(q{ALTER ROLE app SET regress.login = 'refuse'}), qr/^failed: .*not at this hour/, 'its refusal fails the job');
}

done_testing();
