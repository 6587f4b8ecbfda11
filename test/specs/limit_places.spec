# A limit under concurrent enqueues, claims, ends and changes: it is never exceeded, nobody waits
# for another's transaction, and no job stays blocked while a place is free.
#
# Job "a" runs, and the limit has one place.

setup
{
    SET client_min_messages = error;
    SET recur.enabled = on;
    CREATE FUNCTION add(name text, queue text = 'q', run_at timestamptz = NULL) RETURNS boolean
        RETURN recur.enqueue(queue => queue, payload => to_jsonb(name), limit_name => 'l', run_at => run_at) > 0;
    CREATE FUNCTION take(queue text = 'q') RETURNS text
        RETURN (SELECT string_agg(payload ->> 0, ' ') FROM recur.claim(queue, 10));
    CREATE FUNCTION id_of(name text) RETURNS bigint
        RETURN (SELECT id FROM recur.jobs WHERE payload = to_jsonb(name));
    DO 'BEGIN PERFORM recur.set_limit(''l'', 1), add(''a''), take(); END';
}
teardown
{
    TRUNCATE recur.jobs, recur.requests, recur.limits, recur.limit_starts;
    DROP FUNCTION add, take, id_of;
}

session one
setup { SET recur.enabled = on; SET client_min_messages = error; }
step begin1 { BEGIN; }
step finish_a { SELECT recur.complete(id_of('a'), 1); }
step claim1 { SELECT take(); }
step cancel_b { SELECT recur.cancel(id_of('b')); }
step lock_b { SELECT FROM recur.jobs WHERE id = id_of('b') FOR UPDATE; }
step lock_limits { LOCK recur.limits; }
step drop { SELECT recur.drop_limit('l'); }
step commit1 { COMMIT; }
step rollback1 { ROLLBACK; }

session two
setup { SET recur.enabled = on; SET client_min_messages = error; }
step begin2 { BEGIN; }
step snapshot2 { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM recur.jobs; }
step add_b { SELECT add('b'); }
step ready_b { UPDATE recur.jobs SET held = false, blocked_by = NULL WHERE id = id_of('b'); DELETE FROM recur.requests; }
step add_c { SELECT add('c'); }
step add_other { SELECT add('other', 'r'); }
step use_many
{
    SELECT count(recur.set_limit(n::text, 1)) FROM generate_series(1, 20) n;
    SELECT count(recur.cancel(recur.enqueue(queue => 'q', limit_name => n::text))) FROM generate_series(1, 20) n;
}
step claim2 { SELECT take(); }
step claim_other { SELECT take('r'); }
step finish2 { SELECT recur.complete(id_of('a'), 1); }
step finish_b { SELECT recur.complete(id_of('b'), 1); }
step commit2 { COMMIT; }
step rollback2 { ROLLBACK; }

session admin
setup { SET client_min_messages = error; }
step begin3 { BEGIN; }
step set_0 { SELECT FROM recur.set_limit('l', 0); }
step set_1 { SELECT FROM recur.set_limit('l', 1); }
step set_2 { SELECT FROM recur.set_limit('l', 2); }
step drop3 { SELECT recur.drop_limit('l'); }
step set_rate { SELECT FROM recur.set_limit('l', rate => 1, per => '1 day'); }
step commit3 { COMMIT; }
step rollback3 { ROLLBACK; }

# A claim that finds nothing carries out the requests, as the scheduler would. recur.tick() would
# also mend a wake-up that has been lost, and so hide it.
session watcher
setup { SET recur.enabled = on; }
step scheduler { SELECT FROM recur.claim('empty'); }
step in_turn
{
    SELECT b.started_at >= a.finished_at AS after_a, b.lease_expires_at - b.started_at AS lease
    FROM recur.jobs a, recur.jobs b WHERE a.id = id_of('a') AND b.id = id_of('b');
}
step show
{
    SELECT string_agg(format('%s:%s', payload ->> 0, coalesce(blocked_by, state)), ' ' ORDER BY id) AS jobs
    FROM recur.jobs WHERE finished_at IS NULL;
}

# An enqueue against a finish, where neither sees the other.
permutation begin2 add_b finish_a scheduler commit2 show scheduler show
permutation begin2 add_b begin1 finish_a commit2 scheduler show commit1 scheduler show
permutation begin1 finish_a add_b claim2 show scheduler commit1 scheduler show
permutation begin1 finish_a add_b claim2 rollback1 scheduler claim2 show

# A claim does not depend on the scheduler for that.
permutation begin2 add_b finish_a commit2 claim1

# An enqueue against the cancel of the ready job that it waits behind.
permutation finish_a add_b begin1 cancel_b add_c scheduler commit1 scheduler show
permutation finish_a add_b begin2 add_c begin1 cancel_b commit2 scheduler commit1 scheduler show

# Two that finish together free two places.
permutation set_2 add_b claim2 add_c add_other begin1 finish_a begin2 finish_b commit1 commit2 scheduler claim1 claim_other

# Two claims for the last place, or the last start of a rate. One that is rolled back gives it up.
permutation finish_a add_b add_other begin1 claim1 claim_other commit1 claim_other show
permutation finish_a add_b add_other begin1 claim1 claim_other rollback1 claim_other claim1 show
permutation finish_a add_b add_other snapshot2 claim1 claim_other commit2 show
permutation set_rate add_b add_other begin1 claim1 claim_other commit1 claim_other show
permutation set_rate add_b add_c begin1 claim1 claim2 rollback1 claim2 show

# A claim that finds the oldest job locked, as by another claim, does not start the next out of turn.
permutation set_2 finish_a add_b add_c set_1 begin1 lock_b claim2 commit1 claim2
permutation add_b add_c begin1 lock_b finish2 claim2 commit1 claim2

# A change against an enqueue, a finish and a claim. It counts from its commit.
permutation begin3 set_2 add_b claim2 scheduler commit3 scheduler show
permutation begin2 add_b set_2 scheduler commit2 scheduler show
permutation add_b begin3 set_2 claim2 finish_a rollback3 scheduler show
permutation add_b add_c begin3 set_2 finish_a commit3 scheduler claim2
permutation add_b begin1 finish_a set_0 commit1 claim2 show
permutation finish_a add_b add_c begin3 set_0 claim1 commit3 finish_b claim1 show
permutation set_2 add_b add_c begin1 claim1 finish_a set_1 claim2 commit1 claim2 show

# drop_limit against an enqueue: one of them is refused. It waits only if it may succeed.
permutation finish_a begin2 add_b drop commit2
permutation finish_a begin2 add_b drop rollback2
permutation finish_a begin1 drop add_b commit1
permutation finish_a begin1 drop add_b rollback1
permutation begin2 add_b drop commit2

# The same when the limit is being changed, and for a transaction that has too many limits to lock their names.
permutation finish_a begin3 set_2 drop3 add_b commit3
permutation finish_a begin3 set_2 begin2 use_many add_b commit3 drop commit2

# A claim that was held up takes a place that came free meanwhile, and its job's times show no overlap.
permutation add_b ready_b begin1 lock_limits claim2 finish_a commit1 in_turn
