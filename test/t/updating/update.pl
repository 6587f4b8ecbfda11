# A user's way from the real 0.1.0: install the new files, restart, and update later, all under load.
# $RECUR_RELEASE_BINDIR is a server with 0.1.0, which this file alone uses and changes.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename dirname);
use File::Copy qw(copy);
use PostgreSQL::Test::Utils;
use RecurBackup;
use RecurLoad;
use RecurTest;
use Test::More;

my $bindir = $ENV{RECUR_RELEASE_BINDIR}
  or plan skip_all => 'needs 0.1.0, which scripts/test builds in a git clone with the whole history';

my $node = start_node('main', extension => 0, install_path => dirname($bindir));
my $folder = PostgreSQL::Test::Utils::tempdir;
local $ENV{PGPORT} = $node->port;

sub app { return sql($node, $_[0], db => 'app') }

sub dump_app
{
	my ($name) = @_;
	system_or_bail('pg_dump', '--no-sync', '--format=custom', "--file=$folder/$name", 'app');
	return "$folder/$name";
}

sub switch_workers
{
	my ($db, $state) = @_;
	sql($node, "ALTER DATABASE $db SET recur.enabled = $state");
	wait_until($node, "SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = '$db'") if $state eq 'off';
	return;
}

# Restores into a new database whose workers are off, after running $first there.
sub restore_ok
{
	my ($dump, $db, $first, @options) = @_;
	sql($node, "CREATE DATABASE $db");
	switch_workers($db, 'off');
	sql($node, $first, db => $db) if $first;
	return command_ok([ 'pg_restore', '--exit-on-error', "--dbname=$db", @options, $dump ], "$db: the dump restores");
}

sub users_objects_ok
{
	my ($db) = @_;
	is( sql_as(
			$node, 'alice', q{
			BEGIN;
			SELECT id AS viewed FROM work.order_view \gset
			SELECT work.order_function(2) AS called \gset
			SELECT queue, payload FROM recur.jobs WHERE id IN (:viewed, :called) ORDER BY id;
			SELECT name FROM work.overview WHERE name = 'beat';
			SELECT count(*) > 0 FROM work.my_jobs;
			ROLLBACK},
			db => $db),
		"orders|1\norders|2\nbeat\nt",
		"$db: a user's views and BEGIN ATOMIC function work");
	return;
}

sub grants_ok
{
	my ($db) = @_;
	is( sql(
			$node, q{
			SELECT rolname, string_agg(call, ' ' ORDER BY call)
			FROM pg_roles, unnest('{enqueue, schedule, pause, cancel}'::text[]) call
			WHERE rolname IN ('alice', 'bob') AND has_function_privilege(oid, ('recur.' || call)::regproc, 'EXECUTE')
			GROUP BY 1 ORDER BY 1;
			SELECT has_function_privilege('alice', 'recur.enqueue'::regproc, 'EXECUTE WITH GRANT OPTION'),
			       has_table_privilege('bob', 'recur.skips', 'SELECT')},
			db => $db),
		"alice|cancel enqueue\nbob|cancel schedule\nt|f",
		"$db: grants and revokes hold");
	like(error_as($node, 'bob', 'TABLE work.order_view', db => $db),
		qr/permission denied for function enqueue/, "$db: also through an old view");
	return;
}

# The job that a pause holds, those that overlap holds, and the one with a lease.
sub old_jobs_go_on_ok
{
	my ($db) = @_;
	is(sql($node, q{SELECT schedule_name, blocked_by FROM recur.jobs WHERE held AND schedule_name ~ '^held' ORDER BY 1}, db => $db),
		"held by overlap|overlap\nheld by pause|pause", "$db: held jobs say why");
	is( sql(
			$node, q{
			SELECT recur.resume('held by pause');
			SELECT recur.complete(id, attempt) FROM recur.jobs WHERE queue = 'turns' AND state = 'running'},
			db => $db),
		"t\nt", "$db: a leased job completes");
	wait_until($node, q{SELECT count(*) = 0 FROM recur.jobs WHERE queue = 'turns' AND held}, db => $db);
	is(sql($node, q{SELECT schedule_name FROM recur.claim('turns', 10) ORDER BY 1}, db => $db),
		"held by overlap\nheld by pause", "$db: held jobs go on");
	return;
}

