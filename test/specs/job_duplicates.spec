# on_duplicate against claims, ends and other enqueues: a job with the key always starts after the
# caller's commit, and never two at once.

setup
{
    SET client_min_messages = error;
    CREATE FUNCTION add(name text, policy text) RETURNS boolean
        RETURN recur.enqueue(queue => 'q', payload => to_jsonb(name), unique_key => 'k', on_duplicate => policy) > 0;
}
teardown { TRUNCATE recur.jobs, recur.requests; DROP FUNCTION add; }

session a
setup { SET client_min_messages = error; }
step first { SELECT FROM add('first', 'keep'); }
step a_begin { BEGIN; }
step a_follow { SELECT FROM add('a', 'follow'); }
step a_replace { SELECT FROM add('a', 'replace'); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET client_min_messages = error; }
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM recur.jobs; }
step b_follow { SELECT FROM add('b', 'follow'); }
step b_replace { SELECT FROM add('b', 'replace'); }
step b_commit { COMMIT; }

session worker
setup { SET recur.enabled = on; }
step w_begin { BEGIN; }
step claim { SELECT payload FROM recur.claim('q', 10); }
step finish { SELECT recur.complete(id, attempt) FROM recur.jobs WHERE state = 'running'; }
step w_commit { COMMIT; }
step w_rollback { ROLLBACK; }

# A claim that finds nothing carries out the requests, as the scheduler would. recur.tick() would
# also mend a wake-up that has been lost, and so hide it.
session watcher
setup { SET recur.enabled = on; }
step scheduler { SELECT FROM recur.claim('empty'); }
step show
{
    SELECT string_agg(format('%s:%s', payload ->> 0, coalesce(blocked_by, state)), ' ' ORDER BY id) AS jobs
    FROM recur.jobs WHERE finished_at IS NULL;
}

# The pending job that a call uses does not start before the caller's transaction ends.
permutation first a_begin a_follow claim a_commit claim show
permutation first a_begin a_replace claim a_commit claim
permutation first a_begin a_replace claim a_rollback claim

# Against a claim that has not committed.
permutation first w_begin claim a_follow w_commit scheduler show finish claim
permutation first w_begin claim a_replace w_commit show
permutation first w_begin claim a_replace w_rollback show

# Against the end of the running job, where neither sees the other.
permutation first claim a_begin a_follow finish a_commit scheduler show
permutation first claim w_begin finish a_follow scheduler show w_commit scheduler show
permutation first claim w_begin finish a_follow scheduler w_rollback scheduler show

# The follower is in use when its turn comes.
permutation first claim b_follow a_begin a_follow finish claim a_commit claim

# Two calls. follow never waits, and of two replaces the later has its way.
permutation a_begin a_follow b_follow scheduler claim a_commit scheduler claim finish claim
permutation a_begin a_follow b_follow scheduler a_rollback scheduler show
permutation a_begin a_replace b_replace a_commit show
permutation first a_begin a_replace b_replace a_commit show

# An old snapshot does not mislead it.
permutation first b_snapshot claim b_follow b_commit show
