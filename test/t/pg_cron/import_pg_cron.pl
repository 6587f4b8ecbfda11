# recur.import_pg_cron() against the real pg_cron: owners, names, places and second runs.
#
# Packages: postgresql-PGVERSION-cron
# Versions: one
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

plan skip_all => 'pg_cron is not installed' unless library_is_installed('pg_cron');

my $node = start_node('main', preload => 'pg_recur,pg_cron', init => { allows_streaming => 1 });

sub error_of { return ($node->psql('postgres', "\\set VERBOSITY verbose\n$_[0]"))[2] }

# Without the extension, cron.job is not read at all.
sql($node, 'CREATE SCHEMA cron; CREATE VIEW cron.job AS SELECT 1 / 0 AS jobid');
like(error_of('SELECT recur.import_pg_cron()'), qr/55000: pg_cron is not installed/, 'no pg_cron');
sql($node, 'DROP SCHEMA cron CASCADE; CREATE EXTENSION pg_cron');
like(error_of('BEGIN READ ONLY; SELECT recur.import_pg_cron(false)'), qr/25006/, 'read-only');

# They are due only on a 29 February, so that neither scheduler starts one by itself.
sql($node, q{
	CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN; CREATE ROLE "O'Neil" LOGIN;
	CREATE ROLE barred LOGIN; CREATE ROLE gone LOGIN;
	GRANT USAGE ON SCHEMA cron, recur TO alice, "O'Neil";
	CREATE DATABASE other;
	CREATE TABLE ran (who text DEFAULT session_user);
	GRANT INSERT ON ran TO PUBLIC;
	SET ROLE alice;
	SELECT recur.schedule('taken', '0 0 29 2 *', 'SELECT 0'), recur.schedule('mine', '0 0 29 2 *', 'SELECT 0');
	RESET ROLE;
	SELECT count(cron.schedule_in_database(name, '0 0 29 2 *', command, db, owner, active))
	FROM (VALUES ('report', 'INSERT INTO ran DEFAULT VALUES', 'postgres', 'alice', true),
	             ('report', 'INSERT INTO ran DEFAULT VALUES', 'postgres', 'bob', true),
	             ('typo', 'selct 1', 'postgres', 'alice', true),
	             ('copy', 'COPY ran TO STDOUT', 'postgres', 'alice', true),
	             ('resting', 'SELECT 1', 'postgres', 'alice', false),
	             ('taken', 'SELECT 1', 'postgres', 'bob', true),
	             ('mine', 'SELECT 1', 'postgres', 'alice', true),
	             ('barred', 'SELECT 1', 'postgres', 'barred', true),
	             ('gone', 'SELECT 1', 'postgres', 'gone', false),
	             ('it''s far', $$SELECT 'a\b'$$, 'other', 'O''Neil', false),
	             ('remote', 'SELECT 1', 'postgres', 'alice', false),
	             ('other port', 'SELECT 1', 'postgres', 'alice', false),
	             ('once', $$SELECT cron.unschedule('once')$$, 'postgres', 'alice', true)
	     ) j (name, command, db, owner, active);
	SET ROLE alice;
	SELECT cron.schedule('0 0 29 2 *', 'SELECT 1');
	RESET ROLE;
	UPDATE cron.job SET nodename = 'db.invalid' WHERE jobname = 'remote';
	UPDATE cron.job SET nodeport = 1 WHERE jobname = 'other port';
	UPDATE cron.job SET username = 'dropped' WHERE jobname = 'gone';
	ALTER ROLE barred NOLOGIN});

my @expected = (
	[ 'imported|report|alice', 'A run missed while the server is down will now fire late\.$' ],
	[ 'imported|report (bob)|bob', 'The name "report" is taken.*needs USAGE' ],
	[ 'cannot import|typo|alice', 'syntax error at or near "selct"' ],
	[ 'cannot import|copy|alice', 'a job cannot COPY' ],
	[ 'imported|resting|alice', 'A run missed' ],
	[ 'imported|taken (bob)|bob', 'The name "taken" is taken' ],
	[ 'cannot import|mine|alice', 'its owner already has a schedule "mine"' ],
	[ 'cannot import|barred|barred', 'role "barred" cannot connect' ],
	[ 'cannot import|gone|dropped', 'role "dropped" does not exist' ],
	[ "imported|it's far|O'Neil", 'A run missed.*It runs in database "other"' ],
	[ 'elsewhere|remote|alice', 'Run run_there in database "postgres" on db.invalid:\d+, and if it returns a row, here: UPDATE cron.job SET active = false WHERE jobid = 11\.' ],
	[ 'elsewhere|other port|alice', 'Run run_there in database "postgres" on localhost:1,' ],
	[ 'imported|once|alice', '.*still refers to pg_cron' ],
	[ 'imported|pg_cron_14|alice', 'A run missed' ]);
my $report = 'SELECT outcome, name, owner, note FROM recur.import_pg_cron';
my $state = 'SELECT xmin, * FROM recur.schedules ORDER BY id; SELECT xmin, * FROM cron.job ORDER BY jobid';

