# A job sees its owner's default settings, and nothing that an earlier job left behind.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 1');
sql(
	$node, q{
	CREATE ROLE other;
	CREATE ROLE owner LOGIN SUPERUSER;
	ALTER ROLE owner SET work_mem = '7MB';
	ALTER DATABASE postgres SET lock_timeout = '77s';
	CREATE SEQUENCE counter;
	CREATE FUNCTION has_lastval() RETURNS boolean LANGUAGE plpgsql
		AS $$ BEGIN RETURN lastval() > 0; EXCEPTION WHEN object_not_in_prerequisite_state THEN RETURN false; END $$;
	CREATE VIEW session AS SELECT concat_ws(' ',
		session_user, current_user, current_setting('work_mem'), current_setting('lock_timeout'),
		current_setting('search_path'), current_setting('transaction_isolation'),
		nullif(current_setting('regress.tenant', true), ''), has_lastval(), to_regclass('scratch'),
		(SELECT string_agg(name, ' ') FROM pg_prepared_statements),
		(SELECT string_agg(name, ' ') FROM pg_cursors WHERE name <> ''),
		(SELECT string_agg(mode, ' ') FROM pg_locks WHERE locktype = 'advisory')) AS state;
	CREATE TABLE seen (job bigint, pid int, started timestamptz, state text);
	GRANT ALL ON seen, session, counter TO other});
my $look = 'INSERT INTO public.seen SELECT id, pg_backend_pid(), now(), s.state FROM public.session s, recur.current_job()';
my $clean = 'owner owner 7MB 77s "$user", public read committed f';

my @messes = (
	'CREATE TEMP TABLE scratch (n int)',
	'PREPARE leftover AS SELECT 1',
	'DECLARE leftover CURSOR WITH HOLD FOR SELECT 1',
	'SELECT pg_advisory_lock(7)',
	q{SELECT nextval('counter')},
	'SET ROLE other; SET work_mem = 100',
	'SET SESSION AUTHORIZATION other',
	q{SET lock_timeout = 0; SET search_path = ''},
	q{SELECT set_config('regress.tenant', '7', false)},
	'SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY');

# Enqueued together, so that one executor runs them back to back.
my %endings = ('succeeds' => '', 'fails' => '; COMMIT; SELECT 1/0');
my @cases = map { my $mess = $_; map { [ $mess, $_ ] } sort keys %endings } @messes;
my @ids = split /\n/, sql(
	$node, join '',
	'SET ROLE owner; BEGIN;',
	(map { "SELECT recur.enqueue(\$\$$_\$\$, max_attempts => 1);" } map { ("$_->[0]$endings{$_->[1]}", $look) } @cases),
	'COMMIT');
outcome($node, $ids[-1]);

for my $case (@cases)
{
	my ($mess, $ending) = @$case;
	my ($messy, $next) = splice @ids, 0, 2;
	is( sql(
			$node, qq{
			SELECT coalesce(last_error, state), (SELECT state FROM seen WHERE job = $next) FROM recur.jobs WHERE id = $messy}),
		($ending eq 'fails' ? 'division by zero' : 'succeeded') . "|$clean",
		"the session is clean after a job that $ending: $mess");
}
is(sql($node, 'SELECT count(DISTINCT pid) FROM seen'), 1, 'one executor ran them all');
is(sql($node, 'SELECT bool_and(started BETWEEN started_at AND finished_at) FROM seen JOIN recur.jobs ON id = job'),
	't', "now() is each job's own");

is(run_once($node, 'SELECT pg_advisory_lock(7)'), 'succeeded', 'a last job takes a lock');
wait_until($node, 'SELECT pg_try_advisory_lock(7)', 'an idle executor does not keep it', timeout => 8);

done_testing();
