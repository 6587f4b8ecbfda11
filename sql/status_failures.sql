-- A failure stays open until it is dealt with. test/t/status/model.pl plays random histories of the same.
\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

BEGIN;
CREATE ROLE regress_failure_owner LOGIN;
CREATE ROLE regress_failure_other LOGIN;
CREATE ROLE regress_failure_monitor IN ROLE pg_monitor;
GRANT USAGE ON SCHEMA recur, regress TO regress_failure_owner, regress_failure_other, regress_failure_monitor;
CREATE VIEW seen AS
SELECT verdict, reason, (SELECT day FROM recur.jobs WHERE id = job_id), error,
       (SELECT value FROM recur.health() WHERE name = 'open_failures') AS open
FROM recur.status;
GRANT SELECT ON seen TO PUBLIC;
-- It ends, so that it is not late once its days are done.
CREATE FUNCTION define(catch_up text, days integer, max_backfill integer = 100) RETURNS boolean
    RETURN recur.schedule('bill', '0 0 * * *', queue => 'q', catch_up => catch_up, max_backfill => max_backfill, max_attempts => 1,
                          starts_at => '2020-01-01', ends_at => date '2020-01-01' + days - 1) > 0;
-- Works off one job for each letter: s succeeds and f fails.
CREATE FUNCTION work(letters text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    letter text;
    jobs bigint := 0;
BEGIN
    FOREACH letter IN ARRAY string_to_array(letters, NULL) LOOP
        PERFORM start();
        jobs := jobs + CASE letter WHEN 's' THEN finish() ELSE break() END;
    END LOOP;
    RETURN jobs;
END
$$;
SAVEPOINT empty;

-- Under backfill, later days do not make up for one that has failed.
SET ROLE regress_failure_owner;
SELECT define('backfill', 14);
RESET ROLE;
SELECT recur.tick();
SELECT work('sfssssssssssss');
SELECT job_at('2020-01-02') AS failed \gset
TABLE seen;
SELECT detail, replace(remedy, :'failed', 'N') AS remedy FROM recur.health() WHERE name = 'open_failures';
SAVEPOINT failed;

-- Nor does a pause, a retry that fails or is cancelled, or a rerun of another day.
SELECT recur.pause('bill');
TABLE seen;
SELECT recur.resume('bill'), recur.retry(:failed), work('f'), recur.retry(:failed), recur.cancel(:failed);
SELECT count(*) FROM recur.rerun_days('bill', '2020-01-03');
SELECT work('s');
TABLE seen;
ROLLBACK TO failed;

-- A retry that succeeds does, and so does a rerun, also for an earlier rerun that has failed.
SELECT recur.retry(:failed), work('s');
TABLE seen;
ROLLBACK TO failed;
SELECT count(*) FROM recur.rerun_days('bill', '2020-01-02');
SELECT work('f');
TABLE seen;
SELECT count(*) FROM recur.rerun_days('bill', '2020-01-02');
SELECT work('s');
TABLE seen;
ROLLBACK TO failed;

-- Retention keeps it, with its error, for as long as it is open.
UPDATE recur.jobs SET finished_at = finished_at - interval '1 year';
SELECT recur.tick();
SELECT count(*), min(day), (SELECT count(*) FROM recur.job_errors) AS errors FROM recur.jobs;
SELECT count(*) FROM recur.rerun_days('bill', '2020-01-02');
SELECT work('s'), recur.tick();
SELECT count(*) FROM recur.jobs WHERE state = 'failed';
ROLLBACK TO failed;

-- A deploy that unschedules and schedules keeps it too.
SET ROLE regress_failure_owner;
SELECT recur.unschedule('bill');
SELECT ok FROM recur.health() WHERE name = 'open_failures';
SELECT define('backfill', 14);
TABLE seen;
ROLLBACK TO failed;

-- mark_done is for those who may retry.
SET ROLE regress_failure_other;
SELECT replace(outcome(format('mark_done(%s)', :failed)), 'job ' || :failed, 'job N');
SET ROLE regress_failure_monitor;
SELECT replace(outcome(format('mark_done(%s)', :failed)), 'job ' || :failed, 'job N');
RESET ROLE;
REVOKE EXECUTE ON FUNCTION recur.retry FROM PUBLIC;
SET ROLE regress_failure_owner;
SELECT outcome(format('mark_done(%s)', :failed));
ROLLBACK TO failed;
SELECT outcome('mark_done(NULL)') UNION ALL SELECT outcome(format('mark_done(%s, repeat(''x'', 70000))', :failed));

-- It says who did it and why, and keeps the error. The time until then is no duration.
UPDATE recur.jobs SET started_at = finished_at - CASE WHEN id = :failed THEN interval '3 days' ELSE '1 second' END;
SET ROLE regress_failure_owner;
SELECT recur.mark_done(:failed, 'billed by hand'), recur.mark_done(:failed, 'twice') AS again, recur.retry(:failed);
SELECT state, replace(result, '(session user ' || session_user, '(session user N') AS result, last_error
FROM recur.jobs WHERE id = :failed;
TABLE seen;
SELECT p95_duration, open_failures FROM recur.stats;
ROLLBACK TO failed;
SET SESSION AUTHORIZATION regress_failure_owner;
SELECT recur.mark_done(:failed);
SELECT result FROM recur.jobs WHERE id = :failed;
ROLLBACK TO empty;

-- It takes a job that has ended without success, and no other.
SELECT count(recur.enqueue(queue => 'q', payload => to_jsonb(wanted), max_attempts => 1 + (wanted = 'retrying')::integer,
                           run_at => now() - interval '1 hour', expires_after => CASE wanted WHEN 'expired' THEN interval '1 s' END))
FROM unnest('{running, retrying, succeeded, failed, cancelled, expired}'::text[]) wanted;
SELECT count(CASE payload ->> 0 WHEN 'running' THEN NULL WHEN 'succeeded' THEN recur.complete(id, attempt)
                                WHEN 'cancelled' THEN recur.cancel(id) ELSE recur.fail(id, attempt, 'broken') END)
FROM recur.claim('q', 10);
SELECT recur.enqueue(queue => 'q', payload => '"pending"') > 0 AS enqueued;
SELECT payload, state, recur.mark_done(id) FROM recur.jobs ORDER BY id;
SELECT state, count(*) FROM recur.jobs GROUP BY 1 ORDER BY 1;
SELECT recur.mark_done(-1);
ROLLBACK TO empty;

-- Under the other policies a later success is enough, but not that of an earlier day.
SELECT define('skip', 3);
SELECT recur.tick('2020-01-01'), work('f'), recur.tick('2020-01-02'), work('s');
SELECT count(*) FROM recur.jobs WHERE is_open_failure;
SELECT recur.tick('2020-01-03'), work('f');
SELECT count(*) FROM recur.rerun_days('bill', '2020-01-01');
SELECT work('s');
TABLE seen;
-- trigger_now repeats the latest occurrence, so a success of that makes up for it.
SELECT recur.trigger_now('bill') > 0 AS triggered, work('f');
SELECT count(*) FROM recur.rerun_days('bill', '2020-01-03');
SELECT work('s');
TABLE seen;
ROLLBACK TO empty;

-- An expired run is a failure.
SELECT define('backfill', 1), recur.alter_schedule('bill', expires_after => '1 hour') > 0 AS altered, recur.tick(), start();
TABLE seen;
ROLLBACK TO empty;

-- A run that fails after a deploy has replaced its schedule is the new one's failure.
SELECT define('backfill', 1), recur.tick(), start(), recur.unschedule('bill'), define('backfill', 1), break(), recur.tick();
TABLE seen;
ROLLBACK TO empty;

-- So is one that fails between the two calls.
SELECT define('backfill', 1), recur.alter_schedule('bill', max_attempts => 2) > 0 AS altered, recur.tick(), start(),
       recur.unschedule('bill'), break(), recur.tick(), define('backfill', 1);
TABLE seen;
ROLLBACK TO empty;

-- The days that were waiting at a deploy are open too, but only under backfill, and not one that a person had cancelled.
SELECT define('backfill', 4), recur.tick(), work('s'), recur.cancel(job_at('2020-01-04')), recur.unschedule('bill');
SAVEPOINT removed;
SELECT define('backfill', 4);
TABLE seen;
SELECT recur.retry(job_at('2020-01-02')), work('s'), (SELECT count(*) FROM recur.rerun_days('bill', '2020-01-03')), work('s');
TABLE seen;
ROLLBACK TO removed;
SELECT define('skip', 4);
TABLE seen;
ROLLBACK TO empty;

-- However old a failure or a gap is, it waits for a namesake as long as recur.retention keeps the removal itself.
SELECT define('backfill', 3, max_backfill => 2), recur.tick(), work('fs');
UPDATE recur.jobs SET finished_at = finished_at - interval '2 days';
UPDATE recur.skips SET recorded_at = recorded_at - interval '2 days';
SET LOCAL recur.retention = '1d';
SELECT recur.unschedule('bill'), recur.tick();
SAVEPOINT removed;
SELECT define('backfill', 3);
TABLE seen;
ROLLBACK TO removed;
UPDATE recur.schedule_changes SET changed_at = changed_at - interval '2 days';
SELECT recur.tick(), recur.tick();
SELECT (SELECT count(*) FROM recur.jobs) AS jobs, (SELECT count(*) FROM recur.skips) AS skips;
ROLLBACK TO empty;

-- What max_backfill drops shows until it is rerun, also after a deploy, or for a week.
SELECT define('backfill', 5, max_backfill => 2), recur.tick(), work('ss');
TABLE seen;
SAVEPOINT dropped;
SELECT recur.unschedule('bill'), define('backfill', 5);
SELECT count(*) FROM recur.rerun_days('bill', '2020-01-04');
SELECT work('s');
SELECT replace(remedy, 'SELECT', 'SELECT count(*) FROM') FROM recur.health() WHERE name = 'open_failures' \gexec
SELECT work('s');
SELECT verdict, remedy FROM recur.status, recur.health() check_of WHERE check_of.name = 'open_failures';
SELECT count(*) FROM recur.rerun_days('bill', '2020-01-05');
SELECT work('s');
TABLE seen;
ROLLBACK TO dropped;
UPDATE recur.skips SET recorded_at = now() - interval '167 hours';
SET LOCAL recur.retention = 0;
SELECT recur.tick();
SELECT verdict FROM recur.status;
UPDATE recur.skips SET recorded_at = now() - interval '169 hours';
TABLE seen;
ROLLBACK;
:clean_up;
