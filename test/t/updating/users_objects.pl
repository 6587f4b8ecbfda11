# From each release, the update gives what a fresh install does, and nothing of a user's stops it.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use RecurUpdate;
use Test::More;

my $node = start_node('main', extension => 0);
sql($node, q{
	CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN; CREATE ROLE installer LOGIN SUPERUSER;
	SET ROLE installer;
	CREATE EXTENSION pg_recur_cron CASCADE});

for my $version (@RELEASES)
{
	my $tag = $version =~ tr/./_/r;

	# Nothing that the database's owner may set changes the result.
	sql($node, qq{
		CREATE DATABASE plain_$tag;
		ALTER DATABASE plain_$tag SET recur.enabled = off;
		\\connect plain_$tag
		SET ROLE installer;
		CREATE EXTENSION pg_recur VERSION '$version';
		SELECT \$\$CREATE EXTENSION pg_recur_cron VERSION '$version'\$\$ WHERE '$version' <> '0.1.0' \\gexec
		ALTER DATABASE plain_$tag SET standard_conforming_strings = off;
		ALTER DATABASE plain_$tag SET default_transaction_read_only = on;
		ALTER DATABASE plain_$tag SET default_transaction_isolation = serializable});
	switch_workers($node, "plain_$tag", 'on');
	wait_for_update($node, "plain_$tag");
	wait_for_log($node, qr/LOG: +pg_recur in database "plain_$tag" was updated from \Q$version to $CURRENT\E/);
	sql($node, "ALTER DATABASE plain_$tag RESET ALL");
	sql_as($node, 'installer', 'CREATE EXTENSION IF NOT EXISTS pg_recur_cron', db => "plain_$tag");
	is_like_fresh_install($node, "plain_$tag", 'postgres', $version);

	my $db = "built_on_$tag";
	create_outdated($node, $db, $version);
	add_users_objects($node, $db);
	add_grants($node, $db);
	sql($node, q{
		CREATE FUNCTION own.all_jobs() RETURNS SETOF recur.jobs BEGIN ATOMIC SELECT * FROM recur.jobs; END;
		CREATE FUNCTION own.through_view() RETURNS SETOF recur.jobs LANGUAGE sql AS 'SELECT * FROM own.my_jobs';
		CREATE TABLE copies (LIKE recur.jobs);
		CREATE FUNCTION own.copy_jobs() RETURNS void LANGUAGE sql AS 'INSERT INTO copies SELECT * FROM recur.jobs';
		CREATE FUNCTION own.sound() RETURNS SETOF recur.jobs LANGUAGE sql AS 'SELECT * FROM recur.jobs';
		CREATE FUNCTION own.sound_ids() RETURNS SETOF bigint BEGIN ATOMIC SELECT id FROM recur.jobs; END;
		CREATE PUBLICATION failures FOR TABLE recur.jobs WHERE (state = 'failed'), recur.schedules (name);
		CREATE INDEX IF NOT EXISTS jobs_by_schedule ON recur.jobs (schedule_name);
		CREATE INDEX IF NOT EXISTS limits_pkey ON recur.jobs (result);
		CREATE INDEX jobs_open_failures ON recur.jobs (last_error)},
		db => $db);
	my $position = log_position($node);
	switch_workers($node, $db, 'on');
	wait_for_update($node, $db, "$version: the update is made beside a user's objects");
	my $log = wait_for_log($node, qr/"$db" was updated/, $position);
	is( join(' ', $log =~ /WARNING: +function (\S+) cannot run after the update/g),
		'own.all_jobs() own.through_view() own.copy_jobs()',
		"$version: it warns of the functions that cannot run, and of no other");
	is( join(' ', sort $log =~ /WARNING: +index "recur\.(\w+)" was renamed to "\g1_yours"/g),
		$version eq '0.1.0' ? 'jobs_by_schedule jobs_open_failures limits_pkey' : 'jobs_open_failures',
		"$version: and of the indexes that it has renamed");
	is(sql($node, 'SELECT problem FROM recur.table_problems()', db => $db), '', "$version: the tables are sound");
	users_objects_ok($node, $db, $version);
	grants_ok($node, $db, $version);
	like(error_as($node, undef, 'DROP EXTENSION pg_recur', db => $db),
		qr/column job of table own.archive depends on type recur.jobs/, "$version: a column still depends on its type");

	my $leftovers = q{
		SELECT string_agg(proname, ' ' ORDER BY proname), bool_or(EXISTS (SELECT FROM pg_depend WHERE objid = p.oid AND deptype = 'e'))
		FROM pg_proc p WHERE pronamespace = 'recur'::regnamespace AND proname ~ '_\d+_\d+$'};
	is( sql($node, $leftovers, db => $db),
		$version eq '0.1.0' ? 'complete_0_1 enqueue_0_1 fail_0_1 schedule_0_1|f' : 'alter_schedule_0_2 schedule_0_2|f',
		"$version: the old signatures that are in use stay, outside the extension");

	restore_ok($node, dump_to($node, $db), "restored_$tag");
	users_objects_ok($node, "restored_$tag", "$version, restored");
	grants_ok($node, "restored_$tag", "$version, restored");
}

