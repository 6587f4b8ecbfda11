# Two enqueues with one key give one job.

setup
{
    SET client_min_messages = error;
    SELECT recur.cancel(recur.enqueue('SELECT 0', unique_key => 'k'));
}
teardown { TRUNCATE recur.schedules, recur.jobs, recur.job_errors, recur.skips, recur.requests; }

session a
setup { SET client_min_messages = error; }
step a_begin { BEGIN; }
step a_enqueue { SELECT FROM recur.enqueue('SELECT 1', unique_key => 'k'); }
step a_retry { SELECT recur.retry(id) FROM recur.jobs WHERE command = 'SELECT 0'; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET client_min_messages = error; }
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM recur.jobs; }
step b_enqueue { SELECT FROM set_config('regress.id', recur.enqueue('SELECT 2', unique_key => 'k')::text, false); }
step b_retry
{
    DO $$ BEGIN
        PERFORM recur.retry(id) FROM recur.jobs WHERE command = 'SELECT 0';
    EXCEPTION WHEN unique_violation THEN
        RAISE 'refused with %', SQLSTATE;
    END $$;
}
step b_commit { COMMIT; }
step show
{
    SELECT command, id::text = current_setting('regress.id') AS returned_id FROM recur.jobs WHERE state = 'pending';
}

permutation a_begin a_enqueue b_enqueue a_commit show
permutation a_begin a_enqueue b_enqueue a_rollback show
permutation b_snapshot a_enqueue b_enqueue b_commit show

# A retried job holds its key again, unless it loses the race.
permutation a_begin a_retry b_enqueue a_commit show
permutation a_begin a_enqueue b_retry a_commit
