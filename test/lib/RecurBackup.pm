# A database with every kind of row, for the tests of dump, restore and upgrade.
package RecurBackup;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use RecurTest;
use Test::More;

our @EXPORT = qw(fill_database contents goes_on_ok let_time_pass);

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

	$node->safe_psql('postgres', "ALTER DATABASE $db SET recur.enabled = off");
	wait_until($node, "SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = '$db'");
	$node->safe_psql(
		$db, q{
		SET ROLE alice;
		SELECT recur.enqueue('SELECT work.run()', unique_key => 'due');
		SELECT recur.enqueue('SELECT work.run()', '2999-01-01', unique_key => 'later');
		SET ROLE bob;
		SELECT recur.enqueue(handler => 'work.run', max_attempts => 1, unique_key => 'due');
		SELECT recur.enqueue(queue => 'mail');
		SELECT recur.cancel(id) FROM recur.claim('mail', lease => '1 day')});
	return;
}

# All rows of the extension's tables and where its sequences stand, as text.
sub contents
{
	my ($node, $db) = @_;
	return $node->safe_psql(
		$db, q{
		SELECT t::text FROM recur.schedules t ORDER BY id;
		SELECT t::text FROM recur.jobs t ORDER BY id;
		SELECT t::text FROM recur.job_errors t ORDER BY job_id, attempt;
		SELECT t::text FROM recur.skips t ORDER BY schedule_id, first_at;
		SELECT last_value FROM recur.schedules_id_seq;
		SELECT last_value FROM recur.jobs_id_seq;
		TABLE work.done ORDER BY job});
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
	return is(
		$node->safe_psql(
			$db, q{
			SELECT count(*) = count(DISTINCT scheduled_for)
			   AND count(*) = 1 + extract(epoch FROM max(scheduled_for) - min(scheduled_for))
			FROM recur.jobs WHERE schedule_name = 'beat';
			SELECT count(*) FROM (SELECT * FROM recur.jobs WHERE state = 'succeeded') j
			FULL JOIN work.done ON job = id WHERE who IS DISTINCT FROM owner;
			SELECT state FROM recur.jobs WHERE owner = 'alice' AND unique_key IS NOT NULL ORDER BY id}),
		"t\n0\nsucceeded\npending",
		"$name: no occurrence is missing or doubled, and each job took effect once, as its owner");
}

1;
