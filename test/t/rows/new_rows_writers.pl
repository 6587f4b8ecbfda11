# A job gets its new rows once nobody can still commit one, through restarts, a promotion and a restore.
use strict;
use warnings FATAL => 'all';

use NewRows;
use PostgreSQL::Test::Utils;
use RecurTest;
use Test::More;

my $node = start_node('main', init => { allows_streaming => 1 }, conf => 'max_prepared_transactions = 2');

sub waits_for
{
	my ($on, $id, $pids, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return wait_for_value($on, "SELECT blocked_by, recur.awaited_writers(id) FROM recur.jobs WHERE id = $id",
		"writers|{$pids}", $name);
}

# Until the scheduler has looked at the writers twice more, and found that the job must go on waiting.
sub after_more_looks
{
	my ($on) = @_;
	my $next_look = q{(SELECT max(due_at) FROM recur.requests WHERE action = 'writers')};
	wait_until($on, "SELECT $next_look > '" . sql($on, 'SELECT now()') . "'::timestamptz + interval '10 ms'") for 1, 2;
	return;
}

make_events($node);
schedule_rows($node, $COPY_ROWS);
is(sql($node, 'SELECT new_rows_of, bookmark FROM recur.schedules'), 'public.events|0', 'the table is stored with its schema');

my $id = run_now($node);
is(outcome($node, $id) . sql($node, "SELECT ': ' || result FROM recur.jobs WHERE id = $id"),
	'succeeded: no new rows', 'with no rows the command does not run');

my ($early, $later, $reader) = map { open_session($node) } 1 .. 3;
my $pid = $early->query_safe('SELECT pg_backend_pid()');
$early->query_safe('BEGIN; SAVEPOINT s; INSERT INTO events DEFAULT VALUES; ROLLBACK TO s; INSERT INTO events DEFAULT VALUES');
add_events($node, 1);
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM events, events_id_seq; UPDATE events SET note = 1');
$id = run_now($node);
waits_for($node, $id, $pid, 'it waits for the writer, and not for one who only reads and updates');
$later->query_safe('BEGIN; INSERT INTO events DEFAULT VALUES');
after_more_looks($node);
is(sql($node, 'SELECT count(*) FROM recur.running'), 0, 'meanwhile it holds no executor');
sql($node, q{SELECT recur.alter_schedule('rows', max_attempts => 1, timeout => '1 hour')});
is(sql($node, q{SELECT count(*) FROM recur.requests WHERE action = 'writers'}), 1, 'one timer serves the whole wait');

my $health = q{SELECT ok, detail FROM recur.health() WHERE name = 'open_writers'};
is(sql($node, $health), 't|', 'a short wait is healthy');
sql(
	$node, qq{
	UPDATE recur.ranges SET noted_at = noted_at - interval '2 minutes';
	UPDATE recur.jobs SET run_at = run_at - interval '2 minutes' WHERE id = $id});
like(sql($node, $health), qr/^f\|Schedule "rows" .* public.events: process $pid \(.*idle in transaction/, 'a long one shows, with the pid');
like(sql($node, 'SELECT verdict, job_id, error FROM recur.status'), qr/^late\|$id\|.* process $pid /, 'also in status');

$early->query_safe('COMMIT');
is(outcome($node, $id), 'succeeded', 'a writer that began later does not hold it up');
is(seen($node), '2 3', 'it has the row that committed late');
$later->query_safe('COMMIT');
outcome($node, run_now($node));
is(seen($node) . ' / ' . bookmark($node), '2 3 4 / 4', 'and the next job has the later writer\'s');

$reader->query_safe('ROLLBACK; BEGIN; LOCK events; INSERT INTO events DEFAULT VALUES');
$id = run_now($node);
is(run_once($node, 'SELECT 1'), 'succeeded', 'a locked table stalls no worker');
$reader->query_safe('COMMIT');
is(outcome($node, $id) . ' ' . seen($node), 'succeeded 2 3 4 5', 'and the job goes on when it is free');
$_->quit for $early, $later, $reader;

sql($node, q{BEGIN; INSERT INTO events DEFAULT VALUES; SELECT recur.trigger_now('rows'); COMMIT});
when_idle($node);
is(bookmark($node), 6, 'a transaction does not wait for itself');

# A prepared transaction has another name after a restart.
sql($node, q{BEGIN; INSERT INTO events DEFAULT VALUES; PREPARE TRANSACTION 'late'});
add_events($node, 1);
$id = run_now($node);
waits_for($node, $id, 0, 'it waits for a prepared transaction');
$node->stop('immediate');
$node->start;
after_more_looks($node);
waits_for($node, $id, 0, 'also after a crash');

my $dump = $node->basedir . '/dump.sql';
$node->command_ok([ 'pg_dump', '--file', $dump, 'postgres' ], 'a dump during the wait');
sql($node, 'CREATE DATABASE restored');
$node->command_ok([ 'psql', '-Xq', '--set', 'ON_ERROR_STOP=1', '--file', $dump, 'restored' ], 'is restored');
is(outcome($node, $id, db => 'restored'), 'succeeded', 'there the job goes on');
sql($node, q{INSERT INTO events DEFAULT VALUES}, db => 'restored');
outcome($node, sql($node, q{SELECT recur.trigger_now('rows')}, db => 'restored'), db => 'restored');
my $MISMATCH = '(SELECT id FROM events EXCEPT ALL TABLE seen) UNION ALL (TABLE seen EXCEPT ALL SELECT id FROM events)';
is(sql($node, $MISMATCH, db => 'restored'), '', 'and each row is seen once');

$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->start;
$node->wait_for_catchup($standby);
$node->stop('immediate');
$standby->promote;
after_more_looks($standby);
waits_for($standby, $id, 0, 'a promoted standby goes on waiting');
sql($standby, q{COMMIT PREPARED 'late'});
is(outcome($standby, $id), 'succeeded', 'until the transaction commits');
add_events($standby, 2);
outcome($standby, run_now($standby));
is(sql($standby, $MISMATCH) . sql($standby, 'SELECT count(*) FROM seen'), 9, 'and each row is seen once');

done_testing();