# Every kind of row, and what users build on the extension.
fill_database($node, 'app');
is(app(q{SELECT extversion FROM pg_extension WHERE extname = 'pg_recur'}), '0.1.0', 'the start is 0.1.0');
app(q{
	SELECT recur.schedule('held by overlap', '0 0 1 1 *', queue => 'turns', catch_up => 'backfill', max_backfill => 2,
		starts_at => '2020-01-01');
	SELECT recur.schedule('held by pause', '0 0 1 1 *', queue => 'turns', catch_up => 'coalesce', starts_at => '2020-01-01');
	SELECT recur.schedule('stale', '0 0 1 1 *', 'SELECT 1', catch_up => 'coalesce', starts_at => '2020-01-01',
		expires_after => '1 second');
	SELECT recur.tick();
	SELECT recur.pause('held by pause'), recur.tick();
	SELECT FROM recur.claim('turns', lease => '1 day');

	CREATE VIEW work.order_view AS SELECT recur.enqueue(queue => 'orders', payload => '1') AS id;
	CREATE FUNCTION work.order_function(size integer) RETURNS bigint
		BEGIN ATOMIC SELECT recur.enqueue(queue => 'orders', payload => to_jsonb(size)); END;
	CREATE VIEW work.overview AS TABLE recur.status;
	CREATE VIEW work.my_jobs AS TABLE recur.jobs;
	CREATE VIEW work.checks AS SELECT * FROM recur.health();
	CREATE VIEW work.this_job AS SELECT * FROM recur.current_job();
	CREATE VIEW work.next_mail AS SELECT id, recur.complete(id, attempt), recur.fail(id, attempt, 'x') FROM recur.claim('mail');
	GRANT SELECT ON ALL TABLES IN SCHEMA work TO PUBLIC});
is(app(q{SELECT string_agg(DISTINCT state, ' ' ORDER BY state), bool_or(held), EXISTS (TABLE recur.skips) FROM recur.jobs}),
	'cancelled expired failed pending running succeeded|t|t', 'with jobs in every state');

my $old_rows_query = contents_query($node, 'app');
my $old_rows = app($old_rows_query);
my $old_dump = dump_app('old');
app(q{
	REVOKE EXECUTE ON FUNCTION recur.enqueue, recur.schedule, recur.pause FROM PUBLIC;
	GRANT EXECUTE ON FUNCTION recur.enqueue TO alice WITH GRANT OPTION;
	GRANT EXECUTE ON FUNCTION recur.schedule TO bob;
	REVOKE SELECT ON recur.skips FROM PUBLIC;
	GRANT SELECT ON recur.skips TO alice});
my $old_dump_with_grants = dump_app('old_with_grants');
sql($node, 'CREATE DATABASE untouched');
sql($node, 'CREATE EXTENSION pg_recur', db => 'untouched');

# The new files arrive as a package's do, and the server keeps the library that it has loaded.
create_load($node, 'app');
switch_workers('app', 'on');
my $load = start_load($node, 'app');
for my $place ([ '--pkglibdir', '' ], [ '--sharedir', '/extension' ])
{
	my ($from, $to) = map { (run_command([ $_, $place->[0] ]))[0] . $place->[1] } 'pg_config', "$bindir/pg_config";
	for my $file (glob "$from/pg_recur*")
	{
		copy($file, "$to/arriving") && rename("$to/arriving", "$to/" . basename($file)) or die "cannot install $file: $!";
	}
}
like(error_as($node, undef, 'ALTER EXTENSION pg_recur UPDATE', db => 'app'),
	qr/ERROR: .*0\.1\.0.*\nHINT:  Restart the server/, 'before the restart, the update is refused with that advice');
$load->wait_for_progress;
$load->finish_ok('on the old library');

$node->restart;
$load = start_load($node, 'app');
users_objects_ok('app');
my $storage = q{SELECT pg_relation_filenode('recur.jobs')};
my $storage_before = app($storage);
is(error_as($node, undef, 'ALTER EXTENSION pg_recur UPDATE', db => 'app'), '', 'the update runs under load');
$load->wait_for_progress;
$load->finish_ok('across the restart and the update');
is(app($storage), $storage_before, 'recur.jobs is not rewritten');
is(app(q{SELECT count(*) FROM recur.job_errors WHERE sqlstate !~ '^(22012|57P)'}), 0, 'no job has failed for it');

