# cancel against the end of an attempt: the first to commit wins, and no later attempt starts.
# A queue job stands in for a command here. test/t/jobs/cancel.pl has the same races with an executor.

setup
{
    SET client_min_messages = error;
    SELECT FROM recur.enqueue(queue => 'q', retry_delay => '0');
}
teardown { TRUNCATE recur.schedules, recur.jobs, recur.job_errors, recur.skips, recur.requests; }

session worker
setup { SET recur.enabled = on; }
step start { SELECT attempt FROM recur.claim('q', lease => '1 day'); }
step w_begin { BEGIN; }
step finish
{
    DO $$ BEGIN
        PERFORM recur.complete(id, 1) FROM recur.jobs;
    EXCEPTION WHEN object_not_in_prerequisite_state THEN
        RAISE 'refused with %', SQLSTATE;
    END $$;
}
step fail { SELECT recur.fail(id, 1, 'broken') FROM recur.jobs; }
step w_cancel { SELECT recur.cancel(id) FROM recur.jobs; }
step w_retry { SELECT recur.retry(id) FROM recur.jobs; }
step w_commit { COMMIT; }
step w_rollback { ROLLBACK; }

session user
step u_begin { BEGIN; }
step cancel { SELECT recur.cancel(id) FROM recur.jobs; }
step retry { SELECT recur.retry(id) FROM recur.jobs; }
step u_commit { COMMIT; }
step u_rollback { ROLLBACK; }
step show { SELECT state, attempt, max_attempts FROM recur.jobs; }

permutation start w_begin finish cancel w_commit show
permutation start w_begin finish cancel w_rollback show
permutation start u_begin cancel finish u_commit show
permutation start u_begin cancel finish u_rollback show
permutation start w_begin fail cancel w_commit start show

# Against the start of an attempt.
permutation u_begin cancel start u_commit start show
permutation u_begin cancel start u_rollback start show
permutation w_begin start cancel w_commit show

# Of two cancels or two retries, one changes something.
permutation u_begin cancel w_cancel u_commit show
permutation cancel u_begin retry w_retry u_commit show
