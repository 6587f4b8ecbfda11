# complete against all else that can touch a claimed job: the work commits only with the mark.

setup
{
    SET recur.enabled = on;
    SET client_min_messages = error;
    CREATE TABLE effects (worker text);
    CREATE TABLE job AS SELECT recur.enqueue(queue => 'mail', retry_delay => '0') AS id;
    SELECT attempt FROM recur.claim('mail', lease => '1 hour');

    -- The error's own text names the id.
    CREATE FUNCTION work(worker text, attempt integer) RETURNS text AS $$
    BEGIN
        INSERT INTO effects VALUES (worker);
        RETURN recur.complete((TABLE job), attempt);
    EXCEPTION WHEN object_not_in_prerequisite_state THEN
        RETURN 'lease lost';
    END $$ LANGUAGE plpgsql;
}
teardown
{
    DELETE FROM recur.jobs;
    DROP TABLE effects, job;
    DROP FUNCTION work;
}

session a
step a_begin { BEGIN; }
step a_repeatable_read { BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE effects; }
step a_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE effects; }
step a_work { SELECT work('a', 1); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET recur.enabled = on; }
step b_begin { BEGIN; }
step b_work { SELECT work('b', 1); }
step b_extend { SELECT recur.extend_lease(id, 1, '1 hour') FROM job; }
step b_let_lapse { SELECT recur.extend_lease(id, 1, '1 microsecond') FROM job; }
step b_fail { SELECT recur.fail(id, 1, 'gave up') FROM job; }
step b_cancel { SELECT recur.cancel(id) FROM job; }
step b_claim { SELECT attempt FROM recur.claim('mail'); }
step b_work_again { SELECT work('b', 2); }
step b_commit { COMMIT; }
step b_look { SELECT state, attempt, ARRAY(TABLE effects) AS effects FROM recur.jobs; }

# Two holders of one token: only one takes effect.
permutation a_begin a_work b_work a_commit b_look
permutation a_begin a_work b_work a_rollback b_look

# Whatever waited for a complete finds the job finished.
permutation a_begin a_work b_extend a_commit b_look
permutation a_begin a_work b_fail a_commit b_look
permutation a_begin a_work b_cancel a_commit b_look

# A complete that waited looks at the token again.
permutation b_begin b_cancel a_work b_commit b_look
permutation b_begin b_fail a_work b_commit b_look
permutation b_begin b_let_lapse a_work b_commit b_look
permutation b_begin b_extend a_work b_commit b_look

# A heartbeat from another connection does not fail the work's transaction.
permutation a_repeatable_read b_extend a_work a_commit b_look
permutation a_serializable b_extend a_work a_commit b_look

# A snapshot in which the lease still holds does not get past the fence.
permutation a_repeatable_read b_let_lapse b_claim a_work a_commit b_work_again b_look
