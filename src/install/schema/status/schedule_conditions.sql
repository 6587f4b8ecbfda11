
-- What status, stats, health() and report() have in common, so that they cannot disagree.
--
-- Each column is worked out only if the query uses it. Here and in the views that follow, a schedule's
-- history is read with BETWEEN: with "=" the planner may walk the whole primary key backwards instead.
CREATE VIEW recur.conditions WITH (security_invoker) AS
SELECT s.id, s.name, s.owner, s.cron, s.handler, s.time_zone, s.next_fire_at, s.paused, s.waiting, s.expect_every,
       s.next_fire_at IS NULL AND recur.has_finished(s) AS has_run_out,
       s.problem IS NOT NULL OR NOT recur.can_fire(s) AS is_broken,
       recur.lockout(recur.role_oid(s.owner)) AS lockout,
       -- A spread puts off the job of the occurrence that waits, and a limit the start of the job that it waits for.
       CASE WHEN NOT s.waiting THEN s.next_fire_at
            WHEN work.limited_since IS NULL
            THEN greatest(s.next_fire_at + coalesce(s.spread, '0'), work.limited_start)
       END AS occurrence_due_at,
       work.limited_since,
       work.running_since,
       -- A retried run can end after younger ones, so these two look beyond the newest success. The second is
       -- asked of every schedule, and so looks less far.
       (SELECT max(ended_at)
        FROM (SELECT ended_at FROM recur.ended_runs r
              WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
              ORDER BY r.schedule_id DESC, r.id DESC LIMIT 10) newest) AS last_success_at,
       -- starts_at may be so far off that the sum would overflow.
       CASE WHEN s.starts_at > statement_timestamp() THEN NULL
            WHEN greatest(s.watched_since, s.starts_at) + s.expect_every < statement_timestamp() THEN NOT EXISTS (
           SELECT FROM (SELECT ended_at FROM recur.ended_runs r
                        WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
                        ORDER BY r.schedule_id DESC, r.id DESC LIMIT 3) newest
           WHERE ended_at + s.expect_every >= statement_timestamp())
       END AS is_stale,
       -- Overlap is what forbid is for, so only a run that also takes unusually long counts as hung.
       CASE WHEN s.overlap = 'forbid' AND work.running_since IS NOT NULL THEN (
           SELECT count
           FROM (SELECT * FROM recur.skips k WHERE k.schedule_id = s.id ORDER BY first_at DESC LIMIT 1) latest
           WHERE reason = 'overlap' AND last_at = s.last_due_at AND work.limited_since IS NULL
             AND (count >= 10 OR first_at + coalesce(s.spread, '0') < statement_timestamp() - interval '1 minute')
             AND last_at > greatest(work.running_since, work.limited_start)
             AND statement_timestamp() - work.running_since > ALL (
                     SELECT 2 * (ended_at - started_at) FROM recur.ended_runs r
                     WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded' AND started_at IS NOT NULL
                     ORDER BY r.schedule_id DESC, r.id DESC LIMIT 10))
       END AS skipped_by_hung_run,
       NOT s.paused AND (s.next_fire_at IS NOT NULL OR work.oldest_run IS NOT NULL) AS has_work_ahead,
       CASE WHEN s.handler IS NOT NULL THEN recur.handler_problem(s.handler, recur.role_oid(s.owner))
            WHEN s.command IS NOT NULL THEN recur.search_path_problem(s.search_path, recur.role_oid(s.owner))
            WHEN s.queue LIKE '%:%' THEN coalesce(
                recur.queue_problem(s.queue, recur.role_oid(s.owner)),
                (SELECT recur.unserved_queues()) ->> (split_part(s.queue, ':', 1) || ':'))
       END AS work_problem,
       CASE WHEN s.after IS NOT NULL THEN recur.missing_schedule(s.after, recur.role_oid(s.owner)) END AS missing_schedule,
       (SELECT id FROM recur.jobs j WHERE j.schedule_id = s.id AND is_open_failure
        ORDER BY scheduled_for DESC LIMIT 1) AS open_failure,
       (SELECT max(first_at) FROM recur.open_gaps g WHERE g.schedule_id = s.id) AS gap_at,
       work.oldest_run,
       work.erring_run,
       work.overdue_run,
       -- Under wait the next occurrence stands still. Under the other policies it has been dealt with.
       CASE WHEN s.waiting OR s.last_due_at > work.snoozing_for OR s.next_fire_at < statement_timestamp()
            THEN work.snoozing_run END AS oversleeping_run,
       work.awaiting_run,
       work.awaits,
       work.awaiting_since < statement_timestamp() - interval '1 minute' OR recur.needs_a_person(work.awaits) AS is_held_up_by_schedule,
       CASE WHEN least(work.writers_since, recur.writers_noted_at(work.run_behind_writers)) < statement_timestamp() - interval '1 minute'
            THEN work.run_behind_writers END AS run_behind_writers,
       CASE WHEN work.running_since IS NOT NULL THEN (SELECT recur.runs_behind_locks()) -> s.id::text END AS lock_wait,
       s.problem,
       recur.describe_schedule(s) AS description,
       CASE WHEN work.running_since IS NOT NULL THEN (SELECT recur.unstoppable_runs()) -> s.id::text END AS unstoppable_run,
       CASE WHEN work.oldest_run IS NOT NULL OR s.predecessor_id IS NOT NULL THEN recur.run_behind_another(s.id) END AS run_behind_another,
       CASE WHEN s.new_rows_of IS NOT NULL THEN recur.new_rows_problem(s.id) END AS rows_problem,
       CASE WHEN s.new_rows_of IS NOT NULL THEN recur.run_holding_rows(s.name, s.new_rows_of) END AS run_holding_rows