# goes_on_ok accounts for every job that has succeeded, so the load's must go.
app(q{SELECT recur.unschedule(name) FROM recur.schedules WHERE name LIKE 'load %'});
my $of_load = q{(id IN (TABLE load.ordered) OR schedule_name LIKE 'load %')};
wait_until($node, "SELECT bool_and(finished_at IS NOT NULL) FROM recur.jobs WHERE $of_load", db => 'app');
app("DELETE FROM recur.jobs WHERE $of_load");
goes_on_ok($node, 'app', 'updated');
users_objects_ok('app');
grants_ok('app');

switch_workers('app', 'off');
my $new_rows = contents($node, 'app');
my $new_dump = dump_app('new');
switch_workers('app', 'on');
old_jobs_go_on_ok('app');

# Everything that belongs to the extension, with its definition, comment and privileges.
my $objects = q{
	SET search_path = pg_catalog;
	WITH extension AS (SELECT tableoid, * FROM pg_extension WHERE extname = 'pg_recur'),
	members AS (SELECT classid, objid FROM pg_depend, extension e WHERE (refobjid, deptype) = (e.oid, 'e')),
	relations AS (SELECT objid FROM members WHERE classid = 'pg_class'::regclass),
	objects (classid, objid, objsubid, definition) AS (
		SELECT classid, objid, 0, NULL::text FROM members
		UNION ALL SELECT tableoid, oid, 0, concat_ws(' ', extversion,
			(SELECT array_agg(c::regclass::text || f ORDER BY c::regclass::text) FROM unnest(extconfig, extcondition) u (c, f)))
			FROM extension
		UNION ALL SELECT tableoid, oid, 0, nspacl::text FROM pg_namespace WHERE nspname = 'recur'
		UNION ALL SELECT tableoid, oid, 0, concat_ws(' ', CASE prokind WHEN 'a' THEN '' ELSE pg_get_functiondef(oid) END, proacl)
			FROM pg_proc WHERE pronamespace = 'recur'::regnamespace
		UNION ALL SELECT tableoid, oid, 0, concat_ws(' ', relkind, relpersistence, relrowsecurity, relreplident, reloptions, relacl,
				pg_get_viewdef(oid), pg_get_indexdef(oid))
			FROM pg_class WHERE relnamespace = 'recur'::regnamespace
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
sql($node, 'ALTER EXTENSION pg_recur UPDATE', db => 'untouched');
sql($node, 'CREATE EXTENSION pg_recur');
my ($updated, $fresh) = map { +{ map { $_ => 1 } split /\n/, sql($node, $objects, db => $_) } } qw(untouched postgres);
cmp_ok(scalar keys %$fresh, '>', 400, 'the objects are listed');
is(join("\n", grep { !$fresh->{$_} } sort keys %$updated), '', 'an update has nothing that a fresh install lacks');
is(join("\n", grep { !$updated->{$_} } sort keys %$fresh), '', 'and lacks nothing that it has');

restore_ok($new_dump, 'from_new');
is(contents($node, 'from_new'), $new_rows, 'from_new: with every row');
users_objects_ok('from_new');
grants_ok('from_new');

restore_ok($old_dump, 'from_old');
is(sql($node, $old_rows_query, db => 'from_old'), $old_rows, 'from_old: with every row');
users_objects_ok('from_old');

# The steps of docs/updating.md, for a dump that names an old signature.
my ($list) = run_command([ 'pg_restore', '--list', $old_dump_with_grants ]);
append_to_file("$folder/list", join "\n", grep { !/SCHEMA - recur / } split /\n/, $list);
restore_ok($old_dump_with_grants, 'in_steps', q{CREATE EXTENSION pg_recur VERSION '0.1.0'}, "--use-list=$folder/list");
sql($node, 'ALTER EXTENSION pg_recur UPDATE', db => 'in_steps');
is(sql($node, $old_rows_query, db => 'in_steps'), $old_rows, 'in_steps: with every row');
grants_ok('in_steps');

for my $db (qw(from_new from_old in_steps))
{
	switch_workers($db, 'on');
	goes_on_ok($node, $db, $db);
	old_jobs_go_on_ok($db);
}

$node->stop;
done_testing();
