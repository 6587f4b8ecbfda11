# A later attempt goes on with the first statement that has not committed, or the job fails for good.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql(
	$node, q{
	CREATE TABLE t (job bigint DEFAULT (recur.current_job()).id, value text, n serial);
	CREATE TABLE other (n int PRIMARY KEY);
	CREATE ROLE clerk; GRANT ALL ON t, t_n_seq TO clerk; GRANT USAGE ON SCHEMA recur TO clerk;
	CREATE FUNCTION stumble() RETURNS int LANGUAGE sql RETURN 1 / ((recur.current_job()).attempt - 1);
	CREATE FUNCTION put_back() RETURNS void LANGUAGE plpgsql AS $$
	DECLARE old text := current_setting('work_mem');
	BEGIN PERFORM set_config('work_mem', '9MB', false), set_config('work_mem', old, false); END $$;
	CREATE PROCEDURE torn(payload jsonb) LANGUAGE plpgsql AS $$
	BEGIN INSERT INTO t (value) VALUES (1); COMMIT; PERFORM stumble(); END $$});

# In a command, +n stores n, +name the value of a setting, and ! fails the first attempt.
sub command
{
	my ($command) = @_;
	$command =~ s/\+(\d)/INSERT INTO t (value) VALUES ($1)/g;
	$command =~ s/\+([a-z_.]+)/INSERT INTO t (value) VALUES (current_setting('$1'))/g;
	$command =~ s/!!/PERFORM stumble()/g;
	$command =~ s/!/SELECT stumble()/g;
	return $command;
}

sub start
{
	my ($command, @options) = @_;
	return enqueue($node, command($command), q{retry_delay => '0'}, @options);
}

sub story
{
	my ($id) = @_;
	return outcome($node, $id) . ': ' . sql($node, "SELECT string_agg(value, ' ' ORDER BY n) FROM t WHERE job = $id");
}

sub check_all
{
	my @ids = map { start($_->[0]) } @_;
	is(story(shift @ids), $_->[1], $_->[0]) for @_;
	return;
}

