# Jobs that schema cron runs in another database of the server.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', extension => 0);
sql($node, q{
	CREATE EXTENSION pg_recur_cron CASCADE;
	CREATE ROLE alice LOGIN; GRANT USAGE ON SCHEMA cron, recur TO alice; GRANT UPDATE ON cron.job TO alice;
	CREATE DATABASE shop; CREATE DATABASE closed; REVOKE CONNECT ON DATABASE closed FROM PUBLIC;
	CREATE DATABASE "o""dd
name" ENCODING 'LATIN1' TEMPLATE template0;
	ALTER ROLE alice IN DATABASE shop SET work_mem = '5MB'});
sql($node, q{CREATE TABLE ran (what text, who text DEFAULT session_user); GRANT INSERT ON ran TO alice; CREATE TABLE secret ()},
	db => 'shop');
my $never = q{'0 0 29 2 *'};
my $count = 0;

# Schedules a job of alice's and starts it. Returns the id of the run.
sub start
{
	my ($command, $database) = @_;
	my $name = 'job ' . ++$count;
	$database //= 'shop';
	return sql_as($node, 'alice', qq{
		SELECT FROM cron.schedule_in_database('$name', $never, \$job\$$command\$job\$, '$database');
		SELECT recur.trigger_now('$name')});
}

sub ending
{
	my ($id, %options) = @_;
	outcome($node, $id, %options);
	return sql($node, "SELECT status, return_message FROM cron.job_run_details WHERE runid = $id", %options);
}

sub again { return ending(sql($node, "SELECT recur.trigger_now('$_[0]')")) }
sub in_shop { return sql($node, $_[0], db => 'shop') }

my $insert = q{INSERT INTO ran VALUES (current_setting('work_mem'))};
is(ending(start($insert)), 'succeeded|INSERT 0 1', 'a job runs in a database with no extension');
is(in_shop('DELETE FROM ran RETURNING *'), '5MB|alice', 'as its user, with the settings of that user there');
is( sql_as($node, 'alice', 'SELECT database, command FROM cron.job UNION ALL SELECT database, command FROM cron.job_run_details'),
	"shop|$insert\nshop|$insert",
	'and is listed where it was scheduled');

is(ending(start($_->[0])), $_->[1], $_->[0])
  for [ 'VACUUM', 'succeeded|VACUUM' ],
  [ 'SELECT 1; SELECT generate_series(1, 3)', 'succeeded|3 rows' ],
  [ 'DO $$ BEGIN COMMIT; END $$', 'succeeded|DO' ],
  [ "$insert; SELECT 1 / 0", 'failed|ERROR:  division by zero' . "\n" ];
like(ending(start("BEGIN; $insert")), qr/^failed.*left a transaction open/, 'a transaction that is left open');
is(in_shop('SELECT count(*) FROM ran'), 0, 'what failed was rolled back');
is(sql($node, 'SELECT max(attempt) FROM recur.jobs'), 1, 'and not tried again');

