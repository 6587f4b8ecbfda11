# Failed attempts are recorded in job_errors and retried with back-off.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main');
sql(
	$node, q{
	CREATE TABLE t (attempt int);
	CREATE FUNCTION fail_before(lucky int) RETURNS void LANGUAGE plpgsql AS $$
	DECLARE
		attempt int = (recur.current_job()).attempt;
	BEGIN
		INSERT INTO t VALUES (attempt);
		IF attempt < lucky THEN
			RAISE 'attempt % failed', attempt USING ERRCODE = 'RC001', DETAIL = 'the detail', HINT = 'the hint';
		END IF;
	END $$});

my $id = enqueue($node, 'SELECT fail_before(4)', q{max_attempts => 5, retry_delay => '0.2 seconds'});
is(outcome($node, $id), 'succeeded RC001 RC001 RC001', 'a job succeeds on its fourth attempt');
is(sql($node, 'TABLE t'), 4, 'only that attempt has taken effect');
is( sql($node, q{SELECT attempt, message, detail, hint, context ~ 'function fail_before' FROM recur.job_errors ORDER BY 1}),
	join("\n", map { "$_|attempt $_ failed|the detail|the hint|t" } 1 .. 3),
	'each failure is recorded whole');
is( sql(
		$node, q{
		SELECT bool_and(coalesce(next.failed_at, j.started_at) - e.failed_at >= interval '0.2 seconds' * 2 ^ (e.attempt - 1)),
		       bool_and(j.scheduled_for < e.failed_at AND e.failed_at < j.run_at)
		FROM recur.jobs j, recur.job_errors e LEFT JOIN recur.job_errors next ON next.attempt = e.attempt + 1}),
	't|t',
	'the wait doubles, and moves run_at but not scheduled_for');

$id = enqueue($node, 'SELECT fail_before(5)', q{retry_delay => '0'});
is(outcome($node, $id), 'failed RC001 RC001 RC001', 'a job gets three attempts by default');
is(sql($node, "SELECT attempt, last_error, result FROM recur.jobs WHERE id = $id"), '3|attempt 3 failed|', 'and keeps the last error');
sql($node, "SELECT recur.retry($id)");
is(outcome($node, $id), 'failed RC001 RC001 RC001 RC001', 'retry gives it one more');
sql($node, "SELECT recur.retry($id)");
is(outcome($node, $id), 'succeeded RC001 RC001 RC001 RC001', 'and another');

sql($node, 'TRUNCATE t');
$id = enqueue($node, 'INSERT INTO t VALUES (0); COMMIT; SELECT fail_before(2)', q{retry_delay => '0'});
is(outcome($node, $id), 'succeeded RC001', 'a job that commits by itself is retried');
is(sql($node, 'TABLE t ORDER BY 1'), "0\n2", 'from where it had got to');

$id = enqueue($node, 'SELECT 1/0', q{retry_delay => '1 day'});
wait_for_value($node, "SELECT state, attempt, finished_at, last_error FROM recur.jobs WHERE id = $id",
	'pending|1||division by zero', 'a job in back-off is pending, and shows why');
is(run_once($node, 'SELECT 1'), 'succeeded', 'it holds up no other job');

is(run_once($node, q{DO $$ BEGIN RAISE '%', repeat('€', 100000); END $$}), 'failed P0001', 'a huge error is recorded');
is(sql($node, q{SELECT message ~ '^€+$' FROM recur.job_errors WHERE sqlstate = 'P0001'}), 't', 'cut between characters');

sql(
	$node, q{
	SELECT recur.schedule('s', '0 0 1 1 *', 'SELECT 1/0', retry_delay => '1 second', max_attempts => 100,
	                      starts_at => '2200-01-01')});
$id = sql($node, q{SELECT recur.trigger_now('s')});
wait_until($node, "SELECT count(*) > 0 FROM recur.job_errors WHERE job_id = $id");
sql($node, q{SELECT recur.schedule('s', '0 0 1 1 *', 'SELECT 1', starts_at => '2200-01-01')});
like(outcome($node, $id), qr/^succeeded( 22012)+$/, 'mending the schedule mends its retrying job');

done_testing();