my ($again, $for_good) = ('succeeded 22012', 'failed 22012');
check_all(
	[ '+1; VACUUM other; SELECT 1/0', 'failed 22012 22012 22012: 1' ],
	[ '+1; COMMIT; +2; COMMIT; +3; !', "$again: 1 2 3" ],
	[ 'BEGIN; +1; COMMIT; BEGIN; +2; !; COMMIT', "$again: 1 2" ],
	[ '+1; ROLLBACK; +2; COMMIT; !', "$again: 2" ],
	[ '+1; CREATE DATABASE made_once; !', "$again: 1" ],
	[ 'CREATE SEQUENCE once; COMMIT; SELECT nextval($$once$$); COMMIT; !; INSERT INTO t (value) SELECT last_value FROM once', "$again: 1" ],
	[ 'BEGIN READ ONLY; SELECT; COMMIT; +1; !', "$again: 1" ],

	# The session is as the committed part left it.
	[ q{SET work_mem = '5MB'; +1; COMMIT; !; +work_mem}, "$again: 1 5MB" ],
	[ q{+1; SET app.x = 'a'; SET TIME ZONE 'Japan'; COMMIT; !; +app.x; +timezone}, "$again: 1 a Japan" ],
	[ q{SET LOCAL work_mem = '5MB'; +1; COMMIT; !; +work_mem}, "$again: 1 4MB" ],
	[ q{SET LOCAL work_mem = '5MB'; +1; VACUUM other; !; +work_mem}, "$again: 1 4MB" ],
	[ q{SET work_mem = '5MB'; ROLLBACK; +1; COMMIT; !; +work_mem}, "$again: 1 4MB" ],
	[ q{BEGIN; SAVEPOINT s; SET work_mem = '5MB'; ROLLBACK TO s; +1; COMMIT; !; +work_mem}, "$again: 1 4MB" ],
	[ q{SET work_mem = '5MB'; RESET ALL; +1; COMMIT; !; +work_mem}, "$again: 1 4MB" ],
	[ q{SET work_mem = '5MB'; DISCARD ALL; +1; COMMIT; !; +work_mem}, "$again: 1 4MB" ],
	[ 'SET ROLE clerk; +1; COMMIT; !; +role', "$again: 1 clerk" ],
	[ 'BEGIN ISOLATION LEVEL SERIALIZABLE; +1; COMMIT AND CHAIN; !; +transaction_isolation; COMMIT', "$again: 1 serializable" ],
	[ '+1; COMMIT; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; !; +transaction_isolation', "$again: 1 repeatable read" ],

	# Procedures.
	[ 'DO $$ BEGIN +1; COMMIT; +2; !!; END $$', "$for_good: 1" ],
	[ 'DO $$ BEGIN +1; COMMIT; +2; END $$; !', "$for_good: 1" ],
	[ 'DO $$ BEGIN +1; COMMIT; END $$; +2; !', "$again: 1 2" ],
	[ 'DO $$ BEGIN +1; COMMIT; +2; END $$; COMMIT; !', "$again: 1 2" ],
	[ 'DO $$ BEGIN DELETE FROM other; COMMIT; +1; !!; END $$', "$again: 1" ],
	[ '+1; DO $$ BEGIN COMMIT; +2; !!; END $$', "$again: 1 2" ],
	[ 'DO $$ BEGIN +1; ROLLBACK; COMMIT; !!; END $$', "$again: " ],

	# A statement that a later procedure has rolled back does not count as done.
	[ '+1; DO $$ BEGIN ROLLBACK; +2; END $$', 'failed 2D000 2D000 2D000: ' ],
	[ '+1; DO $$ BEGIN ROLLBACK; +2; COMMIT; END $$; +3', 'failed 2D000 2D000 2D000: ' ],
	[ 'DO $$ BEGIN +1; COMMIT; +2; END $$; DO $$ BEGIN ROLLBACK; END $$', 'failed 2D000: 1' ],
	[ '+1; COMMIT; DO $$ BEGIN +2; ROLLBACK; +3; END $$; !', "$again: 1 3" ],
	[ '+1; DO $$ BEGIN COMMIT; +2; ROLLBACK; END $$; !', "$again: 1" ],
	[ 'SELECT; DO $$ BEGIN +1; ROLLBACK; +2; END $$; !', "$again: 2" ],

	# What a new session lacks.
	[ 'CREATE TEMP TABLE other (n int); +1; COMMIT; !', "$for_good: 1" ],
	[ 'CREATE TEMP TABLE s (n int) ON COMMIT DROP; +1; COMMIT; !', "$again: 1" ],
	[ 'CREATE TEMP TABLE s (n int); COMMIT; +1; DROP TABLE s; COMMIT; !', "$again: 1" ],
	[ 'PREPARE p AS SELECT; +1; COMMIT; !', "$for_good: 1" ],
	[ 'PREPARE p AS SELECT; +1; DEALLOCATE p; COMMIT; !', "$again: 1" ],
	[ 'DECLARE c CURSOR WITH HOLD FOR SELECT; +1; COMMIT; !', "$for_good: 1" ],
	[ 'DECLARE c CURSOR FOR SELECT; +1; COMMIT; !', "$again: 1" ],
	[ 'SELECT pg_advisory_lock(5); +1; COMMIT; !', "$for_good: 1" ],
	[ 'SELECT pg_advisory_xact_lock(6); +1; COMMIT; !', "$again: 1" ],
	[ q{SELECT set_config('app.x', 'a', false); +1; COMMIT; !}, "$for_good: 1" ],
	[ q{SET app.x = 'a'; DO $$ BEGIN SET app.x = 'b'; END $$; SET app.y = 1; +1; COMMIT; !}, "$for_good: 1" ],
	[ q{SELECT set_config('app.x', 'a', true), put_back(); +1; COMMIT; !}, "$again: 1" ],
	[ q{SELECT set_config('app.x', 'a', false); COMMIT; !; +app.x}, "$again: a" ],

	[ 'SELECT recur.safe_to_repeat(); +1; COMMIT; !', "$again: 1 1" ],
	[ '+1; COMMIT; SELECT recur.safe_to_repeat(); !', "$again: 1 1" ],
	[ 'DO $$ BEGIN PERFORM recur.safe_to_repeat(); +1; COMMIT; !!; END $$', "$again: 1 1" ],
	[ 'CREATE TEMP TABLE s (n int); +1; COMMIT; SELECT recur.safe_to_repeat(); !', "$again: 1 1" ],

	# A snooze starts from the top, also one that an earlier attempt has committed.
	[ q{+1; COMMIT; SELECT recur.snooze('0') FROM recur.current_job() WHERE attempt = 1}, 'succeeded: 1 1' ],
	[ q{+1; SELECT recur.snooze('0') FROM recur.current_job() WHERE attempt = 1; COMMIT; !; +2}, "$again: 1 2 1 2" ],

	# Steps stay, unless the job starts again and declares them anew.
	[ q{SELECT recur.step('a', 'SELECT'); +1; COMMIT; !}, "$again: 1" ],
	[ q{SELECT recur.step('a', 'SELECT'), recur.safe_to_repeat(); +1; COMMIT; !}, "$again: 1 1" ]);
