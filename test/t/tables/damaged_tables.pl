# A change that the guard refuses can get in on a server that has not loaded the library. It never
# crashes the server, it is named, and after its remedy the schedules go on without a restart.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

# For each: the change, what is said about it, and whether jobs run all the same.
my %damage = (
	wrong_index => [
		q{DROP INDEX recur.jobs_startable;
		CREATE INDEX jobs_startable ON recur.jobs (command, priority, run_at, id)
			WHERE state = 'pending' AND NOT held AND queue IS NULL},
		qr/^Index jobs_startable of recur.jobs is missing or changed/
	],
	swapped_indexes => [
		q{ALTER INDEX recur.schedules_due RENAME TO other;
		ALTER INDEX recur.schedules_name_key RENAME TO schedules_due;
		ALTER INDEX recur.other RENAME TO schedules_name_key},
		qr/Index schedules_due .*\nIndex schedules_name_key /
	],
	lost_key => [ 'ALTER TABLE recur.jobs DROP CONSTRAINT jobs_pkey', qr/^Index jobs_pkey / ],
	whole_row => [
		q{CREATE FUNCTION size_of(recur.jobs) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN length($1::text); END';
		ALTER TABLE recur.jobs ADD CONSTRAINT sized CHECK (size_of(jobs) > 0);
		CREATE INDEX ON recur.jobs (size_of(jobs)) WHERE size_of(jobs) > 0},
		qr/^Constraint sized of recur.jobs/, 'runs'
	],
	added_columns => [
		q{ALTER TABLE recur.jobs ADD gone integer, ADD note text DEFAULT 'x', ADD twice bigint GENERATED ALWAYS AS (id * 2) STORED;
		ALTER TABLE recur.jobs DROP gone},
		qr/^Column note of recur.jobs/, 'runs'
	],
	required_column => [ q{ALTER TABLE recur.jobs ADD note text NOT NULL DEFAULT 'x'}, qr/^Column note of recur.jobs/ ],
	trigger_and_key => [
		q{CREATE TRIGGER audit BEFORE UPDATE ON recur.jobs FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
		CREATE TABLE notes (job bigint REFERENCES recur.jobs)},
		qr/^Foreign key notes_job_fkey .*\nTrigger audit /, 'runs'
	]);
my @databases = sort keys %damage;

my $node = start_node('main', preload => 0, extension => 0, conf => 'max_worker_processes = 24');
sql($node, 'CREATE EXTENSION pg_recur', db => 'template1');
for my $db (@databases)
{
	sql($node, "CREATE DATABASE $db");
	sql($node, q{SELECT recur.schedule('beat', '* * * * * *', 'SELECT 1'), recur.enqueue('SELECT 1')}, db => $db);
	sql($node, $damage{$db}[0], db => $db);
}
$node->append_conf('postgresql.conf', q{shared_preload_libraries = 'pg_recur'});
$node->restart;

sub fires_ok
{
	my ($db, $name) = @_;
	my $now = sql($node, 'SELECT now()');
	return wait_until($node,
		"SELECT count(*) > 0 FROM recur.jobs WHERE schedule_name = 'beat' AND state = 'succeeded' AND finished_at > '$now'",
		"$db: $name", db => $db);
}

for my $db (@databases)
{
	my (undef, $report, $runs) = @{ $damage{$db} };
	like(sql($node, 'SELECT problem FROM recur.table_problems()', db => $db), $report, "$db: it is named");
	is(sql($node, q{SELECT ok, detail ~ 'recur\.' FROM recur.health() WHERE name = 'tables'}, db => $db),
		'f|t', "$db: in health() too");

	# Several transactions of one session, which reuse what the first has cached.
	my (undef, undef, $errors) = $node->psql(
		$db,
		q{SELECT recur.enqueue('SELECT 1'); SELECT recur.cancel(recur.enqueue('SELECT 2')); SELECT recur.trigger_now('beat'); SELECT recur.tick();} x 3,
		on_error_stop => 0);
	unlike($errors, qr/connection/, "$db: a session survives its calls");
	next unless $runs;
	is($errors, '', "$db: which succeed");
	fires_ok($db, 'the schedule fires');
}
for my $db (@databases)
{
	sql($node, 'SELECT remedy FROM recur.table_problems() \gexec', db => $db);
	is(sql($node, 'SELECT problem FROM recur.table_problems()', db => $db), '', "$db: the remedy cures it");
}
fires_ok($_, 'the schedule fires afterwards') for @databases;
unlike(slurp_file($node->logfile), qr/terminated by signal/, 'the server has never crashed');

$node->stop;
done_testing();
