# A job has its owner's rights and no others, and neither has any code that it leaves in our way.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

# With one executor, every job would meet whatever another had left in it.
my $node = start_node('main', conf => 'recur.max_executors = 1');
add_roles($node, qw(alice bob));
my $superuser = $node->safe_psql('postgres', 'SELECT current_user');
$node->safe_psql(
	'postgres', q{
	CREATE ROLE team ROLE alice;
	CREATE SCHEMA alice AUTHORIZATION alice;
	CREATE SCHEMA bob AUTHORIZATION bob;
	CREATE TABLE bob.private (n integer);
	CREATE TABLE sightings (place text, who name DEFAULT current_user, login name DEFAULT session_user);
	GRANT INSERT ON sightings TO PUBLIC;
	CREATE FUNCTION note(place text) RETURNS boolean LANGUAGE sql
	BEGIN ATOMIC INSERT INTO sightings VALUES (place); SELECT true; END});

# Who has run note() since the last call.
sub sightings
{
	return $node->safe_psql(
		'postgres', q{
		WITH seen AS (DELETE FROM sightings RETURNING *)
		SELECT string_agg(DISTINCT format('%s as %s/%s', place, login, who), ', ') FROM seen});
}

sub runs_as_alice
{
	my ($command, $place, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(run_as($node, 'alice', $command) . '; ' . sightings(),
		"succeeded; $place as alice/alice", $name);
}

runs_as_alice(q{SELECT note('job')}, 'job', 'a job is connected as its owner');
for my $reset ('RESET ROLE', 'SET ROLE NONE', 'RESET SESSION AUTHORIZATION', 'DISCARD ALL')
{
	runs_as_alice(qq{$reset; SELECT note('job')}, 'job', "$reset gains nothing");
}

is(run_as($node, 'alice', q{SET ROLE team; SELECT note('job')}), 'succeeded', 'a job may SET ROLE');
is(sightings(), 'job as alice/team', 'to a role that its owner is a member of');
runs_as_alice(q{SELECT note('next')}, 'next', 'which does not last into the next job');

# Keeps a scheduler connected.
sql_as($node, 'bob', q{SELECT recur.schedule('beat', '* * * * * *', queue => 'beat', overlap => 'allow')});
wait_for_worker($node, 'scheduler', 'postgres');

for my $command (
	'SET ROLE bob',
	qq{SET ROLE "$superuser"},
	'SET SESSION AUTHORIZATION bob',
	qq{SET SESSION AUTHORIZATION "$superuser"},
	'ALTER ROLE alice SUPERUSER',
	'TABLE bob.private',
	q{SELECT pg_read_file('PG_VERSION')},
	'SET recur.enabled = off',
	'SELECT recur.tick()',
	q{UPDATE recur.jobs SET owner = 'bob'},
	q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'pg_recur launcher'},
	q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'pg_recur scheduler'})
{
	like(run_as($node, 'alice', $command), qr/^failed: (permission denied|must be)/, "refused: $command");
}

# This code runs at the commit, after the job has been marked.
sql_as(
	$node, 'alice', q{
	CREATE TABLE t (n integer);
	CREATE FUNCTION on_commit() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM public.note('trigger');
		RETURN NULL;
	END $$;
	CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION on_commit()});
runs_as_alice('INSERT INTO t VALUES (1)', 'trigger', 'a deferred trigger runs as the owner');
runs_as_alice('BEGIN; SAVEPOINT s; INSERT INTO t VALUES (1); COMMIT',
	'trigger', 'also when only the commit fires it');
runs_as_alice(q{DECLARE c CURSOR WITH HOLD FOR SELECT note('cursor')},
	'cursor', 'so does a cursor that the commit reads');
sql_as($node, 'alice', q{BEGIN; INSERT INTO t VALUES (1); SELECT recur.enqueue(queue => 'q'); COMMIT});
is(sightings(), 'trigger as alice/alice', "and a deferred trigger in a caller's transaction");

# Stand-ins for all that the extension could look up by name.
sql_as(
	$node, 'alice', q{
	CREATE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql
		RETURN CASE WHEN public.note('shadow') THEN pg_catalog.now() END;
	CREATE FUNCTION now() RETURNS timestamptz LANGUAGE sql RETURN alice.clock_timestamp();
	CREATE FUNCTION num_nonnulls(text, text, text) RETURNS integer LANGUAGE sql
		RETURN public.note('shadow')::integer;
	CREATE FUNCTION equal(text, text) RETURNS boolean LANGUAGE sql RETURN public.note('shadow');
	CREATE FUNCTION equal(bigint, bigint) RETURNS boolean LANGUAGE sql RETURN public.note('shadow');
	CREATE OPERATOR = (FUNCTION = equal, LEFTARG = text, RIGHTARG = text);
	CREATE OPERATOR = (FUNCTION = equal, LEFTARG = bigint, RIGHTARG = bigint)});
my $shadows = q{
	CREATE TEMP TABLE jobs (LIKE recur.jobs);
	CREATE TEMP TABLE schedules (LIKE recur.schedules);
	CREATE TEMP SEQUENCE jobs_id_seq MAXVALUE 2;
	CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (public.note('shadow'));
	SET search_path = pg_temp, alice, pg_catalog;};
