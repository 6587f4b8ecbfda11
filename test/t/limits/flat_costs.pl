# Ten times the work reads about ten times the index entries, also where PostgreSQL keeps the dead ones. The short cuts
# that make it so lose no job, and exceed no limit.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => [ 'autovacuum = off', 'max_prepared_transactions = 1' ]);
sql($node, 'CREATE TABLE done (n int, beside int); CREATE SEQUENCE turn');

# The workers report their counts when they leave.
sub entries_read
{
	$node->restart;
	return sql($node, q{SELECT sum(idx_tup_read) FROM pg_stat_all_indexes WHERE relname IN ('jobs', 'requests')});
}

sub is_flat
{
	my ($name, $size, $statements) = @_;
	my @read;
	for my $count ($size, 10 * $size)
	{
		sql($node, 'TRUNCATE recur.jobs, recur.steps, recur.requests, done; ALTER SEQUENCE turn RESTART');
		my $before = entries_read();
		my $reader = open_session($node);
		$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM done');
		sql($node, $statements =~ s/SIZE/$count/gr);
		wait_for_value($node, 'SELECT count(*), count(DISTINCT n) FROM done', "$count|$count");
		$reader->quit;
		push @read, entries_read() - $before;
	}
	note "$name: @read entries";
	return cmp_ok($read[1], '<', 25 * $read[0], $name);
}

is_flat(
	'a narrow limit', 150, q{
	SELECT recur.set_limit('two', max_running => 2);
	SELECT count(recur.enqueue(format('INSERT INTO done VALUES (%s)', n), limit_name => 'two')) FROM generate_series(1, SIZE) n});
is( sql(
		$node, q{
		SELECT max(running) <= 2 FROM (
			SELECT sum(change) OVER (ORDER BY at, change) AS running
			FROM recur.jobs, LATERAL (VALUES (started_at, 1), (finished_at, -1)) AS event (at, change)) each}),
	't', 'and it holds');

is_flat(
	'a key that is followed', 150, q{
	CREATE OR REPLACE PROCEDURE again() LANGUAGE sql AS $$
		INSERT INTO done VALUES (nextval('turn'));
		SELECT recur.enqueue('CALL again()', unique_key => 'k', on_duplicate => 'follow') WHERE currval('turn') < SIZE $$;
	SELECT recur.enqueue('CALL again()', unique_key => 'k')});

is_flat(
	'cancels under a limit', 200, q{
	SELECT count(recur.enqueue(queue => 'q', limit_name => 'two')) FROM generate_series(1, SIZE);
	INSERT INTO done SELECT id FROM recur.jobs WHERE recur.cancel(id)});

is_flat(
	'a wide limit', 100, q{
	SELECT recur.set_limit('wide', max_running => SIZE);
	SELECT count(recur.enqueue(queue => 'q', limit_name => 'wide')) FROM generate_series(1, 2 * SIZE);
	INSERT INTO done SELECT id FROM recur.claim('q', SIZE) WHERE recur.complete(id, attempt)});

is_flat(
	'a run of steps, each after the three before it', 50, q{
	SELECT recur.enqueue($$
		SELECT count(recur.step(n::text, format('INSERT INTO done VALUES (%s)', n),
		                        ARRAY(SELECT generate_series(greatest(n - 3, 1), n - 1)::text)))
		FROM generate_series(1, SIZE) n$$)});

# What a wide limit remembers must not outlast the ends that it counted on.
sql(
	$node, q{
	TRUNCATE recur.jobs, recur.steps, recur.requests;
	SELECT recur.set_limit('wide', max_running => 100);
	SELECT count(recur.enqueue(queue => 'q', limit_name => 'wide')) FROM generate_series(1, 500)});
my $claim = q{SELECT count(*) FROM recur.claim('q', 500, '1 hour')};
my $end_40 = q{
	SELECT count(recur.complete(id, attempt)) FROM (SELECT * FROM recur.jobs WHERE state = 'running' ORDER BY id LIMIT 40) j};
is(sql($node, $claim), 100, 'a wide limit fills');
is(sql($node, "BEGIN; $end_40; $claim; ROLLBACK; $claim"), "40\n40\n0", 'ends that are rolled back free no place');
is(sql($node, "BEGIN; SAVEPOINT s; $end_40; ROLLBACK TO s; $claim; COMMIT; $claim"), "40\n0\n0", 'nor to a savepoint');
is(sql($node, "BEGIN; $end_40; PREPARE TRANSACTION 'p'; $claim"), "40\n0", 'nor those that are prepared');
sql($node, q{COMMIT PREPARED 'p'});
is(sql($node, $claim), 40, 'until they commit');
sql(
	$node, qq{
	$end_40;
	UPDATE recur.jobs SET state = 'running', attempt = 1, started_at = now(), lease_expires_at = 'infinity', held = false, blocked_by = NULL
	WHERE id IN (SELECT id FROM recur.jobs WHERE state = 'pending' ORDER BY id DESC LIMIT 30)});