my $before = sql($node, $state);
my $dry = sql($node, "$report()");
is(sql($node, "$report(NULL)"), $dry, 'a NULL dry_run means the default');
is(sql($node, $state), $before, 'a dry run changes nothing');
sql($node, "BEGIN; $report(false); ROLLBACK");
is(sql($node, $state), $before, 'nor does an import that is rolled back');

$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->start;
like($standby->safe_psql('postgres', "$report()"), qr/^elsewhere\|report\|alice/, 'a dry run on a standby');
$standby->stop;

my $real = sql($node, "$report(dry_run => false)");
is($real, $dry =~ s/^would import/imported/gmr, 'the import does what the dry run said');
my @rows = split /\n/, $real;
is(scalar @rows, scalar @expected, 'one row for each job');
like(shift @rows, qr/^\Q$_->[0]\E\|$_->[1]/, $_->[0]) for @expected;

is( sql($node, q{SELECT name, owner, paused, time_zone, max_attempts, command FROM recur.schedules ORDER BY name}),
	join("\n",
		qq{it's far|O'Neil|t|UTC|1|\\connect "other" from "postgres"\nSELECT 'a\\b'},
		'mine|alice|f|UTC|3|SELECT 0',
		"once|alice|f|UTC|1|SELECT cron.unschedule('once')",
		'pg_cron_14|alice|f|UTC|1|SELECT 1',
		'report|alice|f|UTC|1|INSERT INTO ran DEFAULT VALUES',
		'report (bob)|bob|f|UTC|1|INSERT INTO ran DEFAULT VALUES',
		'resting|alice|t|UTC|1|SELECT 1',
		'taken|alice|f|UTC|3|SELECT 0',
		'taken (bob)|bob|f|UTC|1|SELECT 1'),
	'the schedules, with those from before untouched');
is(sql($node, q{SELECT string_agg(jobname, ' ' ORDER BY jobid) FROM cron.job WHERE active}),
	'typo copy mine barred', 'only what was not imported is still active');

sql($node, q{SELECT recur.trigger_now('report'), recur.trigger_now('report (bob)')});
wait_for_value($node, q{SELECT string_agg(who, ' ' ORDER BY who) FROM ran}, 'alice bob', 'jobs run as their owners');
is(sql($node, q{SELECT has_schema_privilege('bob', 'recur', 'USAGE')}), 'f', 'nobody was granted anything');

