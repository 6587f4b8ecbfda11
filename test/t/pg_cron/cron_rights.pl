# A role with USAGE on schema cron and none on recur: it can work, and gains nothing more.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main');
sql($node, q{
	CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN; CREATE ROLE outsider LOGIN; CREATE ROLE team NOLOGIN ROLE alice;
	ALTER DEFAULT PRIVILEGES GRANT CREATE ON SCHEMAS TO alice;
	CREATE EXTENSION pg_recur_cron;
	GRANT USAGE ON SCHEMA cron TO alice, bob, team;
	GRANT CREATE ON SCHEMA public TO alice;
	CREATE TABLE ran (who text DEFAULT session_user, acting text DEFAULT current_user);
	GRANT INSERT ON ran TO PUBLIC});

sub refused
{
	my ($role, $statements, $pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like(error_as($node, $role, "\\set VERBOSITY verbose\n$statements"), qr/ERROR:  $pattern/, $name);
}

my $never = q{'0 0 29 2 *'};
my %id = map { $_ => sql_as($node, $_, "SELECT cron.schedule('report', $never, 'INSERT INTO ran DEFAULT VALUES')") } qw(alice bob);
is( sql($node, 'SELECT name, owner, max_attempts FROM recur.schedules ORDER BY id'),
	"report|alice|1\nreport (bob)|bob|1",
	'two roles use one name');
sql($node, q{SELECT recur.trigger_now(name) FROM recur.schedules});
wait_for_value($node, q{SELECT string_agg(who || '/' || acting, ' ' ORDER BY who) FROM ran},
	'alice/alice bob/bob', 'each job runs as its owner');

refused('outsider', "SELECT cron.schedule($never, 'SELECT 1')", '42501: permission denied for schema cron', 'USAGE is the gate');
refused('alice', 'SELECT FROM recur.schedules', '42501: permission denied for schema recur', 'and opens only schema cron');
refused('alice', q{CREATE FUNCTION cron.unschedule(int) RETURNS bool RETURN true}, '42501', 'default privileges give no CREATE');
refused('alice', 'UPDATE cron.job SET active = false', '42501', 'writing to cron.job takes a grant');

# From here on alice has all that a generous migration gives.
sql($node, 'GRANT ALL ON ALL TABLES IN SCHEMA cron TO alice; GRANT ALL ON ALL FUNCTIONS IN SCHEMA cron TO alice');
my $of_bob = q{SELECT xmin, * FROM recur.schedules WHERE owner = 'bob'; SELECT xmin, id FROM recur.jobs WHERE owner = 'bob'};
my $before = sql($node, $of_bob);

my $seen = 'SELECT username FROM cron.job UNION ALL SELECT username FROM cron.job_run_details';
is(sql_as($node, 'alice', $seen), "alice\nalice", 'a role sees its own rows');
is( error_as($node, 'alice', q{
		CREATE FUNCTION peek(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001
		AS $$ BEGIN IF $1 = 'bob' THEN RAISE WARNING 'saw bob'; END IF; RETURN true; END $$;
		SELECT FROM cron.job WHERE peek(username); SELECT FROM cron.job_run_details WHERE peek(username)}),
	'', 'and so does a function in its WHERE clause');

my $other_role = '42501: must be superuser to create a job for another role';
refused('alice', "SELECT cron.schedule_in_database('x', $never, 'SELECT 1', 'postgres', 'bob')", $other_role, 'no job as another role');
refused('alice', "SELECT cron.alter_job($id{alice}, username => 'bob')", '42501: must be superuser to alter username', 'nor by alter_job');
refused('alice', "INSERT INTO cron.job (schedule, command, username) VALUES ($never, 'SELECT 1', 'bob')", $other_role, 'nor by INSERT');
refused('alice', q{UPDATE cron.job SET username = 'bob'}, $other_role, 'nor by UPDATE');
refused('alice', "SELECT cron.alter_job($id{bob}, command => 'SELECT 1')", "XX000: Job $id{bob} does not exist or", "no change to another's job");
refused('alice', "SELECT cron.alter_job($id{bob}, database => 'template1')", "XX000: Job $id{bob} does not exist or", 'nor its command in a hint');
refused('alice', "SELECT cron.unschedule($id{bob})", '42501', 'no removal by id');
refused('alice', q{SELECT cron.unschedule('report (bob)')}, 'XX000: could not find', "nor by its schedule's name");

my $no_login = '42501: role "team" is not permitted to log in';
refused('alice', "SET ROLE team; SELECT cron.schedule($never, 'SELECT 1')", $no_login, 'no owner without LOGIN');
refused(undef, "SELECT cron.alter_job($id{alice}, username => 'team')", $no_login, 'also for a superuser');
refused('alice', "BEGIN READ ONLY; SELECT cron.schedule($never, 'SELECT 1')", '25006', 'no write in a read-only transaction');
refused('alice', "SELECT cron.schedule($never, 'COPY ran TO STDOUT')", '0A000', 'no command that recur refuses');

for my $view (qw(job job_run_details))
{
	refused('alice', qq{
		CREATE OR REPLACE FUNCTION mine() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
		CREATE TRIGGER mine BEFORE DELETE ON cron.$view EXECUTE FUNCTION mine()},
		'42501: only a superuser may create a trigger', "no trigger on cron.$view");
	refused('alice', "BEGIN; LOCK cron.$view", '42501', 'no table lock through it');
	refused('alice', "SELECT FROM cron.$view FOR UPDATE", '(42501|0A000)', 'and no row lock');
}
refused('alice', 'CREATE OR REPLACE TRIGGER write_job INSTEAD OF DELETE ON cron.job FOR EACH ROW EXECUTE FUNCTION mine()',
	'42501: only a superuser', 'ours cannot be replaced');
is(error_as($node, 'alice', 'CREATE TABLE own (); CREATE TRIGGER mine BEFORE DELETE ON own EXECUTE FUNCTION mine()'),
	'', 'triggers elsewhere are free');

is( sql_as($node, 'alice', q{
		CREATE VIEW runs AS SELECT generate_series(1::bigint, 10) AS runid;
		CREATE TRIGGER t INSTEAD OF DELETE ON runs FOR EACH ROW EXECUTE FUNCTION cron.delete_run();
		WITH gone AS (DELETE FROM runs RETURNING 1) SELECT count(*) FROM gone}),
	1, "our trigger on a role's own view deletes only that role's run");
refused('alice', q{
	CREATE VIEW odd AS SELECT 1 AS jobid;
	CREATE TRIGGER t INSTEAD OF DELETE ON odd FOR EACH ROW EXECUTE FUNCTION cron.write_job();
	DELETE FROM odd}, '39P01', 'and refuses a view of another shape');

sql($node, "REVOKE EXECUTE ON FUNCTION recur.$_ FROM PUBLIC") for qw(schedule alter_schedule pause unschedule);
refused('alice', $_->[1], "42501: permission denied for function recur.$_->[0]", "a REVOKE on recur.$_->[0] holds")
  for [ schedule => "SELECT cron.schedule($never, 'SELECT 1')" ],
  [ alter_schedule => q{UPDATE cron.job SET command = 'SELECT 2'} ],
  [ pause => "SELECT cron.alter_job($id{alice}, active => false)" ],
  [ unschedule => 'DELETE FROM cron.job' ];
sql($node, "GRANT EXECUTE ON FUNCTION recur.$_ TO PUBLIC") for qw(schedule alter_schedule pause unschedule);

# What the role owns in recur, but did not make through cron, stays out of reach.
my $native = sql($node, qq{
	GRANT USAGE ON SCHEMA recur TO alice; SET ROLE alice;
	SELECT recur.schedule('native', $never, 'SELECT 1');
	RESET ROLE; REVOKE USAGE ON SCHEMA recur FROM alice});
my $run = sql($node, q{SELECT recur.trigger_now('native')});
outcome($node, $run);
refused('alice', "SELECT cron.unschedule($_)", 'XX000: could not find', "unschedule($_) is not for a native schedule")
  for $native, q{'native'};
sql($node, 'GRANT bob TO alice');
sql_as($node, 'alice', 'DELETE FROM runs; DELETE FROM cron.job_run_details; UPDATE cron.job SET active = false; DELETE FROM cron.job');
is(sql($node, "SELECT name FROM recur.schedules WHERE owner = 'alice'; SELECT id FROM recur.jobs WHERE owner = 'alice'"),
	"native\n$run", 'nor is a DELETE');

sql($node, "SELECT cron.schedule('report (bob)', $never, 'SELECT 1')");
is(sql($node, $of_bob), $before, "after all that, and a superuser's use of his schedule's name, bob's rows are as they were");

done_testing();