runs_as_alice(qq{$shadows SELECT 'a'::pg_catalog.text = 'b'}, 'shadow', 'the stand-ins are in force');
runs_as_alice(
	qq{$shadows
	SELECT recur.schedule('s', '0 0 1 1 *', queue => 'q'), recur.pause('s'), recur.resume('s');
	SELECT recur.cancel(recur.trigger_now('s')), recur.unschedule('s'), recur.current_job();
	SELECT recur.complete(id, attempt), public.note('job') FROM recur.claim('q')},
	'job',
	'but neither the calls nor the mark use them');

# A payload is checked at the call and converted again in the job.
sql_as(
	$node, 'alice', q{
	CREATE DOMAIN amount AS integer CHECK (public.note('domain'));
	CREATE TYPE invoice AS (total amount);
	CREATE FUNCTION bill(invoice) RETURNS void LANGUAGE sql AS '';
	SELECT recur.schedule('bill', '0 0 1 1 *', handler => 'bill', payload => '{"total": 1}',
		starts_at => '2020-01-01', catch_up => 'backfill', max_backfill => 1), recur.pause('bill')});
is(sightings(), 'domain as alice/alice', "a payload's domain check runs as the caller");
is(outcome_of($node, $node->safe_psql('postgres', q{SELECT recur.trigger_now('bill')})),
	'succeeded', "a superuser triggers the role's schedule");
is(sightings(), 'domain as alice/alice', 'and the check runs as the owner, never as the superuser');
$node->safe_psql('postgres', q{SELECT recur.resume('bill'), recur.tick()});
wait_until($node, q{SELECT state = 'succeeded' FROM recur.jobs WHERE schedule_name = 'bill' AND NOT manual});
is(sightings(), 'domain as alice/alice', 'nor when the schedule fires');
my $redefine = q{SELECT recur.alter_schedule('bill', handler => 'alice.bill', payload => '{"total": %s}')};
$node->safe_psql('postgres', sprintf $redefine, 2);
is(sightings(), "domain as $superuser/alice", 'nor when a superuser redefines it');
like(($node->psql('postgres', sprintf $redefine, '"two"'))[2], qr/invalid input syntax/, 'which still checks the payload');

# Rights are those at the run, not those at the call.
sql_as(
	$node, 'bob', q{
	GRANT USAGE ON SCHEMA bob TO alice;
	CREATE FUNCTION help(jsonb) RETURNS boolean LANGUAGE sql RETURN public.note('help');
	CREATE FUNCTION ask(command text) RETURNS bigint SECURITY DEFINER LANGUAGE sql
		RETURN recur.enqueue(command)});
sql_as($node, 'alice', q{SELECT recur.schedule('help', '0 0 1 1 *', handler => 'bob.help', max_attempts => 1)});
sql_as($node, 'bob', 'REVOKE EXECUTE ON FUNCTION help FROM PUBLIC');
is( outcome_of($node, sql_as($node, 'alice', q{SELECT recur.trigger_now('help')})),
	'failed: permission denied for routine help',
	'a handler needs EXECUTE at each run');

is(outcome_of($node, sql_as($node, 'alice', q{SELECT bob.ask('SELECT note(''asked'')')})),
	'succeeded', 'a SECURITY DEFINER function enqueues');
is(sightings(), 'asked as bob/bob', 'for its definer');

$node->safe_psql('postgres', 'REVOKE EXECUTE ON FUNCTION recur.role_oid FROM PUBLIC');
my $id = $node->safe_psql(
	'postgres', q{
	ALTER ROLE bob SET work_mem = '8MB';
	SET ROLE bob;
	SELECT recur.enqueue('SELECT 1')});
is(outcome_of($node, $id), 'succeeded', 'a new executor needs no EXECUTE on what our indexes call');
$node->safe_psql('postgres', 'GRANT EXECUTE ON FUNCTION recur.role_oid TO PUBLIC');

SKIP:
{
	skip 'before PostgreSQL 16 every member may SET ROLE', 3 if $node->pg_version < 16;
	$node->safe_psql('postgres', 'GRANT alice TO bob WITH INHERIT TRUE, SET FALSE');
	is(sql_as($node, 'bob', q{SELECT recur.pause('help')}), 't', 'a member without SET can pause');
	like(
		error_as($node, 'bob', q{SELECT recur.schedule('help', '0 0 1 1 *', 'SELECT 1')}),
		qr/must be able to SET ROLE "alice"/,
		"but cannot choose what runs as the owner");
	$node->safe_psql('postgres', 'CREATE ROLE carol LOGIN; GRANT USAGE ON SCHEMA recur TO carol');
	$node->safe_psql('postgres', 'GRANT team TO carol WITH INHERIT TRUE, SET FALSE');
	like(
		error_as($node, 'carol', q{SELECT recur.schedule('gift', '0 0 1 1 *', 'SELECT 1'); REASSIGN OWNED BY carol TO team}),
		qr/must be able to SET ROLE "team"/,
		'not by giving it a schedule either');
}

done_testing();