wait_for_value($node, q{SELECT count(*) FROM recur.jobs WHERE step = 'a' AND state = 'succeeded'}, 2, 'each step runs once');
is(sql($node, q{SELECT count(*) FROM recur.job_positions JOIN recur.jobs ON id = job_id WHERE state = 'succeeded'}),
	0, 'a job that has succeeded has no position');
like(error_as($node, undef, 'SELECT recur.safe_to_repeat()'), qr/only be called inside a job/, 'safe_to_repeat is for jobs');

my $id = enqueue($node, undef, q{handler => 'torn'}, q{retry_delay => '0'});
is(story($id), "$for_good: 1", 'a handler that is a procedure is not called again either');

$id = start('+1; COMMIT; DO $$ BEGIN +2; COMMIT; !!; END $$; +3');
is(story($id), "$for_good: 1 2", 'a job fails in the middle of a procedure');
like(sql($node, "SELECT hint FROM recur.job_errors WHERE job_id = $id"),
	qr/statement 3 .* recur\.retry\($id\).* recur\.safe_to_repeat/, 'its error says why it ends there, and what to do');
sql($node, "SELECT recur.retry($id)");
is(story($id), "$again: 1 2 2 3", 'retry goes on with that statement');

$id = start(q{DO $$ BEGIN PERFORM recur.step('c', '+1'); COMMIT; !!; PERFORM recur.step('d', '+2', after => '{c}'); END $$});
is(outcome($node, $id), $for_good, 'a procedure fails after it has committed a step');
sql($node, "SELECT recur.retry($id)");
is(outcome($node, $id), $again, 'a retry may declare that step again');
wait_for_value($node, "SELECT string_agg(value, ' ' ORDER BY n) FROM t JOIN recur.jobs ON id = job WHERE run_id = $id", '1 2', 'and it runs once');
is(outcome($node, start(q{SELECT recur.step('c', 'SELECT'); COMMIT; DO $$ BEGIN PERFORM recur.step('c', 'SELECT'); END $$})),
	'failed 23505 23505 23505', 'two statements still cannot declare one step');

$id = start(q{SELECT recur.set_output('7'); COMMIT; SELECT recur.set_output('8'); !}, 'max_attempts => 1');
outcome($node, $id);
is(sql($node, "SELECT output FROM recur.jobs WHERE id = $id"), 7, 'output that has committed stays');
sql($node, "DELETE FROM recur.jobs WHERE id = $id");
is(sql($node, "SELECT count(*) FROM recur.job_positions WHERE job_id = $id"), 0, 'a position goes with its job');

$id = start(
	q{INSERT INTO t (value) SELECT concat(output, '/', done, '/', note) FROM recur.current_job(), recur.running WHERE job_id = id;
	SELECT recur.set_output('7'), recur.progress(3, 9, 'so far') FROM recur.current_job() WHERE attempt = 1;
	SELECT recur.snooze('0') FROM recur.current_job() WHERE attempt < 3});
is(story($id), 'succeeded: // 7/3/so far 7/3/so far', 'output and progress survive snoozes');

# A definition.
sql(
	$node, q{
	SELECT recur.schedule('s', '0 0 1 1 *', 'INSERT INTO t (value) VALUES (1); COMMIT; INSERT INTO t (value) VALUES (2); SELECT stumble()',
		max_attempts => 1)});
$id = sql($node, q{SELECT recur.trigger_now('s')});
outcome($node, $id);
sql($node, qq{SELECT recur.alter_schedule('s', command => 'SELECT; SELECT; INSERT INTO t (value) VALUES (9)'); SELECT recur.retry($id)});
is(story($id), "$again: 1 2", 'a new definition does not reach a job that is part-way');

