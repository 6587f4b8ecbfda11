# A run's jobs end, are retried and are cancelled at the same time. The workers are off, so the run
# is written as recur.step() would leave it, and `look` stands in for the scheduler.
#
#     load (two jobs) --+
#                       +--> report --> tidy (always)
#     check ------------+

setup
{
    SET recur.enabled = on;
    SET client_min_messages = error;
    CREATE TABLE run AS SELECT recur.enqueue(queue => 'first') AS id;
    INSERT INTO recur.steps (run_id, name, after, always, jobs, ordinal, declared_by, declared_in)
    SELECT id, name, string_to_array(after, ','), name = 'tidy', jobs, ordinal, id, 1
    FROM run, (VALUES ('load', '', 2, 1), ('check', '', 1, 2),
                      ('report', 'load,check', 1, 3), ('tidy', 'report', 1, 4)) AS step (name, after, jobs, ordinal);
    SELECT count(recur.enqueue(queue => name, max_attempts => 1))
    FROM unnest(ARRAY['load 1', 'load 2', 'check', 'report', 'tidy']) name;
    UPDATE recur.jobs SET run_id = (TABLE run), step = split_part(queue, ' ', 1), held = true, blocked_by = 'step'
    WHERE queue <> 'first';
    SELECT recur.complete(id, attempt) FROM recur.claim('first');
    SELECT count(*) FROM unnest(ARRAY['load 1', 'load 2', 'check']) name, recur.claim(name, lease => '1 hour');

    CREATE FUNCTION job(name text) RETURNS bigint RETURN (SELECT id FROM recur.jobs WHERE queue = name);
    CREATE FUNCTION finish(name text) RETURNS boolean
        RETURN (SELECT recur.complete(id, attempt) FROM recur.jobs WHERE queue = name);
    CREATE FUNCTION look() RETURNS text LANGUAGE sql AS $$
        SELECT recur.tick();
        SELECT (SELECT state FROM recur.runs) || ': ' || string_agg(queue || ' ' ||
            CASE WHEN held THEN 'blocked' WHEN state = 'pending' THEN 'ready' ELSE state END, ', ' ORDER BY id)
        FROM recur.jobs WHERE run_id IS NOT NULL $$;
}
teardown
{
    DELETE FROM recur.jobs;
    DROP FUNCTION job, finish, look;
    DROP TABLE run;
}

session a
step a_begin { BEGIN; }
step a_repeatable_read { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM run; }
step a_load { SELECT finish('load 1'); }
step a_load_fails { SELECT recur.fail(job('load 1'), 1, 'no luck'); }
step a_check { SELECT finish('check'); }
step a_retry { SELECT recur.retry(job('load 1')); }
step a_cancel_run { SELECT recur.cancel(id) FROM run; }
step a_cancel_report { SELECT recur.cancel(job('report')); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_begin { BEGIN; }
step b_load { SELECT finish('load 2'); }
step b_commit { COMMIT; }
step b_rollback { ROLLBACK; }

session c
setup { SET recur.enabled = on; }
step look { SELECT look(); }
step load_again { SELECT recur.complete(id, attempt) FROM recur.claim('load 1'); }
step claim_tidy { SELECT attempt FROM recur.claim('tidy', lease => '1 hour'); }
step finish_tidy { SELECT finish('tidy'); }

# Siblings that finish together do not wait for each other, and the next step is released.
permutation a_check a_begin b_begin a_load b_load a_commit b_commit look
permutation a_check a_begin b_begin a_load b_load b_commit look a_commit look
permutation a_check a_repeatable_read b_load a_load a_commit look
permutation a_check a_begin b_begin a_load b_load b_commit a_rollback look

# The same for two steps, and for a failure beside a success.
permutation a_load a_begin b_begin a_check b_load a_commit b_commit look
permutation a_load a_begin b_begin b_load a_check a_commit look b_commit look
permutation a_check a_begin b_begin a_load_fails b_load a_commit b_commit look

# A retry against the last sibling: `tidy` waits for the retried job, whichever comes first.
permutation a_check a_load_fails a_begin a_retry b_load a_commit look load_again look
permutation a_check a_load_fails a_begin a_retry b_load a_rollback look
permutation a_check a_load_fails b_begin b_load a_retry b_commit look load_again look

# An always step that has started runs again after the retry, and not beside itself.
permutation a_check a_load_fails b_load claim_tidy a_retry look finish_tidy look
permutation a_check a_load_fails b_load claim_tidy a_begin a_retry finish_tidy a_commit look

# A cancel against a release: `report` never becomes ready after it.
permutation a_check a_load b_begin b_load a_cancel_run b_commit look
permutation a_check a_load b_begin b_load a_cancel_run b_rollback look
permutation a_check a_load b_begin b_load a_cancel_report b_commit look
permutation a_check a_load a_begin a_cancel_report b_load a_commit look
permutation a_check a_load a_begin a_cancel_report b_load a_rollback look
