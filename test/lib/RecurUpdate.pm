# What the tests of updating share: servers with an earlier release, what users build on one, and
# the comparison with a fresh install.
package RecurUpdate;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

our @EXPORT = qw(@RELEASES $CURRENT $VERSIONS release_bindir restart_on_new_files create_outdated add_old_schedule
  switch_workers wait_for_update add_users_objects users_objects_ok add_grants grants_ok
  is_like_fresh_install dump_to restore_ok);

our @RELEASES = qw(0.1.0 0.2.0);
our $CURRENT = '0.3.0';
our $VERSIONS = q{SELECT string_agg(DISTINCT extversion, ' ') FROM pg_extension WHERE extname ~ '^pg_recur'};

# The server that scripts/test has given a release, in the variable $prefix_0_1_0 or the like.
sub release_bindir
{
	my ($prefix, $version) = @_;
	return $ENV{ "${prefix}_" . $version =~ tr/./_/r }
	  || plan skip_all => "needs $version, which scripts/test builds in a git clone with the whole history";
}

# For a node that was started from release_bindir.
sub restart_on_new_files
{
	my ($node) = @_;
	$node->stop;
	delete $node->{_install_path};
	$node->start;
	return;
}

sub switch_workers
{
	my ($node, $db, $state) = @_;
	sql($node, "ALTER DATABASE $db SET recur.enabled = $state");
	wait_until($node, "SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = '$db' AND backend_type LIKE 'pg_recur %'")
	  if $state eq 'off';
	return;
}

# A new database with a release's SQL objects, and its workers off so that they stay.
sub create_outdated
{
	my ($node, $db, $version) = @_;
	sql($node, "CREATE DATABASE $db");
	switch_workers($node, $db, 'off');
	sql($node, "CREATE EXTENSION pg_recur VERSION '$version'", db => $db);
	return;
}

# As a restore would, since no call works on the old tables.
sub add_old_schedule
{
	my ($node, $db, $name) = @_;
	sql($node, qq{
		INSERT INTO recur.schedules (name, cron, time_zone, owner, command, next_fire_at)
		VALUES ('$name', '* * * * *', 'UTC', user::text::recur.role, 'SELECT 1', now() + interval '1 hour')},
		db => $db);
	return;
}

