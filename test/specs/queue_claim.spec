# Concurrent claims never wait for each other and never share a job.

setup
{
    SET client_min_messages = error;
    SELECT count(recur.enqueue(queue => 'mail', payload => to_jsonb(n))) FROM generate_series(1, 3) n;
}
teardown { DELETE FROM recur.jobs; }

session a
setup { SET recur.enabled = on; }
step a_begin { BEGIN; }
step a_claim { SELECT payload, attempt FROM recur.claim('mail', 2); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { SET recur.enabled = on; SET client_min_messages = error; }
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM recur.jobs; }
step b_claim { SELECT payload, attempt FROM recur.claim('mail', 10); }
step b_begin { BEGIN; }
step b_cancel { SELECT recur.cancel(id) FROM recur.jobs WHERE payload = '1'; }
step b_enqueue { SELECT recur.enqueue(queue => 'mail', run_at => '2020-01-01', payload => '0') > 0; }
step b_commit { COMMIT; }
step b_look { SELECT payload, state FROM recur.jobs ORDER BY id; }

permutation a_begin a_claim b_claim a_commit b_claim
permutation a_begin a_claim b_claim a_rollback b_claim

# An old snapshot does not hand a job out again.
permutation b_snapshot a_claim b_claim b_commit

# A job that is being cancelled, or is not yet committed, is passed over.
permutation b_begin b_cancel b_enqueue a_claim b_commit a_claim b_look

# A cancel waits for the claim, and then takes the lease away.
permutation a_begin a_claim b_cancel a_commit b_look