my $id = start(q{DO $$ BEGIN RAISE NOTICE '%', chr(233) || 'ü' || length('ü'); RAISE 'ü' USING HINT = repeat('x', 50000); END $$}, qq{o"dd\nname});
is(outcome_of($node, $id), 'failed: ü', 'a database with an odd name and another encoding');
is( sql($node, "SELECT message FROM recur.job_log WHERE job_id = $id; SELECT database FROM cron.job_run_details WHERE runid = $id"),
	qq{éü1\no"dd\nname}, "notices reach the job's log");

error_as($node, undef, q{CREATE TABLE twice AS VALUES (1), (1); ALTER TABLE twice OWNER TO alice; GRANT CREATE ON SCHEMA public TO alice;
	CREATE UNIQUE INDEX CONCURRENTLY once ON twice (column1)}, db => 'shop');
like(ending(start('CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS once ON twice (column1)')),
	qr/^failed.*is invalid/, 'no job succeeds over an invalid index');

# Rights.
is(outcome($node, start($_)), 'failed 42501', "no right to $_")
  for 'RESET ROLE; RESET SESSION AUTHORIZATION; SELECT FROM secret', 'SET SESSION AUTHORIZATION ' . sql($node, 'SELECT quote_ident(current_user)');
like(error_as($node, 'alice', $_), qr/User alice does not have CONNECT privilege on closed/, "no CONNECT: $_")
  for "SELECT cron.schedule_in_database('x', $never, 'SELECT 1', 'closed')",
  q{SELECT cron.alter_job(min(jobid), database => 'closed') FROM cron.job}, q{UPDATE cron.job SET database = 'closed'};
like(error_as($node, undef, "SELECT cron.alter_job(cron.schedule_in_database('x', $never, 'SELECT 1', 'closed'), username => 'alice')"),
	qr/does not have CONNECT/, 'nor for a new owner');
like(error_as($node, 'alice', "SELECT recur.$_ FROM recur.schedules WHERE name = 'job 1'"), qr/syntax error/, "no way through recur.$_")
  for 'enqueue(command)', 'schedule(name, cron, command, payload => payload)';

for (
	[ 'REVOKE CONNECT ON DATABASE shop FROM PUBLIC', qr/does not have CONNECT/, 'GRANT CONNECT ON DATABASE shop TO PUBLIC' ],
	[ 'ALTER DATABASE shop SET recur.enabled = off', qr/recur.enabled is off in database "shop"/, 'ALTER DATABASE shop RESET ALL' ],
	[ 'ALTER DATABASE shop ALLOW_CONNECTIONS false', qr/not currently accepting connections/, 'ALTER DATABASE shop ALLOW_CONNECTIONS true' ],
	[ 'ALTER DATABASE shop RENAME TO store', qr/database "shop" does not exist/, 'ALTER DATABASE store RENAME TO shop' ])
{
	my ($change, $error, $undo) = @$_;
	sql($node, $change);
	like(again('job 1'), qr/^failed.*$error/, $change);
	sql($node, $undo);
}
is(in_shop('SELECT count(*) FROM ran'), 0, 'none of those ran');

# Stopping.
my $sleeper = q{SELECT count(*) FROM pg_stat_activity WHERE datname = 'shop' AND wait_event = 'PgSleep'};
my $workers = q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_recur_cron job'};
for my $stop ('recur.cancel(job_id)', 'pg_terminate_backend(pid)')
{
	$id = start("$insert; SELECT pg_sleep(1000)");
	wait_for_value($node, $sleeper, 1);
	sql($node, "SELECT $stop FROM recur.running");
	like(ending($id), qr/^failed/, "$stop ends the run");
	is(in_shop("$workers; SELECT count(*) FROM ran"), "0\n0", 'and the work in the other database');
}
$id = start(q{DO $$ BEGIN LOOP RAISE NOTICE '%', repeat('x', 9999); END LOOP; END $$});
wait_for_value($node, $workers, 1);
sql($node, "SELECT recur.cancel($id)");
is(ending($id), 'failed|job canceled', 'so it does for a job that fills the queue of messages');
sql($node, 'GRANT pg_execute_server_program TO alice');
my $has_begun = PostgreSQL::Test::Utils::tempdir() . '/has_begun';
$id = start("COPY ran FROM PROGRAM 'touch $has_begun; sleep 200'");
poll(sub { -e $has_begun }) or die 'the program has not started';
sql($node, "SELECT recur.cancel($id)");
is(ending($id), 'failed|job canceled', 'and for one that waits for a program');
$id = sql_as($node, 'alice', qq{
	SELECT FROM cron.schedule_in_database('limited', $never, 'SELECT pg_sleep(1000)', 'shop'), recur.alter_schedule('limited', timeout => '200 ms');
	SELECT recur.trigger_now('limited')});
is(outcome_of($node, $id), 'failed: job was cancelled due to its timeout', "the job's timeout holds");
is(in_shop($workers), 0, 'and leaves no worker');
in_shop(q{ALTER DATABASE shop SET statement_timeout = '100ms'});
is(outcome($node, start('SELECT pg_sleep(1000)')), 'failed 57014', "the other database's statement_timeout holds");
sql($node, 'ALTER DATABASE shop RESET ALL');

# One attempt, also when the owner asks for more.
sub start_with_attempts
{
	return sql_as($node, 'alice', qq{
		SELECT FROM cron.schedule_in_database('eager', $never, \$job\$$insert; COMMIT; $_[0]\$job\$, 'shop');
		SELECT FROM recur.alter_schedule('eager', max_attempts => 3, retry_delay => '1 ms');
		SELECT recur.trigger_now('eager')});
}
$id = start_with_attempts('SELECT 1 / 0');
is(outcome($node, $id), 'failed 22012', 'a failure is final');
sql($node, "SELECT recur.retry($id)");
is(outcome($node, $id), 'failed 22012 22012', 'recur.retry() runs it once more');
for my $mode (qw(fast immediate))
{
	$id = start_with_attempts('SELECT pg_sleep(1000)');
	wait_for_value($node, $sleeper, 1);
	$node->stop($mode);
	$node->start;
	like(outcome($node, $id), qr/^failed \w+$/, "a run that meets a shutdown in mode $mode is not started again");
}
sql($node, "SELECT recur.retry($id)");
wait_for_value($node, $sleeper, 1);
$node->restart;
like(outcome($node, $id), qr/^failed \w+ \w+$/, 'nor is a retry that meets one');
is(in_shop('SELECT count(*) FROM ran; TRUNCATE ran'), 5, 'so nothing committed twice by itself');
like(error_as($node, 'alice', "\\set VERBOSITY verbose\nBEGIN; SELECT recur.try_run('job 1')"), qr/ERROR:  0A000/, 'recur.try_run() refuses it');

# A copy.
sql($node, 'CREATE DATABASE staging TEMPLATE postgres');
like(ending(sql($node, q{SELECT recur.trigger_now('job 1')}, db => 'staging'), db => 'staging'),
	qr/^failed.*only from database "postgres"/, 'a copy of the scheduling database does not run the job');
is( ending(
		sql($node, q{SELECT FROM cron.job, cron.alter_job(jobid, database => 'shop') WHERE jobname = 'job 1'; SELECT recur.trigger_now('job 1')},
			db => 'staging'),
		db => 'staging'),
	'succeeded|INSERT 0 1',
	'until it is given its database there');
is(in_shop('DELETE FROM ran RETURNING who'), 'alice', 'so it ran once');

# More jobs than worker slots.
sql($node, 'DROP DATABASE staging WITH (FORCE)');
$node->append_conf('postgresql.conf', "max_worker_processes = 6\nrecur.max_executors = 4");
$node->restart;
sql($node, qq{
	SELECT count(cron.schedule_in_database('many ' || n, $never, 'INSERT INTO ran DEFAULT VALUES; SELECT pg_sleep(0.05)', 'shop'))
	FROM generate_series(1, 8) n;
	SELECT recur.trigger_now(name) FROM recur.schedules WHERE name LIKE 'many %'});
wait_for_value($node, q{SELECT count(*) FROM recur.jobs WHERE schedule_name LIKE 'many %' AND state = 'succeeded'},
	8, 'jobs take turns when worker slots are short');
is(in_shop('SELECT count(*) FROM ran'), 8, 'and each runs once');

# Two launchers, two executors and their two workers would leave no slot for a scheduler.
my @slow = map { start('SELECT pg_sleep(1000)') } 1, 2;
wait_until($node, "SELECT max(attempt) > 2 FROM recur.jobs WHERE id IN ($slow[0], $slow[1])");
is(sql($node, $workers), 1, "slow jobs leave the scheduler's slot alone");
is(sql($node, q{SELECT ok FROM recur.health() WHERE name = 'worker_shortage'}), 'f', 'and health() says what is short');
sql($node, "SELECT recur.cancel($_)") for @slow;
ending($_) for @slow;

$id = start('SELECT pg_sleep(1000)');
wait_for_value($node, $sleeper, 1);
sql($node, 'DROP DATABASE shop WITH (FORCE)');
is(outcome($node, $id), 'failed 57P01', 'a dropped database fails the job that runs there');
like(again('job 1'), qr/database "shop" does not exist/, 'and its later ones');
is(ending(start('SELECT 1', $_)), 'succeeded|1 row', 'but no job of another database') for 'postgres', qq{o"dd\nname};
sql_as($node, 'alice', q{UPDATE cron.job SET database = 'postgres' WHERE jobname = 'job 2'});
is(again('job 2'), 'succeeded|VACUUM', 'a job can come home');
is( sql($node, qq{
		SELECT FROM cron.schedule_in_database('back', $never, 'SELECT 1', 'closed'), cron.schedule('back', $never, 'SELECT 1');
		SELECT database FROM cron.job WHERE jobname = 'back'}),
	'postgres', 'as it does when cron.schedule() gives it again');

done_testing();