sub wait_for_update
{
	my ($node, $db, @name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_for_value($node, $VERSIONS, $CURRENT, @name, db => $db);
}

# A view and a BEGIN ATOMIC function on each signature that has changed, and users of the row types.
sub add_users_objects
{
	my ($node, $db) = @_;
	sql($node, q{
		CREATE SCHEMA own;
		CREATE VIEW own.order_view AS SELECT recur.enqueue(queue => 'orders', payload => '1') AS id;
		CREATE FUNCTION own.order_function(size integer) RETURNS bigint
			BEGIN ATOMIC SELECT recur.enqueue(queue => 'orders', payload => to_jsonb(size)); END;
		CREATE VIEW own.schedule_view AS SELECT recur.schedule('viewed', '0 0 1 1 *', queue => 'orders', max_attempts => 7) AS id;
		CREATE FUNCTION own.schedule_function(name text) RETURNS bigint
			BEGIN ATOMIC SELECT recur.schedule(name, '0 0 1 1 *', 'SELECT 1', 'Asia/Tokyo'); END;
		CREATE VIEW own.finish_view AS
			SELECT recur.complete(id, attempt) FROM recur.claim('orders') UNION ALL
			SELECT recur.fail(id, attempt, 'no') FROM recur.claim('orders');
		CREATE FUNCTION own.finish_function(id bigint) RETURNS boolean
			BEGIN ATOMIC SELECT recur.fail(id, 1, 'no') OR recur.complete(id, 1); END;
		CREATE VIEW own.overview AS TABLE recur.status;
		CREATE VIEW own.my_jobs AS TABLE recur.jobs;
		CREATE VIEW own.checks AS SELECT * FROM recur.health();
		CREATE VIEW own.this_job AS SELECT * FROM recur.current_job();
		CREATE TABLE own.archive (job recur.jobs, plans recur.schedules[]);
		INSERT INTO own.archive SELECT jsonb_populate_record(NULL::recur.jobs, '{"id": 7, "command": "SELECT 7"}');
		GRANT USAGE ON SCHEMA own, recur TO PUBLIC;
		GRANT SELECT ON ALL TABLES IN SCHEMA own TO PUBLIC},
		db => $db);
	sql($node, q{
		CREATE FUNCTION own.alter_function(name text) RETURNS text
			BEGIN ATOMIC SELECT recur.alter_schedule(name, max_attempts => 9)::text; END;
		CREATE VIEW own.now_running AS TABLE recur.running;
		CREATE VIEW own.all_runs AS TABLE recur.runs;
		CREATE VIEW own.figures AS TABLE recur.stats},
		db => $db)
	  if sql($node, $VERSIONS, db => $db) ne '0.1.0';
	return;
}

sub users_objects_ok
{
	my ($node, $db, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(
		sql($node, q{
			BEGIN;
			SET LOCAL recur.enabled = on;
			SELECT FROM own.order_view, own.order_function(2) two, own.order_function(3) three, own.schedule_view, own.schedule_function('called');
			TABLE own.finish_view;
			SELECT own.finish_function(id) FROM recur.claim('orders');
			SELECT payload, state, attempt FROM own.my_jobs WHERE queue = 'orders' ORDER BY id;
			SELECT name, time_zone, max_attempts FROM own.overview JOIN recur.schedules USING (name)
			WHERE name IN ('viewed', 'called') ORDER BY name;
			SELECT (job).id, (job).command, (job).day FROM own.archive;
			SELECT (SELECT count(*) > 0 FROM own.checks), (SELECT id IS NULL FROM own.this_job);
			SELECT format('SELECT FROM own.%I LIMIT 0', viewname) FROM pg_views WHERE schemaname = 'own' \gexec
			SELECT $$SELECT FROM own.alter_function('called'); SELECT FROM recur.schedules WHERE name = 'called' AND 1 / (max_attempts / 9) = 1$$
			WHERE to_regproc('own.alter_function') IS NOT NULL \gexec
			ROLLBACK},
			db => $db) =~ s/^[123]\|//gmr =~ s/^\n+|\n+$//gr,
		"t\nt\nt\nsucceeded|1\npending|1\npending|1\ncalled|Asia/Tokyo|3\nviewed|UTC|7\n7|SELECT 7|\nt|t",
		"$name: a user's views, functions and tables work");
}

# For roles alice and bob.
sub add_grants
{
	my ($node, $db) = @_;
	sql($node, q{
		REVOKE EXECUTE ON FUNCTION recur.enqueue, recur.schedule, recur.pause FROM PUBLIC;
		GRANT EXECUTE ON FUNCTION recur.enqueue TO alice;
		GRANT EXECUTE ON FUNCTION recur.schedule TO bob WITH GRANT OPTION;
		REVOKE SELECT ON recur.skips, recur.status FROM PUBLIC;
		GRANT SELECT ON recur.skips, recur.status TO alice},
		db => $db);
	return;
}

sub grants_ok
{
	my ($node, $db, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is( sql($node, q{
			SELECT rolname, string_agg(call, ' ' ORDER BY call),
			       has_table_privilege(oid, 'recur.skips', 'SELECT'), has_table_privilege(oid, 'recur.status', 'SELECT')
			FROM pg_roles, unnest('{enqueue, schedule, pause, cancel}'::text[]) call
			WHERE rolname IN ('alice', 'bob') AND has_function_privilege(oid, ('recur.' || call)::regproc, 'EXECUTE')
			GROUP BY 1, oid ORDER BY 1;
			SELECT has_function_privilege('bob', 'recur.schedule'::regproc, 'EXECUTE WITH GRANT OPTION')},
			db => $db),
		"alice|cancel enqueue|t|t\nbob|cancel schedule|f|f\nt",
		"$name: grants and revokes hold");
	like(error_as($node, 'alice', 'TABLE own.schedule_view', db => $db),
		qr/permission denied for function schedule$/m, "$name: also through an old view");
	return is(error_as($node, 'bob', 'BEGIN; TABLE own.schedule_view; ROLLBACK', db => $db), '', "$name: which a grantee may use");
}

# Everything that belongs to the extensions or their schema, with its definition, comment, owner and privileges.
my $OBJECTS = q{
	SET search_path = pg_catalog;
	WITH extension AS (SELECT tableoid, * FROM pg_extension WHERE extname LIKE 'pg\_recur%'),
	members AS (SELECT classid, objid FROM pg_depend, extension e WHERE (refobjid, deptype) = (e.oid, 'e')),
	relations AS (SELECT objid FROM members WHERE classid = 'pg_class'::regclass),
	schemas AS (SELECT oid FROM pg_namespace WHERE nspname IN ('recur', 'cron')),
	objects (classid, objid, objsubid, definition) AS (
		SELECT classid, objid, 0, NULL::text FROM members
		UNION ALL SELECT tableoid, oid, 0, concat_ws(' ', extversion,
			(SELECT array_agg(c::regclass::text || f ORDER BY c::regclass::text) FROM unnest(extconfig, extcondition) u (c, f)))
			FROM extension
		UNION ALL SELECT tableoid, oid, 0, nspacl::text FROM pg_namespace WHERE oid IN (TABLE schemas)
		UNION ALL SELECT tableoid, oid, 0, concat_ws(' ', CASE prokind WHEN 'a' THEN '' ELSE pg_get_functiondef(oid) END,
				proowner::regrole, proacl)
			FROM pg_proc WHERE pronamespace IN (TABLE schemas)
		UNION ALL SELECT tableoid, oid, 0, concat_ws(' ', relkind, relpersistence, relrowsecurity, relreplident, reloptions,
				relam, relowner::regrole, relacl, pg_get_viewdef(oid), pg_get_indexdef(oid))
			FROM pg_class WHERE relnamespace IN (TABLE schemas)
		UNION ALL SELECT 'pg_class'::regclass, attrelid, attnum, concat_ws(' ', attnum, format_type(atttypid, atttypmod),
				attcollation::regcollation, attnotnull, attstorage, attacl, pg_get_expr(adbin, adrelid))
			FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
			WHERE attrelid IN (TABLE relations) AND attnum > 0
		UNION ALL SELECT tableoid, oid, 0, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid IN (TABLE relations)
		UNION ALL SELECT tableoid, oid, 0, concat(pg_get_triggerdef(oid), tgenabled) FROM pg_trigger WHERE tgrelid IN (TABLE relations)
		UNION ALL SELECT tableoid, oid, 0, concat(polcmd, polroles, pg_get_expr(polqual, polrelid))
			FROM pg_policy WHERE polrelid IN (TABLE relations)
		UNION ALL SELECT 'pg_class'::regclass, seqrelid, 0, (to_jsonb(s) - 'seqrelid')::text
			FROM pg_sequence s WHERE seqrelid IN (TABLE relations))
	SELECT replace(concat_ws(' | ', pg_describe_object(o.classid, o.objid, o.objsubid), definition, description, initprivs), E'\n', ' ')
	FROM objects o
	LEFT JOIN pg_description d ON (d.classoid, d.objoid, d.objsubid) = (o.classid, o.objid, o.objsubid)
	LEFT JOIN pg_init_privs i ON (i.classoid, i.objoid, i.objsubid) = (o.classid, o.objid, o.objsubid)
	ORDER BY 1};

sub is_like_fresh_install
{
	my ($node, $db, $fresh_db, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my ($updated, $fresh) = map { +{ map { $_ => 1 } split /\n/, sql($node, $OBJECTS, db => $_) } } $db, $fresh_db;
	keys %$fresh > 400 or die 'the objects are not listed';
	my @differences = (
		map({ "only after the update: $_" } grep { !$fresh->{$_} } keys %$updated),
		map({ "only in a fresh install: $_" } grep { !$updated->{$_} } keys %$fresh));
	return is(join("\n", sort @differences), '', "$name: the result equals a fresh install");
}

sub dump_to
{
	my ($node, $db) = @_;
	my $file = PostgreSQL::Test::Utils::tempdir . "/$db.dump";
	system_or_bail('pg_dump', '--no-sync', '--format=custom', "--file=$file", $node->connstr($db));
	return $file;
}

# Restores into a new database whose workers are off. With a $version it goes by the manual's steps
# for a dump that names an old signature.
sub restore_ok
{
	my ($node, $dump, $db, $version) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my @options;
	if ($version)
	{
		create_outdated($node, $db, $version);
		my ($list) = run_command([ 'pg_restore', '--list', $dump ]);
		append_to_file("$dump.list", join "\n", grep { !/SCHEMA - recur / } split /\n/, $list);
		@options = ("--use-list=$dump.list");
	}
	else
	{
		sql($node, "CREATE DATABASE $db");
		switch_workers($node, $db, 'off');
	}
	return command_ok([ 'pg_restore', '--exit-on-error', '--dbname=' . $node->connstr($db), @options, $dump ], "$db: the dump restores");
}

1;
