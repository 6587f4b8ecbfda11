# A schedule's jobs go to outside workers one at a time, whatever is still uncommitted.

setup
{
    SET client_min_messages = error;
    SELECT FROM recur.schedule('daily', '0 0 * * *', queue => 'mail', catch_up => 'backfill',
                               starts_at => '2020-01-01 00:00Z');
    SELECT recur.tick('2020-01-02 12:00Z');
    CREATE VIEW claim AS
        SELECT extract(day FROM scheduled_for AT TIME ZONE 'UTC') AS day, manual
        FROM recur.claim('mail', 10);
}
teardown
{
    SELECT recur.unschedule('daily');
    DELETE FROM recur.removed_schedules;
    DELETE FROM recur.jobs;
    DELETE FROM recur.skips;
    DROP VIEW claim;
}

session a
setup { SET recur.enabled = on; }
step a_begin { BEGIN; }
step a_claim { TABLE claim; }
step a_complete { SELECT recur.complete(id, attempt) FROM recur.jobs WHERE state = 'running'; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET recur.enabled = on; SET client_min_messages = error; }
step b_begin { BEGIN; }
step b_claim { SELECT day FROM claim WHERE NOT manual; }
step b_pause { SELECT recur.pause('daily'); }
step b_trigger { SELECT recur.trigger_now('daily') > 0; }
step b_tick { SELECT recur.tick('2020-01-02 12:00Z'); }
step b_commit { COMMIT; }
step b_rollback { ROLLBACK; }
step b_running { SELECT count(*) FROM recur.jobs WHERE state = 'running'; }

# Passing over the locked job does not lead to the one behind it.
permutation a_begin a_claim b_claim a_commit b_claim

# The next job's turn comes when the complete commits.
permutation a_claim a_begin a_complete b_claim a_commit b_claim
permutation a_claim a_begin a_complete a_rollback b_claim

# complete does not wait for a locked schedule; the scheduler passes the turn on later.
permutation a_claim b_begin b_pause a_complete b_rollback b_tick b_claim
permutation a_claim b_begin b_pause a_complete b_commit b_tick b_claim

# A job triggered during a claim waits for the claimed one.
permutation a_begin a_claim b_trigger a_commit b_tick b_claim b_running
