
CREATE FUNCTION recur.lag_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET intervalstyle = postgres
AS $$
#variable_conflict use_column
DECLARE
    checked_at constant timestamptz := clock_timestamp();
    grace constant interval := '1 minute';
    late_schedule record;
    waiting_schedule record;
    late_job record;
    late_queue record;
    limit_wait interval;
    stale record;
    hung record;
    starved record;
    locked record;
    oversleeping record;
    held_up record;
BEGIN
    SELECT name, checked_at - next_fire_at AS lag INTO late_schedule
    FROM recur.schedules
    WHERE next_fire_at < checked_at AND NOT paused AND NOT waiting AND problem IS NULL
    ORDER BY next_fire_at, id LIMIT 1;

    SELECT name, checked_at - occurrence_due_at AS lag,
           CASE WHEN lock_wait IS NOT NULL THEN 'That job waits for a lock: see lock_waits.'
                WHEN awaits IS NOT NULL THEN format('That job waits for schedule "%s": see its row in recur.status.', awaits)
                WHEN run_behind_writers IS NOT NULL THEN 'That job waits for writers: see its row in recur.status.'
                WHEN run_holding_rows IS NOT NULL THEN 'That job waits for an earlier run: see held_rows.'
           END AS cause
    INTO waiting_schedule
    FROM recur.conditions
    WHERE occurrence_due_at < checked_at AND NOT paused AND waiting
    ORDER BY occurrence_due_at, id LIMIT 1;

    SELECT id, checked_at - run_at AS lag INTO late_job
    FROM recur.jobs
    WHERE run_at < checked_at AND state = 'pending' AND NOT held AND queue IS NULL
      AND recur.awaits_worker(blocked_by, limit_name, limit_key)
    ORDER BY run_at, id LIMIT 1;

    SELECT queue, checked_at - run_at AS lag,
           prefix IN (SELECT substr(proname, 7) || ':' FROM pg_proc
                      WHERE pronamespace = 'recur'::regnamespace AND proname LIKE 'serve\_%'
                      UNION ALL
                      SELECT missing.prefix FROM recur.missing_companions() missing) AS is_served
    INTO late_queue
    FROM (SELECT queue, run_at, substring(queue FROM '^[^:]*:') AS prefix
          FROM recur.jobs
          WHERE run_at < checked_at AND state = 'pending' AND NOT held AND queue IS NOT NULL
            AND recur.awaits_worker(blocked_by, limit_name, limit_key)
          ORDER BY run_at, id LIMIT 1) oldest;

    SELECT checked_at - min(run_at) INTO limit_wait
    FROM recur.jobs
    WHERE run_at < checked_at AND state = 'pending' AND limit_name IS NOT NULL
      AND coalesce(blocked_by, 'limit') = 'limit';

    SELECT count(*) OVER () AS count, name, expect_every INTO stale
    FROM recur.conditions
    WHERE expect_every IS NOT NULL AND NOT paused AND NOT has_run_out AND is_stale
    ORDER BY name LIMIT 1;

    SELECT count(*) OVER () AS count, name, skipped_by_hung_run AS skipped, checked_at - running_since AS age INTO hung
    FROM recur.conditions
    WHERE id = ANY (ARRAY(SELECT DISTINCT schedule_id FROM recur.open_work WHERE running_since IS NOT NULL))
      AND NOT paused AND skipped_by_hung_run > 0 AND lock_wait IS NULL
    ORDER BY running_since LIMIT 1;

    -- An occurrence is lost for lack of executors if it passed while the job before it was due, and had not started.
    SELECT sum(count) AS count, min(name) AS example INTO starved
    FROM (SELECT k.schedule_name AS name, k.count
          FROM recur.skips k
          WHERE NOT k.kept AND k.recorded_at > checked_at - grace AND k.reason IN ('catch_up', 'overlap')
            AND k.first_at > pg_postmaster_start_time()
            AND EXISTS (
                SELECT FROM (SELECT * FROM recur.jobs j
                             WHERE j.schedule_id = k.schedule_id AND finished_at IS NULL AND run_id IS NULL AND NOT held
                             UNION ALL
                             (SELECT * FROM recur.jobs j
                              WHERE j.schedule_id BETWEEN k.schedule_id AND k.schedule_id
                                AND finished_at IS NOT NULL AND run_id IS NULL
                              ORDER BY j.schedule_id DESC, j.id DESC LIMIT 100)) j
                WHERE queue IS NULL AND limit_name IS NULL AND NOT manual AND attempt <= 1
                  AND run_at < k.first_at AND k.first_at < coalesce(started_at, finished_at, checked_at)
                  -- The job that a catch-up itself has made is old too, but has not waited.
                  AND (k.reason = 'overlap' OR started_at < k.recorded_at)
                  AND (state <> 'pending' OR attempt = 0))
          UNION ALL
          -- A waiting schedule records its skips only once its job has run.
          SELECT s.name, 1
          FROM recur.schedules s
          WHERE s.waiting AND NOT s.paused AND s.catch_up <> 'backfill' AND s.queue IS NULL AND s.limit_name IS NULL
            AND EXISTS (SELECT FROM recur.jobs j
                        WHERE j.schedule_id = s.id AND finished_at IS NULL AND run_id IS NULL
                          AND state = 'pending' AND NOT held AND attempt = 0 AND NOT manual AND run_at < s.next_fire_at)
            AND recur.next_occurrence(s, s.next_fire_at) < checked_at) lost;

    SELECT * INTO locked FROM recur.lock_waits() ORDER BY waited DESC LIMIT 1;

    SELECT count(*) OVER () AS count, name, oversleeping_run AS run INTO oversleeping
    FROM recur.conditions
    WHERE id = ANY (ARRAY(SELECT DISTINCT schedule_id FROM recur.open_work WHERE attempt > 0))
      AND NOT paused AND oversleeping_run IS NOT NULL
    ORDER BY oversleeping_run LIMIT 1;

    SELECT count(*) OVER () AS count, name, awaits, missing_schedule INTO held_up
    FROM recur.conditions
    WHERE id = ANY (ARRAY(SELECT id FROM recur.schedules WHERE after IS NOT NULL))
      AND has_work_ahead AND (missing_schedule IS NOT NULL OR is_held_up_by_schedule)
    ORDER BY missing_schedule IS NULL, name LIMIT 1;

    RETURN QUERY
    SELECT name, ok, value::numeric, detail COLLATE "default", remedy COLLATE "default"
    FROM (VALUES
        ('schedule_lag', (late_schedule.lag > grace) IS NOT TRUE, extract(epoch FROM late_schedule.lag),
         format('Schedule "%s" is overdue by %s.', late_schedule.name, late_schedule.lag::interval(0)),
         'Mend the checks above. Then look for an open transaction that has changed the schedule.'),
        ('overlap_lag', (waiting_schedule.lag > grace) IS NOT TRUE, extract(epoch FROM waiting_schedule.lag),
         format('Schedule "%s" has waited %s for its own unfinished job.',
                waiting_schedule.name, waiting_schedule.lag::interval(0)),
         coalesce(waiting_schedule.cause,
                  'If that job is stuck, recur.cancel() it and set a timeout. If this is normal, use overlap => ''forbid''.')),
        ('job_lag', (late_job.lag > grace) IS NOT TRUE, extract(epoch FROM late_job.lag),
         format('Job %s is overdue by %s.', late_job.id, late_job.lag::interval(0)),
         'Mend the checks above. If running jobs take every executor, raise recur.max_executors.'),
        ('queue_lag', (late_queue.lag > grace) IS NOT TRUE, extract(epoch FROM late_queue.lag),
         format('Queue "%s" has a job that is overdue by %s.', late_queue.queue, late_queue.lag::interval(0)),
         CASE WHEN late_queue.is_served THEN 'An extension sends this queue''s jobs. Mend the other checks, or let it send more at once.'
              ELSE 'Start more workers that call recur.claim() for this queue.' END),
        ('stale_schedules', stale.count IS NULL, stale.count,
         format('Schedule "%s" has had no successful run within its expect_every of %s.', stale.name, stale.expect_every),
         'See its row in recur.stats: its runs fail, hang or do not start.'),
        ('executor_shortage', starved.count IS NULL, starved.count,
         format('Schedule "%s" is skipping occurrences because its jobs wait for an executor.', starved.example),
         format('Raise recur.max_executors, now %s, or give the long jobs in recur.running a timeout or a limit.',
                current_setting('recur.max_executors'))),
        ('hung_runs', hung.count IS NULL, hung.count,
         format('Schedule "%s" has skipped %s occurrences for a run that started %s ago.',
                hung.name, hung.skipped, hung.age::interval(0)),
         'Look at its job in recur.running. If it is stuck, recur.cancel() it and set a timeout.'),
        ('lock_waits', locked.is_long IS NOT TRUE, extract(epoch FROM locked.waited),
         format('Job %s has waited %s for %s, behind %s.', locked.job_id, locked.waited::interval(0), locked.wanted,
                recur.describe_processes(locked.holders)),
         'End the transaction that is in its way. To have such a job fail instead, set lock_timeout for its owner.'),
        ('snoozing_runs', oversleeping.count IS NULL, oversleeping.count,
         format('Job %s of schedule "%s" has been snoozing past the next occurrence.', oversleeping.run, oversleeping.name),
         'See what it waits for, or recur.cancel() it. If it only has much to do, schedule it less often.'),
        ('awaited_schedules', held_up.count IS NULL, held_up.count,
         format('Schedule "%s" waits for schedule "%s", which %s.', held_up.name, coalesce(held_up.missing_schedule, held_up.awaits),
                CASE WHEN held_up.missing_schedule IS NULL THEN 'has not done its work' ELSE 'does not exist' END),
         CASE WHEN held_up.missing_schedule IS NULL THEN 'See that schedule''s row in recur.status.'
              ELSE 'Create that schedule again, or change after with recur.alter_schedule().' END),
        -- Only a measure: waiting is what a limit is for.
        ('limit_wait', true, extract(epoch FROM limit_wait), NULL, NULL)
    ) checks (name, ok, value, detail, remedy);
END
$$;
COMMENT ON FUNCTION recur.lag_checks IS 'Internal: the rows of recur.health() on work that is overdue.';
