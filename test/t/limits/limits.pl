# Limits with real executors and outside workers: never exceeded, in order, and nobody left waiting.
#
# Versions: one
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => 'recur.max_executors = 4');
sql(
	$node, q{
	CREATE TABLE work (id bigint, limit_name text, tenant text, queue text, began timestamptz, ended timestamptz);
	CREATE PROCEDURE work(job recur.jobs = recur.current_job()) LANGUAGE plpgsql AS $$
	DECLARE
		began timestamptz := clock_timestamp();
	BEGIN
		PERFORM pg_sleep(0.003);
		INSERT INTO work VALUES (job.id, job.limit_name, job.limit_key, job.queue, began, clock_timestamp());
	END $$;

	-- An outside worker that stays until a limit's jobs are all done.
	CREATE PROCEDURE serve(name text) LANGUAGE plpgsql AS $$
	DECLARE
		job recur.jobs;
	BEGIN
		WHILE EXISTS (SELECT FROM recur.jobs WHERE limit_name = name AND finished_at IS NULL) LOOP
			SELECT * INTO job FROM recur.claim('q');
			COMMIT;
			IF job.id IS NULL THEN
				PERFORM pg_sleep(0.005);
			ELSE
				CALL work(job);
				PERFORM recur.complete(job.id, job.attempt);
			END IF;
			COMMIT;
		END LOOP;
	END $$;

	CREATE FUNCTION most_at_once(name text) RETURNS bigint RETURN (
		SELECT max((SELECT count(*) FROM work b
		            WHERE b.limit_name = name AND b.tenant IS NOT DISTINCT FROM a.tenant
		              AND a.began BETWEEN b.began AND b.ended))
		FROM work a WHERE limit_name = name)});

my @workers = map { open_session($node) } 1 .. 2;

# The timeout is below the scheduler's minute, after which it would mend a lost wake-up.
sub drain
{
	my ($limit, @serving) = @_;
	$_->query_until(qr/sent/, "\\echo sent\nCALL serve('$limit');\n") for @serving;
	wait_until($node, "SELECT bool_and(state = 'succeeded' AND attempt = 1) FROM recur.jobs WHERE limit_name = '$limit'",
		"$limit: every job runs, at its first attempt", timeout => 40);
	$_->query_safe('SELECT 1') for @serving;
	return;
}

# These come due together, so none is blocked beforehand and the workers race for them.
for my $work (q{'CALL work()'}, q{queue => 'q'})
{
	my $limit = $work =~ /queue/ ? 'tenants outside' : 'tenants inside';
	sql(
		$node, qq{SELECT recur.set_limit('$limit', 1);
		SELECT count(recur.enqueue($work, limit_name => '$limit', limit_key => (n / 5 % 6)::text, priority => 1 + n % 3,
			run_at => now() + interval '0.3 seconds')) FROM generate_series(1, 150) n});
	drain($limit, @workers);
	is(sql($node, "SELECT most_at_once('$limit')"), 1, 'one job for each tenant at a time');
	is( sql(
			$node, qq{SELECT count(*) FROM (
				SELECT array_agg(id ORDER BY began) = array_agg(id ORDER BY priority, id) AS in_order
				FROM work JOIN recur.jobs USING (id, limit_name) WHERE limit_name = '$limit' GROUP BY tenant) t
			WHERE in_order}),
		6, 'by priority, then oldest first');
}

# Each enqueue commits on its own, and so races with the ends of the jobs before it.
sql(
	$node, q{SELECT recur.set_limit('shared', 2);
	DO $$ BEGIN
		FOR n IN 1..75 LOOP
			PERFORM recur.enqueue(queue => 'q', limit_name => 'shared');
			PERFORM recur.enqueue('CALL work()', limit_name => 'shared');
			COMMIT;
		END LOOP;
	END $$});
drain('shared', @workers);
cmp_ok(sql($node, q{SELECT most_at_once('shared')}), '<=', 2, 'executors and outside workers share the places');

sql(
	$node, q{SELECT recur.set_limit('rate', rate => 10, per => '0.2 seconds');
	SELECT count(recur.enqueue('CALL work()', limit_name => 'rate')), count(recur.enqueue(queue => 'q', limit_name => 'rate'))
	FROM generate_series(1, 40)});
drain('rate', @workers);
is( sql(
		$node, q{SELECT min(stretch) >= interval '0.2 seconds' FROM (
			SELECT started_at - lag(started_at, 10) OVER (ORDER BY started_at) AS stretch
			FROM recur.jobs WHERE limit_name = 'rate') s}),
	't', 'no stretch holds more starts than the rate');

sql(
	$node, q{SELECT recur.set_limit('batches', 7), recur.set_limit('steps', 1);
	CREATE TABLE batches (size integer);
	CREATE PROCEDURE batch(payloads jsonb[]) LANGUAGE sql AS 'INSERT INTO batches VALUES (cardinality(payloads))';
	SELECT count(recur.enqueue(handler => 'batch', limit_name => 'batches')) FROM generate_series(1, 50)});
