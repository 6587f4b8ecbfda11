# mark_done against retry, and against a rerun's success. The first to commit wins, so work that was done
# by hand does not run as well, and work that is running is not called done.

setup
{
    SET client_min_messages = error;
    SET recur.enabled = on;
    SELECT FROM recur.schedule('bill', '0 0 * * *', queue => 'q', catch_up => 'backfill', max_attempts => 1,
                               starts_at => '2020-01-01 00:00Z');
    SELECT FROM recur.tick('2020-01-01 12:00Z');
    SELECT FROM recur.claim('q'), recur.fail(id, attempt, 'broken');
}
teardown { TRUNCATE recur.schedules, recur.jobs, recur.job_errors, recur.skips, recur.requests; }

session marker
step m_begin { BEGIN; }
step mark { SELECT recur.mark_done(min(id), 'first') FROM recur.jobs; }
step m_commit { COMMIT; }
step m_rollback { ROLLBACK; }

session other
setup { SET recur.enabled = on; }
step o_begin { BEGIN; }
step o_begin_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM recur.jobs; }
step retry { SELECT recur.retry(min(id)) FROM recur.jobs; }
step o_mark { SELECT recur.mark_done(min(id), 'second') FROM recur.jobs; }
step rerun { SELECT count(*) FROM recur.rerun('bill', '2020-01-01 00:00Z', '2020-01-01 12:00Z'); }
step work { SELECT recur.complete(id, attempt) FROM recur.claim('q'); }
step review { SELECT recur.tick('2020-01-01 12:00Z'); }
step o_commit { COMMIT; }
step o_rollback { ROLLBACK; }
step show { SELECT state, substring(result FROM ': (.*)') AS note, is_open_failure FROM recur.jobs ORDER BY id; }

permutation m_begin mark retry m_commit work show
permutation m_begin mark retry m_rollback work show
permutation o_begin retry mark o_commit show
permutation o_begin retry mark o_rollback work show
permutation o_begin_repeatable mark retry o_commit work show
permutation m_begin mark o_mark m_commit show

# The rerun does not wait for the lock on the failure, and still closes it.
permutation rerun m_begin mark work m_rollback review show
