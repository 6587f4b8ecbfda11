# A database with every kind of row, for the tests of dump, restore and upgrade.
package RecurBackup;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

our @EXPORT = qw(fill_database contents_query contents goes_on_ok let_time_pass nodes_for_upgrade pg_upgrade_ok);

# What only this version can hold: a roll-up that has failed between two commits, and a schedule
# that a deploy has removed.
my $YEARLY = q{SELECT recur.schedule('yearly', '0 0 1 1 *', 'SELECT 1', catch_up => 'backfill', starts_at => now() - interval '2 years')};

sub add_unfinished_work
{
	my ($node, $db) = @_;
	sql($node, q{
		GRANT CREATE ON SCHEMA work TO alice;
		SET ROLE alice;
		SET search_path = work;
		CREATE TABLE events (id bigint GENERATED ALWAYS AS IDENTITY, size integer);
		CREATE TABLE seen (statement text, id bigint);
		INSERT INTO events (size) VALUES (0), (0);
		SELECT recur.schedule('roll-up', '0 0 1 1 *', $$
			INSERT INTO seen SELECT 'a', id FROM recur.new_rows(NULL::events); COMMIT;
			INSERT INTO seen SELECT 'b', id / size FROM recur.new_rows(NULL::events)$$,
			new_rows_of => 'events', max_attempts => 1, catch_up => 'coalesce', starts_at => '2020-01-01');} . $YEARLY,
		db => $db);
	wait_for_value($node, q{SELECT state FROM recur.jobs WHERE schedule_name IN ('roll-up', 'yearly') ORDER BY 1},
		"failed\nsucceeded\nsucceeded", db => $db);
	sql($node, q{SET ROLE alice; SELECT recur.unschedule('yearly'); INSERT INTO work.events (size) VALUES (1)}, db => $db);
	return;
}

