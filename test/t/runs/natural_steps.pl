# Steps and keys as people write them without the manual.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurRuns;
use RecurTest;
use Test::More;

my $node = start_node('main');
sql(
	$node, q{
	CREATE TABLE seen (what text);
	CREATE TYPE tenant AS (tenant int, region text);
	CREATE PROCEDURE of_json(payload jsonb) BEGIN ATOMIC INSERT INTO seen VALUES ('json ' || payload::text); END;
	CREATE PROCEDURE of_row(payload tenant) BEGIN ATOMIC INSERT INTO seen VALUES ('row ' || payload::text); END});

sub take_seen { return sql($node, 'WITH gone AS (DELETE FROM seen RETURNING what) SELECT what FROM gone ORDER BY 1') }

sub job { return sql($node, "SELECT $_[1] FROM recur.jobs WHERE id = $_[0]") }

my $id = enqueue(
	$node, q{
	SELECT recur.step('json', handler => 'of_json');
	SELECT recur.step('row', handler => 'of_row');
	SELECT recur.step('own', handler => 'of_json', payload => '1');
	SELECT recur.step('command', 'INSERT INTO seen SELECT ''command '' || (recur.current_job()).payload::text');
	SELECT recur.step('queue', queue => 'out')},
	q{payload => '{"tenant": 7, "token": "x"}'});
work_off($node, 'out');
run_outcome($node, $id);
is( take_seen(),
	qq{command {"token": "x", "tenant": 7}\njson 1\njson {"token": "x", "tenant": 7}\nrow (7,)},
	'a step gets the payload of its declarer, and a composite handler the keys that it has');
is(sql($node, q{SELECT payload FROM recur.jobs WHERE queue = 'out'}), '{}', 'a queue step gets none');

my $over_no_rows = q{SELECT recur.step('each', handler => 'of_json', for_each => %s)};
is(run_once($node, sprintf $over_no_rows, q{(SELECT array_agg('1'::jsonb) WHERE false)}), 'failed 22023', 'for_each refuses NULL');
is(run_once($node, sprintf $over_no_rows, q{ARRAY[NULL::jsonb]}), 'failed 22023', 'and a NULL element');
is(run_outcome($node, enqueue($node, sprintf $over_no_rows, q{ARRAY(SELECT '1'::jsonb WHERE false)})),
	'succeeded: each succeeded', 'an empty array gives no job');
is(take_seen(), '', 'so the handler was never called');
is(run_once($node, q{SELECT recur.step('a', 'SELECT 1', after => array_fill('b'::text, '{1001}'))}),
	'failed 54000', "a step's after has a limit");

# The key covers the whole run.
my @keyed = (q{SELECT recur.step('wait', queue => 'keyed')}, q{unique_key => 'k'});
$id = enqueue($node, @keyed);
outcome($node, $id);
is(enqueue($node, @keyed), $id, 'a run whose steps go on holds its key');
my $follower = enqueue($node, @keyed, q{on_duplicate => 'follow'});
sql($node, 'SELECT recur.tick()');
is(job($follower, 'blocked_by'), 'unique_key', 'a follower waits for those steps');
work_off($node, 'keyed', error => 'broken');
is(outcome($node, $follower), 'succeeded', 'and starts when the run has ended');
like(error_as($node, undef, "SELECT recur.$_($id)"), qr/job $follower holds the unique_key/, "$_ does not set a second run going")
  for qw(retry mark_done);
work_off($node, 'keyed');

for my $policy (qw(follow replace))
{
	my @job = (undef, "queue => '$policy', unique_key => '$policy', max_attempts => 2, retry_delay => '0'");
	$id = enqueue($node, @job);
	sql($node, "SELECT recur.fail(id, attempt, 'once') FROM recur.claim('$policy')");
	is(enqueue($node, @job, "on_duplicate => '$policy'"), $id, "$policy onto a job that has failed once");
	is(job($id, 'max_attempts - attempt, last_error'), '2|', "$policy: the new work has all its attempts, and no error");

	my $snoozing = q{SELECT recur.step('old', 'INSERT INTO seen VALUES (''old'')'), recur.set_output('1'), recur.snooze('1 day')};
	$id = enqueue($node, $snoozing, "unique_key => 'snoozed $policy'");
	wait_until($node, "SELECT state = 'pending' AND attempt = 1 FROM recur.jobs WHERE id = $id");
	enqueue($node, $snoozing, "unique_key => 'snoozed $policy', on_duplicate => '$policy', run_at => now() + '1 day'");
	is(steps_of($node, $id) . job($id, 'output'), '', "$policy onto a snoozed job drops its steps and its output");
}