# New work under the same key, and a step that has its turn again, start from the top.
for ([ follow => '1 1 2' ], [ replace => '1 3 4' ])
{
	my ($policy, $expected) = @$_;
	my @key = ("unique_key => '$policy'", "on_duplicate => '$policy'");
	$id = enqueue($node, command(q{SELECT recur.step('b', 'SELECT'); +1; COMMIT; !; +2}), @key, q{retry_delay => '1 hour'});
	wait_until($node, "SELECT last_error IS NOT NULL FROM recur.jobs WHERE id = $id");
	is(start('+3; +4', @key), $id, "$policy joins a job that is part-way");
	sql($node, "UPDATE recur.jobs SET run_at = now() WHERE id = $id AND state = 'pending'");
	is(story($id), "$again: $expected", 'which forgets its position');
	is(sql($node, "SELECT count(*) FROM recur.jobs WHERE run_id = $id"), $policy eq 'follow' ? 1 : 0, 'and its steps');
}
$id = start(
	q{SELECT recur.step('work', '!', max_attempts => 1);
	SELECT recur.step('tidy', '+1; COMMIT; !; +2', after => '{work}', always => true, max_attempts => 1)});
wait_for_value($node, "SELECT run_state FROM recur.jobs WHERE id = $id", 'failed');
sql($node, "SELECT recur.retry(id) FROM recur.jobs WHERE run_id = $id AND step = 'work'");
wait_for_value($node, "SELECT run_state FROM recur.jobs WHERE id = $id", 'succeeded');
is(story(sql($node, "SELECT id FROM recur.jobs WHERE run_id = $id AND step = 'tidy'")),
	"$again: 1 1 2", 'an always step that runs again does all of its work');

# Indexes.
sql($node, 'CREATE TABLE twice AS SELECT 1 AS n FROM generate_series(1, 2)');
my $indexes = q{SELECT string_agg(indexrelid::regclass || ' ' || indisvalid, ', ') FROM pg_index WHERE indrelid = 'twice'::regclass};
$id = start('CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS one ON twice (n)');
is(outcome($node, $id), 'failed 23505 23505 23505', 'no attempt succeeds over the invalid index that the first has left');
is(run_once($node, "CREATE INDEX $_ IF NOT EXISTS one ON twice (n)"), 'failed 55000', "nor does another job: $_") for '', 'CONCURRENTLY';
is(run_once($node, 'DO $$ BEGIN CREATE INDEX IF NOT EXISTS one ON twice (n); END $$'), 'failed 55000', 'nor a DO block');
sql($node, "DELETE FROM twice; SELECT recur.retry($id)");
like(outcome($node, $id), qr/^succeeded/, 'a retry without the duplicates succeeds');
is(sql($node, $indexes), 'one true', 'with a valid index');

sql(
	$node, q{
	DROP INDEX one; INSERT INTO twice VALUES (1);
	CREATE FUNCTION fickle(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
		$$ BEGIN RETURN 1 / (SELECT attempt - 1 FROM recur.current_job()); END $$});
is(story(start($_)) . sql($node, $indexes), "$again: 1twice_fickle_idx true", "one index is left by: $_")
  for '+1; CREATE INDEX CONCURRENTLY ON twice (fickle(n))', '+1; REINDEX TABLE CONCURRENTLY twice';

sql($node, 'CREATE TABLE whole (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF whole FOR VALUES IN (1)');
my $reader = open_session($node);
$reader->query_safe('BEGIN; TABLE whole');
$id = start('ALTER TABLE whole DETACH PARTITION part CONCURRENTLY');
wait_until($node, q{SELECT pg_cancel_backend(pid) FROM recur.running JOIN pg_stat_activity USING (pid) WHERE wait_event = 'virtualxid'});
wait_until($node, "SELECT last_error IS NOT NULL FROM recur.jobs WHERE id = $id");
$reader->quit;
is(outcome($node, $id), 'succeeded 57014', 'a DETACH that was interrupted half-way goes on');
is(sql($node, q{SELECT count(*) FROM pg_inherits WHERE inhparent = 'whole'::regclass}), 0, 'to its end');

done_testing();