sub unfinished_work_goes_on_ok
{
	my ($node, $db, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $id = sql($node, q{SELECT job_id FROM recur.status WHERE name = 'roll-up' AND verdict = 'failing'}, db => $db);
	sql($node, "SET ROLE alice; UPDATE work.events SET size = 1; SELECT recur.retry($id); $YEARLY", db => $db);
	outcome($node, $id, db => $db);
	return is(
		sql($node, q{
			SELECT string_agg(statement || id, ' ' ORDER BY statement, id) FROM work.seen WHERE id <= 2;
			SELECT count(*), min(next_fire_at) > now() FROM recur.jobs JOIN recur.schedules ON name = schedule_name WHERE name = 'yearly'},
			db => $db),
		"a1 a2 b1 b2\n2|t",
		"$name: a job goes on after what it had committed, and a schedule after what its namesake had fired");
}

# Creates roles alice and bob, and a database whose workers are then turned off. Its schedule "beat"
# and two of its jobs are due, and write to a table that pg_dump puts after the extension's.
sub fill_database
{
	my ($node, $db) = @_;
	$node->safe_psql('postgres', "CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN; CREATE DATABASE $db");
	$node->safe_psql(
		$db, q{
		CREATE EXTENSION pg_recur;
		CREATE SCHEMA work;
		CREATE TABLE work.done (job bigint PRIMARY KEY, who name);
		CREATE TYPE work.task AS (size integer);
		CREATE FUNCTION work.run(work.task = NULL) RETURNS void LANGUAGE sql
			AS 'INSERT INTO work.done SELECT id, session_user FROM recur.current_job()';
		GRANT USAGE ON SCHEMA recur, work TO PUBLIC;
		GRANT INSERT ON work.done TO PUBLIC;

		SET ROLE alice;
		SELECT recur.schedule('beat', '* * * * * *', 'SELECT work.run()', catch_up => 'backfill');
		SELECT recur.enqueue('SELECT 1/0', max_attempts => 2, retry_delay => '0');
		SET ROLE bob;
		SELECT recur.schedule(E'new\tyear''s', '0 0 1 1 *', handler => 'work.run', payload => '{"size": 1}',
			time_zone => 'Asia/Tokyo', starts_at => '2020-01-01', timeout => '1 hour');
		SELECT recur.schedule('paused', 'extended @daily', queue => 'mail'), recur.pause('paused')});
	wait_until(
		$node, q{
		SELECT count(DISTINCT owner) FILTER (WHERE state = 'succeeded') = 2 AND bool_or(state = 'failed')
		FROM recur.jobs},
		db => $db);
	add_unfinished_work($node, $db) if sql($node, q{SELECT to_regclass('recur.ranges')}, db => $db);

	$node->safe_psql('postgres', "ALTER DATABASE $db SET recur.enabled = off");
	wait_until($node, "SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = '$db'");
	$node->safe_psql(
		$db, q{
		SET recur.enabled = on;
		SET ROLE alice;
		SELECT recur.enqueue('SELECT work.run()', unique_key => 'due');
		SELECT recur.enqueue('SELECT work.run()', '2999-01-01', unique_key => 'later');
		SET ROLE bob;
		SELECT recur.enqueue(handler => 'work.run', max_attempts => 1, unique_key => 'due');
		SELECT recur.enqueue(queue => 'mail');
		SELECT recur.cancel(id) FROM recur.claim('mail', lease => '1 day')});
	return;
}

# A query for all rows of the extension's tables and where its sequences stand. It names today's
# columns, so it still gives the same after an update has added some.
sub contents_query
{
	my ($node, $db) = @_;
	return sql(
		$node, q{
		SELECT format('SELECT (%s)::text FROM %s ORDER BY 1;',
			CASE relkind WHEN 'S' THEN 'last_value' ELSE string_agg(quote_ident(attname), ', ' ORDER BY attnum) END,
			c.oid::regclass)
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
		WHERE relnamespace = 'recur'::regnamespace AND relkind IN ('r', 'S')
		  AND relname <> 'requests'  -- a restore leaves notes for the scheduler there
		GROUP BY c.oid, relname, relkind ORDER BY relname},
		db => $db) . 'TABLE work.done ORDER BY job';
}

sub contents
{
	my ($node, $db) = @_;
	return sql($node, contents_query($node, $db), db => $db);
}

# Returns once the workers have twice been through all that a due schedule needs, in database postgres.
sub let_time_pass
{
	my ($node) = @_;
	my $id = $node->safe_psql('postgres', q{SELECT recur.schedule('clock', '* * * * * *', 'SELECT 1')});
	wait_until($node, "SELECT count(*) >= 2 FROM recur.jobs WHERE schedule_id = $id AND state = 'succeeded'");
	$node->safe_psql('postgres', q{SELECT recur.unschedule('clock')});
	return;
}

# Checks that a copy of the database carries on where the original stopped.
sub goes_on_ok
{
	my ($node, $db, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $since = $node->safe_psql($db, q{SELECT now() - interval '1 second'});
	wait_until(
		$node, qq{
		SELECT bool_or(schedule_name = 'beat' AND state = 'succeeded' AND scheduled_for > '$since')
		   AND bool_and(finished_at IS NOT NULL) FILTER (WHERE unique_key = 'due')
		FROM recur.jobs},
		db => $db);
	unfinished_work_goes_on_ok($node, $db, $name) if sql($node, q{SELECT to_regclass('work.events')}, db => $db);
	return is(
		$node->safe_psql(
			$db, q{
			SELECT count(*) = count(DISTINCT scheduled_for)
			   AND count(*) = 1 + extract(epoch FROM max(scheduled_for) - min(scheduled_for))
			FROM recur.jobs WHERE schedule_name = 'beat';
			SELECT count(*) FROM (SELECT * FROM recur.jobs WHERE state = 'succeeded' AND concat(command, handler) ~ 'work\.run') j
			FULL JOIN work.done ON job = id WHERE who IS DISTINCT FROM owner;
			SELECT state FROM recur.jobs WHERE owner = 'alice' AND unique_key IS NOT NULL ORDER BY id}),
		"t\n0\nsucceeded\npending",
		"$name: no occurrence is missing or doubled, and each job took effect once, as its owner");
}

sub bindir { return (run_command([ 'pg_config', '--bindir' ]))[0] }

# A running node of the server in $old_bindir (default: this one), and a stopped one to upgrade it to.
sub nodes_for_upgrade
{
	my ($old_bindir, $suffix) = @_;
	$suffix //= '';

	# Both clusters must agree on these, and the defaults differ between versions.
	my $init = { extra => [ '--data-checksums', '--encoding=UTF8', '--no-locale' ] };
	my $old = start_node("old$suffix", init => $init, extension => 0, install_path => dirname($old_bindir // bindir()));
	my $new = new_node("new$suffix", init => $init);
	note 'from ' . $old->pg_version . ' to ' . $new->pg_version;
	return $old, $new;
}

# Upgrades the database from fill_database, and starts the new node with its workers off.
sub pg_upgrade_ok
{
	my ($old, $new, $db) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	# 15.20 notes a version on every table's columns, which a pg_dump from before it cannot carry over.
	sql($old, q{UPDATE pg_attribute SET attoptions = NULL WHERE attoptions[1] LIKE 'pg\_attver=%'}, db => $db)
	  if $old->pg_version != $new->pg_version;

	# The servers that pg_upgrade starts have the workers enabled. Only the test's own do not.
	$old->append_conf('postgresql.conf', 'recur.enabled = off');
	$old->restart;
	sql($old, "ALTER DATABASE $db RESET recur.enabled");
	$old->stop;
	$old->append_conf('postgresql.conf', 'recur.enabled = on');

	chdir PostgreSQL::Test::Utils::tempdir or die "cannot change directory: $!";
	command_ok(
		[
			'pg_upgrade', '--no-sync',
			'--old-bindir' => $old->install_path . '/bin',
			'--new-bindir' => bindir(),
			'--old-datadir' => $old->data_dir,
			'--new-datadir' => $new->data_dir,
			'--old-port' => $old->port,
			'--new-port' => $new->port,
			'--socketdir' => $new->host
		],
		'pg_upgrade succeeds with the library preloaded')
	  or diag map { slurp_file($_) =~ /^(pg_restore: error.*)/ms } glob $new->data_dir . '/pg_upgrade_output.d/*/log/*';
	chdir '/' or die "cannot change directory: $!";

	$new->append_conf('postgresql.conf', 'recur.enabled = off');
	$new->start;
	return;
}

1;
