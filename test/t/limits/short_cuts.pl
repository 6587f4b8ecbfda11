# What shared memory remembers of dead index entries and of running jobs must hide no row and free no place, whatever
# other sessions do meanwhile. An old snapshot keeps the short cuts in use.
#
# RECUR_SEED and RECUR_ROUNDS choose other work.
use strict;
use warnings FATAL => 'all';

use RecurTest;
use Test::More;

my $node = start_node('main', conf => [ 'autovacuum = off', 'max_prepared_transactions = 4', q{deadlock_timeout = '20 ms'} ]);
my $reader = open_session($node);
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');

my $claim = q{SELECT count(*) FROM recur.claim('q', 500, '1 hour')};
my $direct_write = 'UPDATE recur.jobs SET kept = kept WHERE false';

sql(
	$node, qq{
	SELECT recur.set_limit('wide', max_running => 70), recur.set_limit('two', max_running => 2);
	SELECT count(recur.enqueue(queue => 'q', limit_name => 'wide')) FROM generate_series(1, 70);
	$claim});
my $worker = open_session($node);
$worker->query_safe(
	q{BEGIN; SELECT count(recur.complete(id, attempt)) FROM (SELECT * FROM recur.jobs WHERE state = 'running' LIMIT 10) j});
sql($node, $direct_write);
my $other = q{recur.enqueue(queue => 'other', limit_name => 'wide')};
$worker->query_safe("SELECT $other");
is(sql($node, "SELECT $other > 0; SELECT count(*) FROM recur.claim('other')"),
	"t\n0", 'ends that have not committed free no place after a direct write');
$worker->query_safe('ROLLBACK');
$worker->quit;
sql($node, q{SELECT recur.cancel(id) FROM recur.jobs WHERE queue = 'other'});

# In the index of running jobs, those of executors come behind all that have a lease.
my $gate = close_gate($node);
sql($node, q{SELECT recur.schedule('twice', '0 0 1 1 *', 'SELECT pg_advisory_xact_lock_shared(1)'), recur.trigger_now('twice')});
wait_at_gate($node);
sql(
	$node, qq{
	SELECT count(recur.enqueue(queue => 'leased')) FROM generate_series(1, 100);
	SELECT count(recur.complete(id, attempt)) FROM recur.claim('leased', 100, '1 minute');
	SELECT recur.unschedule('twice')});
is( sql(
		$node, q{
		BEGIN;
		SELECT FROM recur.schedule('twice', '0 0 1 1 *', 'SELECT 1');
		SELECT predecessor_id IS NOT NULL FROM recur.schedules;
		ROLLBACK;} x 4),
	"t\nt\nt\nt", "a jump over ended leases still finds an executor's job");
$gate->quit;

sql(
	$node, q{
	CREATE TABLE faults (what text);
	CREATE FUNCTION act(seed int) RETURNS void LANGUAGE plpgsql AS $$
	DECLARE
		size constant int := 1 + seed / 10 % 25;
		its_limit constant text := (ARRAY['wide', 'wide', 'two', NULL])[1 + seed / 1000 % 4];
	BEGIN
		CASE seed % 10
		WHEN 0, 1 THEN
			PERFORM recur.enqueue(queue => 'q', limit_name => its_limit, priority => 2 + n % 2) FROM generate_series(1, size) n;
		WHEN 2 THEN
			PERFORM recur.enqueue(queue => 'q', limit_name => its_limit, unique_key => (seed / 7 % 2)::text,
			                      on_duplicate => (ARRAY['keep', 'follow', 'replace'])[1 + seed / 100 % 3])
			FROM generate_series(1, size);
		WHEN 3, 4 THEN
			PERFORM recur.claim('q', 2 * size, '1 hour');
		WHEN 5, 6, 7 THEN
			PERFORM CASE WHEN (id + seed) % 5 = 0 THEN recur.snooze('0', id, attempt)::text ELSE recur.complete(id, attempt)::text END
			FROM (SELECT id, attempt FROM recur.jobs WHERE state = 'running' ORDER BY unique_key, id LIMIT size) j;
		WHEN 8 THEN
			PERFORM recur.cancel(id) FROM (SELECT id FROM recur.jobs WHERE state = 'pending' ORDER BY unique_key, id LIMIT size) j;
		ELSE
			PERFORM recur.retry(id) FROM (SELECT id FROM recur.jobs WHERE state = 'cancelled' ORDER BY id DESC LIMIT size) j;
		END CASE;
		IF seed / 10000 % 5 = 0 THEN
			RAISE 'roll back';
		END IF;
	EXCEPTION WHEN raise_exception OR deadlock_detected OR unique_violation OR object_not_in_prerequisite_state THEN
	END $$;
	CREATE VIEW excess AS
		SELECT 'limit ' || name AS what FROM recur.limits
		WHERE max_running < (SELECT count(*) FROM recur.jobs WHERE limit_name = name AND state = 'running')
		UNION ALL
		SELECT 'key ' || unique_key FROM recur.jobs
		WHERE unique_key IS NOT NULL AND finished_at IS NULL AND blocked_by IS DISTINCT FROM 'unique_key'
		GROUP BY unique_key HAVING count(*) > 1});

my $rounds = $ENV{RECUR_ROUNDS} // 100;
$node->pgbench(
	"--no-vacuum --client=4 --transactions=$rounds --random-seed=" . ($ENV{RECUR_SEED} // 1),
	0, [qr/actually processed/], [qr/\A(?!.*error)/si],
	'four sessions work at random',
	{
		short_cuts => qq{
			\\set one random(0, 999999)
			\\set two random(0, 999999)
			\\set ending random(0, 199)
			BEGIN;
			\\if :ending % 8 = 1
				SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
			\\endif
			SELECT act(:one), act(:two);
			\\if :ending < 30
				ROLLBACK;
			\\elif :ending < 50
				PREPARE TRANSACTION 'client:client_id';
				COMMIT PREPARED 'client:client_id';
			\\else
				COMMIT;
			\\endif
			\\if :ending = 0
				$direct_write;
			\\endif
			INSERT INTO faults TABLE excess;}
	});
is(sql($node, 'SELECT DISTINCT what FROM faults'), '', 'no limit is exceeded, and no key has two holders');

# A minute later the short cuts are forgotten, and the scheduler's sweep would mend what they have hidden.
my $left = q{SELECT count(*) FROM recur.jobs WHERE finished_at IS NULL};
my $drain = qq{$claim; SELECT count(recur.complete(id, attempt)) FROM recur.jobs WHERE state = 'running' AND queue = 'q'; $left};
my ($fewest, $since) = (~0, time);
poll(
	sub {
		my ($count) = sql($node, $drain) =~ /(\d+)\z/;
		($fewest, $since) = ($count, time) if $count < $fewest;
		return $count == 0 || time > $since + 20;
	});
is($fewest, 0, 'and every job can be claimed');
note sql($node, 'SELECT state, count(*) FROM recur.jobs GROUP BY 1');

$reader->query_safe('COMMIT');
$reader->quit;
$node->stop;
done_testing();