is(sql($node, $claim), 10, 'jobs that were started by hand take places');

# A transaction's own short cuts end with the savepoint in which it made them.
is( sql(
		$node, q{
		TRUNCATE recur.jobs;
		SELECT count(recur.enqueue(queue => 'q', limit_name => 'two', payload => to_jsonb(n))) FROM generate_series(1, 300) n;
		BEGIN;
		SAVEPOINT s;
		SELECT count(recur.cancel(id)) FROM recur.jobs WHERE payload::int <= 250;
		ROLLBACK TO s;
		SELECT recur.cancel(id) FROM recur.jobs WHERE payload::int = 1;
		SELECT array_agg(payload ORDER BY id) FROM recur.jobs WHERE state = 'pending' AND NOT held;
		COMMIT}),
	"300\n250\nt\n{2,3}", 'cancels that are rolled back hide no job');

is( sql(
		$node, q{
		BEGIN;
		SELECT count(recur.set_limit(n::text, 1)) FROM generate_series(1, 2000) n;
		SELECT count(recur.enqueue(queue => 'many', limit_name => n::text)) FROM generate_series(1, 2000) n;
		SELECT count(*) < 100 FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'object';
		ROLLBACK}),
	"2000\n2000\nt", 'a transaction that uses many limits holds few locks');

sql($node, 'SELECT count(recur.set_limit(n::text, 1)) FROM generate_series(1, 40) n');
my $user = open_session($node);
$user->query_safe(q{BEGIN; SELECT count(recur.enqueue(queue => 'many', limit_name => n::text)) FROM generate_series(1, 40) n});
like(error_as($node, undef, "SET lock_timeout = '50 ms'; SELECT recur.drop_limit('$_')"),
	qr/lock timeout/, "and still keeps limit $_ from being dropped") for 1, 40;
is(sql($node, q{SELECT recur.set_limit('40', 2)}), '', 'though not from being changed');
$user->quit;

# A subtransaction that writes takes a transaction id.
sql(
	$node, q{
	TRUNCATE recur.jobs;
	CREATE INDEX ON recur.jobs ((payload->>'tenant'));
	SELECT count(recur.enqueue(queue => 'q')) FROM generate_series(1, 100)});
is( sql($node, q{SELECT count(*) FROM recur.claim('q', 100); SELECT count(DISTINCT xmin::text) FROM recur.jobs}),
	"100\n1", "a DBA's expression index costs a claim no subtransaction");

# It does cost each review a subtransaction, in which the scheduler must still keep to its slice of time.
sql(
	$node, q{
	SELECT recur.set_limit('flood', 0);
	SELECT count(recur.enqueue(queue => 'flood', limit_name => 'flood')) FROM generate_series(1, 5000);
	UPDATE recur.limits SET max_running = 5000 WHERE name = 'flood'});
wait_for_value($node, 'SELECT count(*) FROM recur.jobs WHERE held', 0);
is(sql($node, q{SELECT count(DISTINCT xmin::text) > 1 FROM recur.jobs WHERE queue = 'flood'}), 't', 'and a flood is released in batches');

# A review of this run takes longer than the scheduler's slice, and cannot finish while the claim is open.
sql($node, 'TRUNCATE recur.jobs, recur.steps, recur.requests');
outcome($node, enqueue($node, q{
	SELECT recur.step('claimed', queue => 'q'), recur.step('cancelled', queue => 'r');
	SELECT count(recur.step(n::text, 'SELECT 1', 'claimed'::text || ARRAY(SELECT generate_series(greatest(n - 50, 1), n - 1)::text)))
	FROM generate_series(1, 900) n}));
wait_for_value($node, 'SELECT count(*) FROM recur.requests', 0);
sql(
	$node, q{
	BEGIN; SELECT FROM recur.claim('q'); PREPARE TRANSACTION 'p';
	SELECT recur.cancel(id) FROM recur.jobs WHERE step = 'cancelled';
	SELECT recur.set_limit('shut', 0), recur.enqueue(queue => 'r', limit_name => 'shut')});
wait_for_value($node, q{SELECT count(*) FROM recur.requests WHERE action <> 'run'}, 0);
is(sql($node, 'SELECT DISTINCT due_at FROM recur.requests'), '-infinity', 'a long review that meets a lock is not repeated at once');

$node->stop;
done_testing();