# Resuming.
$id = enqueue(
	$node, q{
	SELECT recur.step('load', queue => 'load');
	SELECT recur.step('clean up', 'SELECT 1', after => '{load}', always => true);
	SELECT recur.step('aside', 'SELECT 1', always => true)});
work_off($node, 'load', error => 'broken');
run_outcome($node, $id);
is(join('|', error_as($node, undef, "SELECT recur.retry($id)") =~ /WARNING: +step "(.*?)" has already run/g),
	'clean up', 'retry names the always step behind the job, and no other');

add_roles($node, qw(alice eve));
sql_as($node, 'alice', q{SELECT recur.set_limit('shared', 1)});
$id = enqueue_as($node, 'alice', q{SELECT recur.step('secret', 'SELECT 1/0', limit_name => 'shared', limit_key => 'tenant')});
run_outcome($node, $id);
sql_as($node, 'alice', q{SELECT recur.drop_limit('shared')});
sql_as($node, 'eve', q{SELECT recur.set_limit('shared', 1)});
like(error_as($node, $_, "SELECT recur.retry($id)"), qr/limit "shared" belongs to/, "a retry does not use a limit that is now another role's")
  for 'alice', undef;

is( sql(
		$node, q{
		SELECT recur.set_limit('one', 1);
		SELECT count(recur.enqueue(queue => 'one', limit_name => 'one', limit_key => key)) FROM (VALUES (''), (NULL)) keys (key);
		SELECT count(*) FROM recur.claim('one', 2)}),
	"\n2\n1",
	'the empty limit_key and none count together');

# JSON is limited as it prints, too.
my $huge = q{(SELECT jsonb_agg('1e131071'::jsonb) FROM generate_series(1, 9000))};
my $too_long = qr/ERROR: +(payload|output) is too long/;
like(error_as($node, undef, "SELECT recur.enqueue('SELECT 1', payload => $huge)"), $too_long, 'a payload that prints as a gigabyte');
like(error_as($node, undef, "SELECT recur.schedule('s', '0 0 * * *', 'SELECT 1', payload => $huge)"), $too_long, "a schedule's");
like(error_as($node, undef, "SELECT recur.complete(1, 1, $huge)"), $too_long, "a worker's output");
is(run_once($node, $_), 'failed 54000', 'inside a job')
  for "SELECT recur.set_output($huge)", "SELECT recur.step('a', 'SELECT 1', for_each => ARRAY[$huge])";
sql(
	$node, q{
	CREATE FUNCTION printing_as(size int) RETURNS jsonb BEGIN ATOMIC
		SELECT value || to_jsonb(repeat('x', size - octet_length(value::text) - 4))
		FROM CAST('[{"a\n": [1.50, -1e9999, true, null], "b\u0001": {}}, [], "\"é"]' AS jsonb) value;
	END});
is(error_as($node, undef, q{SELECT recur.enqueue(queue => 'q', payload => printing_as(1048576))}), '', 'the limit is exact');
like(error_as($node, undef, q{SELECT recur.enqueue(queue => 'q', payload => printing_as(1048577))}), $too_long, 'to the byte');

is( run_outcome($node, enqueue($node, q{
		SELECT count(recur.step(n::text, 'SELECT', for_each => '{}')) FROM generate_series(1, 200) n;
		SELECT recur.step('join', 'SELECT', ARRAY(SELECT generate_series(1, 200)::text))})) =~ s/.*, //r,
	'join succeeded', 'a step may come after more steps than a schedule after schedules');

# An outside worker takes the jobs of a run in another order than cancel does.
$id = enqueue($node, q{SELECT recur.step(name, queue => 'pair') FROM unnest('{a, b, c}'::text[]) name});
wait_until($node, q{SELECT count(*) = 3 FROM recur.jobs WHERE queue = 'pair' AND NOT held});
sql($node, q{SELECT count(*) FROM recur.claim('pair', 3)});
my $worker = open_session($node);
$worker->query_safe(q{BEGIN; SELECT recur.extend_lease(id, attempt, '1 hour') FROM recur.jobs WHERE queue = 'pair' AND step > 'a'});
is(sql($node, "SET lock_timeout = '10s'; SELECT recur.cancel($id)"), 't', 'cancel of a run waits for no worker');
$worker->query_safe('ROLLBACK');
is(run_outcome($node, $id), 'cancelled: a cancelled, b cancelled, c cancelled', 'and reaches the jobs that it had to pass over');
$worker->quit;

$node->stop;
done_testing();