drain('batches');
is(sql($node, 'SELECT max(size) BETWEEN 2 AND 7, sum(size) FROM batches'), 't|50', 'each job of a batch takes a place');

run_once($node, q{SELECT recur.step('wide', 'CALL work()', for_each => array_fill('{}'::jsonb, '{20}'), limit_name => 'steps')});
drain('steps');
is(sql($node, q{SELECT most_at_once('steps')}), 1, 'so does each job of a step');

# More places than a job's end will count the ready jobs for.
sql(
	$node, q{SELECT recur.set_limit('wide', 200);
	SELECT count(recur.enqueue('SELECT 1', limit_name => 'wide')) FROM generate_series(1, 600)});
drain('wide');

my $gate = close_gate($node);
sql(
	$node, qq{SELECT recur.set_limit('keys', 2);
	SELECT count(recur.enqueue('$GATE', limit_name => 'keys', limit_key => 'full')) FROM generate_series(1, 100)});
wait_at_gate($node, 2);
is(run_once($node, 'SELECT 1', q{limit_name => 'keys', limit_key => 'other'}), 'succeeded', 'a full key delays no other');
is(sql($node, q{SELECT count(*) FROM recur.jobs WHERE blocked_by = 'limit' AND attempt = 0}), 98, 'its own jobs wait');
sql($node, q{SELECT recur.set_limit('keys', 3)});
wait_at_gate($node, 3);
sql($node, q{SELECT recur.set_limit('keys', 0)});
$gate->quit;
wait_for_value($node, q{SELECT count(*) FILTER (WHERE state = 'succeeded'), count(*) FILTER (WHERE held)
	FROM recur.jobs WHERE limit_key = 'full'}, '3|97', 'a limit of 0 lets running jobs end, and holds the rest');
sql($node, q{SELECT recur.set_limit('keys', 2)});
drain('keys');

sql($node, q{SELECT recur.set_limit('unserved', 1);
	SELECT count(recur.enqueue(queue => 'nobody', limit_name => 'unserved')) FROM generate_series(1, 3);
	SELECT count(recur.enqueue('SELECT 1', limit_name => 'unserved')) FROM generate_series(1, 3)});
wait_for_value($node, q{SELECT count(*) FROM recur.jobs WHERE limit_name = 'unserved' AND state = 'succeeded'},
	3, 'a queue that nobody serves keeps no place', timeout => 40);

my ($listener, $other) = @workers;
$listener->query_safe('LISTEN recur');

# Forgets what has been sent so far: a new queue's notification comes after it.
sub hear
{
	my ($queue) = @_;
	return poll(sub { $listener->query_safe('SELECT 1') =~ /payload "$queue"/ }, 40);
}

sub hear_all
{
	sql($node, q{SELECT recur.enqueue(queue => 'zzz')});
	hear('zzz') or die 'no notification';
	sql($node, q{SELECT recur.complete(id, attempt) FROM recur.claim('zzz')});
	return;
}

sub take { return sql($node, "SELECT id FROM recur.claim('$_[0]')") }

sub is_announced
{
	my ($queue, $id, $name) = @_;
	return is(hear($queue) && take($queue), $id, "a notification $name");
}

sql($node, q{SELECT recur.set_limit('one', 1)});
my @ids = map { enqueue($node, undef, q{queue => 'n', limit_name => 'one'}) } 1 .. 3;
take('n');
hear_all();
sql($node, "SELECT recur.complete($ids[0], 1)");
is_announced('n', $ids[1], 'when a place is freed');
hear_all();
sql($node, q{SELECT recur.set_limit('one', 2)});
is_announced('n', $ids[2], 'when the limit is raised');

$other->query_safe("BEGIN; SELECT recur.complete($ids[1], 1)");
my $id = enqueue($node, undef, q{queue => 'n', limit_name => 'one'});
hear_all();
take('n') eq '' or die 'the limit was exceeded';
$other->query_safe('COMMIT');
is_announced('n', $id, 'when an end commits that was under way at the last claim');

$id = enqueue($node, undef, q{queue => 'pinned', unique_key => 'k'});
$other->query_safe(q{BEGIN; SELECT recur.enqueue(queue => 'pinned', unique_key => 'k', on_duplicate => 'follow')});
hear_all();
take('pinned') eq '' or die 'the job started too soon';
$other->query_safe('COMMIT');
is_announced('pinned', $id, 'when a follow lets go of a job');

hear_all();
$id = sql(
	$node, q{BEGIN; DO $$ BEGIN
		PERFORM recur.set_limit('slow', rate => 1, per => '0.5 seconds');
		PERFORM recur.enqueue(queue => 'timed', limit_name => 'slow');
		PERFORM recur.claim('timed');
	END $$;
	SELECT recur.enqueue(queue => 'timed', limit_name => 'slow'); COMMIT});
is_announced('timed', $id, 'when the rate allows the next start');

$_->quit for @workers;
done_testing();