# The update looks at users' functions while it has every table locked, so they get no say in it.
create_outdated($node, 'wayward', '0.2.0');
sql($node, 'GRANT USAGE ON SCHEMA recur TO alice; GRANT CREATE ON SCHEMA public TO alice', db => 'wayward');
sql_as($node, 'alice', q{
	CREATE VIEW my_jobs AS TABLE recur.jobs;
	CREATE FUNCTION strict_one() RETURNS SETOF recur.jobs LANGUAGE sql SET exit_on_error = on AS 'TABLE my_jobs';
	CREATE SEQUENCE checks;
	CREATE DOMAIN counted AS integer CHECK (nextval('checks') > 0);
	CREATE FUNCTION with_literal() RETURNS bigint LANGUAGE sql
		AS $$ SELECT count(*) FROM recur.jobs WHERE priority = ANY ('{1}'::counted[]) $$;
	CREATE FUNCTION by_path() RETURNS SETOF recur.jobs LANGUAGE sql SET search_path = recur, public
		AS 'SELECT m.* FROM my_jobs m, schedules';
	SELECT setval('checks', 100)},
	db => 'wayward');
is( join(' ', error_as($node, undef, 'ALTER EXTENSION pg_recur UPDATE', db => 'wayward') =~ /WARNING: +function (\S+) cannot run/g),
	'public.strict_one() public.by_path()',
	"a function's own settings count only for what its names mean");
is(sql($node, "$VERSIONS; SELECT last_value FROM checks", db => 'wayward'), "$CURRENT\n100", "and none of a user's code runs");

# Each internal view and function is someone's, whatever this version has done to it.
for my $version (@RELEASES)
{
	my $db = 'nosy_' . $version =~ tr/./_/r;
	create_outdated($node, $db, $version);
	sql($node, q{
		SELECT format('CREATE VIEW %I AS TABLE %s', relname, oid::regclass)
		FROM pg_class WHERE relnamespace = 'recur'::regnamespace AND relkind = 'v' \gexec
		SELECT format('CREATE VIEW %I AS SELECT FROM recur.%I(%s)', 'calls_' || proname, proname,
		              (SELECT string_agg('NULL::' || type::regtype, ', ') FROM unnest(proargtypes) type))
		FROM pg_proc WHERE pronamespace = 'recur'::regnamespace AND prorettype <> 'trigger'::regtype AND proname !~ '^role_' \gexec},
		db => $db);
	my $warnings = error_as($node, undef, 'ALTER EXTENSION pg_recur UPDATE', db => $db);
	is(sql($node, $VERSIONS, db => $db), $CURRENT, "$version: views on internal objects do not stop an update by hand") or diag $warnings;
	note $warnings;
	restore_ok($node, dump_to($node, $db), "restored_$db");
}

$node->stop;
done_testing();