$before = sql($node, $state);
is( sql($node, 'SELECT outcome, name FROM recur.import_pg_cron(false)'),
	join("\n", map { $_->[0] =~ s/^imported/already imported/r =~ s/\|[^|]*$//r } @expected),
	'a second run finds its schedules');
is(sql($node, $state), $before, 'and changes nothing');

sql($node, q{SELECT recur.pause('report'), cron.alter_job(1, active => true)});
is( sql($node, q{
		SELECT outcome, note LIKE '%is resumed.%' FROM recur.import_pg_cron(false) WHERE jobid = 1;
		SELECT paused, active FROM recur.schedules, cron.job WHERE name = 'report' AND jobid = 1}),
	"imported|t\nf|f",
	'a job that went back to pg_cron moves again');
sql($node, q{SELECT recur.alter_schedule('report', reset => '{payload}')});
is( sql($node, q{
		SELECT outcome FROM recur.import_pg_cron(false) WHERE jobid = 1;
		SELECT payload -> 'pg_cron' ->> 'schedule' FROM recur.schedules WHERE name = 'report'}),
	"already imported\n0 0 29 2 *",
	'a schedule that 0.1.0 imported gets its origin');
sql($node, q{SELECT recur.alter_schedule('report', '0 0 1 1 *', 'SELECT 2')});
is( sql($node, 'SELECT outcome, note FROM recur.import_pg_cron(false) WHERE jobid = 1'),
	'already imported|The schedule of this name has another definition by now.',
	'a schedule that was edited after its import stays imported');

# Database "other" stands in for the other server.
sql($node, q{CREATE EXTENSION pg_recur; GRANT USAGE ON SCHEMA recur TO alice}, db => 'other');
my $run_there = sql($node, 'SELECT run_there FROM recur.import_pg_cron() WHERE jobid = 11');
sql($node, $run_there, db => 'other');
is( sql($node, 'SELECT name, owner, cron, command, paused, max_attempts FROM recur.schedules', db => 'other'),
	'remote|alice|0 0 0 29 2 *|SELECT 1|t|1',
	'the call for another server works there');
sql($node, q{SELECT recur.resume('remote')}, db => 'other');
is(sql($node, "$run_there SELECT paused FROM recur.schedules", db => 'other'), 'f', 'and run again, it returns no row and changes nothing');

like(error_as($node, "O'Neil", q{SELECT recur.import_pg_cron_job(1, 'x', '0 0 29 2 *', '{}')}),
	qr/pg_cron has no job 1/, "the import's helper takes only a job that the caller has in pg_cron");

# An ordinary role, whose name for the job is taken by a schedule that it cannot see.
sql($node, q{DELETE FROM cron.job WHERE jobid = 10; SELECT recur.unschedule('it''s far')});
sql_as($node, "O'Neil", q{SELECT cron.schedule('report', '0 0 29 2 *', 'SELECT 1')});
like(sql_as($node, "O'Neil", "$report(false)"), qr/^cannot import\|[^\n]*EXECUTE on cron.alter_job\.$/,
	'a role that may not deactivate its job is told so');
sql($node, q{GRANT EXECUTE ON FUNCTION cron.alter_job TO "O'Neil"});
like(sql_as($node, "O'Neil", "$report()"), qr/^would import\|report \(O'Neil\)\|[^\n]*$/, 'its dry run');
like(sql_as($node, "O'Neil", "$report(false)"), qr/^imported\|report \(O'Neil\)\|[^\n]*$/, 'its import');
is( sql_as($node, "O'Neil", 'SELECT name, owner, active FROM recur.schedules, cron.job'),
	"report (O'Neil)|O'Neil|f", 'and the result');

sql($node, q{
	DELETE FROM cron.job;
	SELECT cron.schedule_in_database('late', '0 0 29 2 *', 'SELECT 1', 'postgres', 'bob');
	ALTER ROLE "O'Neil" BYPASSRLS});
like(sql_as($node, "O'Neil", "$report(false)"), qr/^cannot import.*belongs to another role/,
	'seeing the job of another role is not enough');

# A schedule of the same name, made while the import runs, stays its maker's.
my $rival = open_session($node);
my $importer = open_session($node);
$rival->query_safe(q{BEGIN; SELECT recur.schedule('late', '0 0 29 2 *', 'SELECT 2')});
$importer->query_until(qr/sent/, "\\echo sent\n$report(false);\n");
wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'});
$rival->query_safe('COMMIT');
like($importer->query_safe(''), qr/^cannot import.*taken during the import/, 'a race for a name');
is(sql($node, q{SELECT owner = current_user, command FROM recur.schedules WHERE name = 'late'}), 't|SELECT 2', 'harms nobody');
$_->quit for $rival, $importer;

sub in_zone
{
	my ($zone, $query) = @_;
	$node->append_conf('postgresql.conf', "cron.timezone = '$zone'");
	$node->restart;
	return sql($node, $query);
}

like(in_zone('UTC+12', "$report(false)"), qr/^cannot import.*not an IANA zone/,
	'a POSIX offset is not taken for the Windows zone of the opposite sign');
is( in_zone(
		'asia/tokyo', q{
		SELECT outcome FROM recur.import_pg_cron(false);
		SELECT time_zone FROM recur.schedules WHERE name = 'late (bob)';
		SELECT outcome FROM recur.import_pg_cron(false)}),
	"imported\nAsia/Tokyo\nalready imported",
	'cron.timezone is kept');

unlike(sql($node, "$report()"), qr/clock change/, 'a zone without clock changes gets no note on them');

sql($node, q{
	DELETE FROM cron.job;
	SET ROLE alice;
	SELECT cron.schedule('at two', '30 2 29 2 *', 'SELECT 1'), cron.schedule('each hour', '30 * 29 2 *', 'SELECT 2'),
	       cron.schedule('0 3 29 2 *', 'SELECT 3');
	RESET ROLE;
	SELECT cron.schedule('as superuser', '0 0 29 2 *', 'SELECT 4')});
$node->append_conf('postgresql.conf', 'cron.enable_superuser_jobs = off');
my $notes = q{SELECT outcome, note LIKE '%clock change%' FROM recur.import_pg_cron};
is( in_zone('Europe/Paris', "$notes()"),
	"would import|t\nwould import|f\nwould import|t\ncannot import|f",
	'a job at a fixed hour gets a note on clock changes');
is( sql($node, "$notes(false); SELECT jobname FROM cron.job WHERE active"),
	"imported|t\nimported|f\nimported|t\ncannot import|f\nas superuser",
	'the import works with cron.enable_superuser_jobs off');

# The next deploy runs the old migration, which still reaches pg_cron.
my $doubles = q{SELECT string_agg(schedule_name, ', ' ORDER BY jobid) FROM recur.pg_cron_doubles()};
is(sql($node, $doubles), '', 'after the import, no job is active in both schedulers');
sql_as($node, 'alice', q{
	SELECT cron.unschedule('at two');
	SELECT cron.schedule('at two', '45 2 29 2 *', 'SELECT 1, 1');
	SELECT cron.schedule('0 3 29 2 *', 'SELECT 3');
	SELECT cron.schedule('0 4 29 2 *', 'SELECT 3'), cron.schedule('mine', '0 0 29 2 *', 'SELECT 5')});
my $both = qr/^at two, pg_cron_\d+$/;
like(sql($node, $doubles), $both, 'a job is found by its name, or by its timing and command');
add_roles($node, qw(watcher stranger));
sql($node, 'GRANT pg_monitor TO watcher');
like(sql_as($node, 'watcher', $doubles), $both, 'also by a monitor that has no rights in pg_cron');
is(sql_as($node, 'stranger', $doubles), '', 'but not by another role');
sql($node, q{SELECT recur.pause('at two')});
like(sql($node, $doubles), qr/^pg_cron_\d+$/, 'a paused schedule does not count');

done_testing();