FROM recur.schedules s
LEFT JOIN LATERAL (
    SELECT min(run_id) AS oldest_run,
           min(run_id) FILTER (WHERE last_error IS NOT NULL) AS erring_run,
           min(run_id) FILTER (WHERE is_overdue AND recur.awaits_worker(blocked_by, limit_name, limit_key)) AS overdue_run,
           min(run_at) FILTER (WHERE state = 'pending' AND limit_name IS NOT NULL AND run_at <= statement_timestamp()
                                 AND coalesce(blocked_by, 'limit') = 'limit') AS limited_since,
           max(started_at) FILTER (WHERE limit_name IS NOT NULL) AS limited_start,
           min(running_since) AS running_since,
           min(run_id) FILTER (WHERE has_snoozed) AS snoozing_run,
           min(scheduled_for) FILTER (WHERE has_snoozed) AS snoozing_for,
           min(run_id) FILTER (WHERE blocked_by = 'schedule') AS awaiting_run,
           min(awaits) AS awaits,
           min(run_at) FILTER (WHERE blocked_by = 'schedule') AS awaiting_since,
           min(run_id) FILTER (WHERE blocked_by = 'writers') AS run_behind_writers,
           min(run_at) FILTER (WHERE blocked_by = 'writers') AS writers_since
    FROM recur.open_work w,
         LATERAL (SELECT state = 'pending' AND run_at < statement_timestamp() - interval '1 minute' AS is_overdue,
                         -- An earlier attempt has ended, and not in an error.
                         attempt > (state = 'running')::integer AND last_error IS NULL AS has_snoozed) judged
    -- The other gates hold a job for a pause, or behind one that is counted here.
    WHERE w.schedule_id = s.id AND coalesce(blocked_by, 'limit') IN ('limit', 'schedule', 'writers', 'bookmark')
) work ON true;

COMMENT ON VIEW recur.conditions IS 'Internal: the facts about each schedule from which its verdict follows.';
COMMENT ON COLUMN recur.conditions.id IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.name IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.owner IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.cron IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.time_zone IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.next_fire_at IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.paused IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.waiting IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.expect_every IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.has_run_out IS 'ends_at, COUNT or UNTIL has left it no occurrence.';
COMMENT ON COLUMN recur.conditions.is_broken IS 'It cannot be planned.';
COMMENT ON COLUMN recur.conditions.handler IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.lockout IS 'Why no worker could run its jobs as its owner.';
COMMENT ON COLUMN recur.conditions.occurrence_due_at IS 'From when its next occurrence is overdue; NULL behind a limit.';
COMMENT ON COLUMN recur.conditions.limited_since IS 'Since when its oldest job with a limit has been due.';
COMMENT ON COLUMN recur.conditions.running_since IS 'When its oldest run that is under way started.';
COMMENT ON COLUMN recur.conditions.last_success_at IS 'When a run last succeeded.';
COMMENT ON COLUMN recur.conditions.is_stale IS 'No run has succeeded within expect_every.';
COMMENT ON COLUMN recur.conditions.skipped_by_hung_run IS 'Under forbid, the occurrences lost to a run that seems hung.';
COMMENT ON COLUMN recur.conditions.has_work_ahead IS 'It is not paused, and has an occurrence to come or an unfinished job.';
COMMENT ON COLUMN recur.conditions.work_problem IS 'The error that its handler, command or queue would fail with before it began.';
COMMENT ON COLUMN recur.conditions.missing_schedule IS 'One that its after names, and that does not exist or is another role''s.';
COMMENT ON COLUMN recur.conditions.open_failure IS 'Its open failure with the latest occurrence.';
COMMENT ON COLUMN recur.conditions.gap_at IS 'The first_at of its latest row in recur.open_gaps.';
COMMENT ON COLUMN recur.conditions.oldest_run IS 'Its oldest run that has not ended.';
COMMENT ON COLUMN recur.conditions.erring_run IS 'The oldest such run in which an attempt has failed.';
COMMENT ON COLUMN recur.conditions.overdue_run IS 'The oldest with a job that a worker could have started a minute ago.';
COMMENT ON COLUMN recur.conditions.oversleeping_run IS 'The oldest that has been snoozing past the next occurrence.';
COMMENT ON COLUMN recur.conditions.awaiting_run IS 'The oldest that waits for another schedule.';
COMMENT ON COLUMN recur.conditions.awaits IS 'That schedule.';
COMMENT ON COLUMN recur.conditions.is_held_up_by_schedule IS 'It has waited over a minute, or that schedule is paused or has an open failure.';
COMMENT ON COLUMN recur.conditions.run_behind_writers IS 'The oldest that has waited over a minute for writers of its new rows.';
COMMENT ON COLUMN recur.conditions.lock_wait IS 'A run that has long waited for a lock, and behind whom.';
COMMENT ON COLUMN recur.conditions.problem IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.description IS 'Its timetable in words; NULL if its cron cannot be read.';
COMMENT ON COLUMN recur.conditions.unstoppable_run IS 'A run with a job that ignores its cancel or timeout, and its process.';
COMMENT ON COLUMN recur.conditions.run_behind_another IS 'One with no limit that has waited over a minute for its turn.';
COMMENT ON COLUMN recur.conditions.rows_problem IS 'Why the new rows of its table cannot be told.';
COMMENT ON COLUMN recur.conditions.run_holding_rows IS 'One that has ended without success, and keeps later ones from their new rows.';
