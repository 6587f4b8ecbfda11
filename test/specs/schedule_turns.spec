# A job ends while someone else is changing its schedule. The job does not wait, the next one gets its
# turn, and two never run at once.

setup
{
    SET recur.enabled = on;
    SET client_min_messages = error;
    SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', retry_delay => '0',
                               starts_at => '2020-01-01 00:00Z');
    SELECT recur.tick('2020-01-02 00:00Z');
    SELECT attempt FROM recur.claim('q', lease => '1 day');
}
teardown { TRUNCATE recur.schedules, recur.removed_schedules, recur.jobs, recur.job_errors, recur.skips, recur.requests; }

session worker
setup { SET recur.enabled = on; SET timezone = 'UTC'; SET datestyle = 'ISO'; }
step w_begin { BEGIN; }
step finish { SELECT recur.complete(id, attempt) FROM recur.jobs WHERE state = 'running'; }
step fail { SELECT recur.fail(id, attempt, 'broken') FROM recur.jobs WHERE state = 'running'; }
step w_commit { COMMIT; }
step cancel_next { SELECT recur.cancel(id) FROM recur.jobs WHERE state = 'pending'; }
step step_scheduler { SELECT recur.tick('2020-01-03'); }
step start
{
    SELECT CASE WHEN manual THEN 'manual' ELSE scheduled_for::date::text END AS job
    FROM recur.claim('q', 10, '1 day');
}
step show { SELECT scheduled_for, state FROM recur.jobs ORDER BY 1; }

session user
setup { BEGIN; }
step pause { SELECT recur.pause('s'); }
step trigger_now { SELECT FROM recur.trigger_now('s'); }
step unschedule { SELECT recur.unschedule('s'); }
step tick { SELECT recur.tick('2020-01-03 00:00Z'); }
step u_commit { COMMIT; }
step u_rollback { ROLLBACK; }

permutation pause finish u_commit step_scheduler start
permutation pause finish u_rollback step_scheduler start
permutation trigger_now finish u_commit step_scheduler start finish start
permutation w_begin finish trigger_now w_commit u_commit start finish start

# A job that fails while its schedule is being removed gets no further attempt.
permutation unschedule fail u_commit step_scheduler start show
permutation unschedule fail u_rollback step_scheduler start

# A tick that saw the last job running does not leave the schedule waiting for ever.
permutation cancel_next tick finish u_commit step_scheduler start
