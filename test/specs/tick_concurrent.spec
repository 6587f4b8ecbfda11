# Concurrent ticks enqueue each occurrence once, and neither waits for the other.

setup
{
    SET client_min_messages = error;
    SET timezone = 'UTC';
    SELECT FROM recur.schedule('early', '0 1 * * *', 'SELECT 1', catch_up => 'backfill', overlap => 'allow',
                               starts_at => '2020-01-01');
    SELECT FROM recur.schedule('late', '0 23 * * *', 'SELECT 1', overlap => 'allow', starts_at => '2020-01-02');
}
teardown { TRUNCATE recur.schedules, recur.jobs, recur.job_errors, recur.skips, recur.requests; }

session a
setup { BEGIN; }
step a_tick_two_days { SELECT recur.tick('2020-01-02 12:00Z'); }
step a_tick { SELECT recur.tick('2020-01-04 12:00Z'); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET timezone = 'UTC'; SET datestyle = 'ISO'; }
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM recur.jobs; }
step b_tick { SELECT recur.tick('2020-01-04 12:00Z'); }
step b_commit { COMMIT; }
step show
{
    SELECT name, next_fire_at,
           ARRAY(SELECT extract(day FROM scheduled_for) FROM recur.jobs WHERE schedule_id = s.id ORDER BY 1) AS days,
           (SELECT sum(count) FROM recur.skips WHERE schedule_name = name) AS skipped
    FROM recur.schedules s ORDER BY 1;
}

# b finds everything taken.
permutation a_tick b_tick a_commit b_tick show

# b takes the schedule that a has left, and the rest of the other one later.
permutation a_tick_two_days b_tick a_commit b_tick show

# A rolled-back tick leaves nothing, and its occurrences are still due.
permutation a_tick b_tick a_rollback show b_tick show

# An old snapshot does not make them due again.
permutation b_snapshot a_tick a_commit b_tick b_commit show
