
CREATE FUNCTION recur.local_time(instant timestamptz, time_zone text) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_local_time' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.local_time IS
    'Internal: an instant as the clocks of a zone show it; NULL for an unknown zone.';

CREATE VIEW recur.status WITH (security_invoker) AS
SELECT s.name,
       coalesce(regexp_replace(s.description, '^([^;]{57})[^;]{4,}', '\1...'), s.cron) AS description,
       CASE WHEN NOT s.paused THEN recur.local_time(s.next_fire_at, s.time_zone) END AS next_run,
       finished.states[1] COLLATE "default" AS last_outcome,
       finished.durations[1]::interval(3) AS last_duration,
       CASE WHEN getdatabaseencoding() = 'UTF8' AND pg_client_encoding() = 'UTF8'
            THEN translate(finished.marks, '+x', convert_from('\xe29c93e29c97', 'UTF8'))
            ELSE finished.marks
       END AS recent,
       judged.finding[1] AS verdict,
       judged.finding[2] AS reason,
       (statement_timestamp() - s.limited_since)::interval(0) AS limit_wait,
       judged.finding[3]::bigint AS job_id,
       coalesce(judged.finding[4], recur.error_of_run(judged.finding[3]::bigint)) AS error
FROM recur.conditions s
LEFT JOIN LATERAL (
    -- The rows arrive newest first. An ORDER BY in each aggregate would sort again for every schedule.
    SELECT array_agg(outcome) AS states,
           array_agg(duration) AS durations,
           reverse(string_agg(CASE outcome WHEN 'succeeded' THEN '+' WHEN 'failed' THEN 'x'
                                           WHEN 'cancelled' THEN 'c' ELSE 'e' END, '')) AS marks
    FROM (SELECT outcome, ended_at - started_at AS duration
          FROM recur.ended_runs r
          WHERE r.schedule_id BETWEEN s.id AND s.id
          ORDER BY r.schedule_id DESC, r.id DESC
          LIMIT 10) newest
) finished ON true
LEFT JOIN LATERAL (
    SELECT *
    FROM (SELECT id, outcome, ended_at FROM recur.ended_runs r
          WHERE r.schedule_id BETWEEN s.id AND s.id
          ORDER BY r.schedule_id DESC, r.id DESC
          LIMIT 10) newest
    WHERE outcome <> 'cancelled'
    LIMIT 1
) last ON true
CROSS JOIN LATERAL (SELECT s.open_failure AS id OFFSET 0) failure
CROSS JOIN LATERAL (
    -- The verdict, its reason, the run that it is about, and the error if that is not the run's own.
    SELECT coalesce(
        -- What would make the next run fail too comes first.
        CASE WHEN NOT s.has_work_ahead THEN NULL
             WHEN s.next_fire_at IS NOT NULL AND s.is_broken
                 THEN ARRAY['failing', 'it cannot be planned', failure.id::text, s.problem]
             WHEN s.lockout IS NOT NULL
                 THEN ARRAY['failing', 'its owner is locked out', failure.id::text, s.lockout]
             WHEN s.work_problem IS NOT NULL
                 THEN ARRAY['failing', CASE WHEN s.handler IS NOT NULL THEN 'its handler cannot be called' ELSE 'its work cannot start' END,
                            failure.id::text, s.work_problem]
             WHEN s.rows_problem IS NOT NULL THEN ARRAY['failing', 'its work cannot start', failure.id::text, s.rows_problem]
             WHEN s.missing_schedule IS NOT NULL
                 THEN ARRAY['failing', 'a schedule in its after is missing', s.awaiting_run::text,
                            format('schedule "%s" does not exist', s.missing_schedule)]
        END,
        -- Neither a pause nor the end of a schedule does the work that is missing.
        CASE WHEN failure.id = last.id THEN ARRAY['failing', 'its last run ' || last.outcome, failure.id::text]
             WHEN failure.id IS NOT NULL THEN ARRAY['failing', 'a failure is still open', failure.id::text]
             WHEN s.gap_at IS NOT NULL
                 THEN ARRAY['failing', 'max_backfill has dropped occurrences', NULL, recur.describe_gap(s.id, s.gap_at)]
             WHEN s.run_holding_rows IS NOT NULL
                 THEN ARRAY['failing', 'a run that has not succeeded holds its new rows', s.run_holding_rows::text]
             WHEN s.paused THEN '{paused}'
             WHEN NOT s.has_work_ahead THEN NULL
             WHEN s.erring_run IS NOT NULL THEN ARRAY['failing', 'an attempt has failed', s.erring_run::text]
             -- History from before failures were kept open has none that are.
             WHEN last.outcome <> 'succeeded' AND NOT EXISTS (
                      SELECT FROM recur.ended_runs r
                      WHERE r.schedule_id = s.id AND outcome = 'succeeded' AND ended_at >= last.ended_at OFFSET 0)
                 THEN ARRAY[CASE last.outcome WHEN 'failed' THEN 'failing' ELSE 'late' END, 'its last run ' || last.outcome,
                            last.id::text]
             WHEN s.unstoppable_run IS NOT NULL
                 THEN ARRAY['late', 'its job does not stop', s.unstoppable_run ->> 0, s.unstoppable_run ->> 1]
             WHEN s.lock_wait IS NOT NULL THEN ARRAY['late', 'it waits for a lock', s.lock_wait ->> 0, s.lock_wait ->> 1]
             WHEN s.is_held_up_by_schedule
                 THEN ARRAY['late', 'it waits for another schedule', s.awaiting_run::text,
                            format('schedule "%s" has not done its work', s.awaits)]
             WHEN s.run_behind_writers IS NOT NULL
                 THEN ARRAY['late', 'it waits for writers', s.run_behind_writers::text, recur.describe_writers(s.run_behind_writers)]
             WHEN s.oversleeping_run IS NOT NULL
                 THEN ARRAY['late', 'its run has snoozed past the next occurrence', s.oversleeping_run::text]
             WHEN s.skipped_by_hung_run > 0 THEN ARRAY['late', 'its run seems hung', s.oldest_run::text]
             WHEN s.next_fire_at IS NOT NULL AND s.is_stale THEN ARRAY['late', 'no success within expect_every', s.oldest_run::text]
             WHEN s.overdue_run IS NOT NULL THEN ARRAY['late', 'a job is overdue', s.overdue_run::text]
             WHEN s.occurrence_due_at < statement_timestamp() - interval '1 minute'
                 THEN ARRAY['late', 'an occurrence is overdue', s.oldest_run::text]
             WHEN s.run_behind_another IS NOT NULL THEN ARRAY['late', 'a job waits for an earlier run', s.run_behind_another::text]
        END,
        CASE WHEN s.next_fire_at IS NOT NULL THEN '{ok}'::text[]
             WHEN s.has_run_out THEN '{finished}'
             ELSE '{never fires}'
        END) COLLATE "default" AS finding
    -- Keeps the planner from working it out once for each use.
    OFFSET 0
) judged
ORDER BY s.name;

COMMENT ON VIEW recur.status IS 'How each schedule is doing. See also recur.health().';
COMMENT ON COLUMN recur.status.name IS 'The schedule.';
COMMENT ON COLUMN recur.status.description IS 'Its cron in words, cut at 60 characters, and then what its calendar does.';
COMMENT ON COLUMN recur.status.next_run IS 'Its next occurrence, in its own time zone; NULL while paused.';
COMMENT ON COLUMN recur.status.last_outcome IS 'How its newest finished run ended.';
COMMENT ON COLUMN recur.status.last_duration IS 'From the start of its first job''s last attempt until that run ended.';
COMMENT ON COLUMN recur.status.recent IS
    'Its newest ten finished runs, oldest first: a tick (or +) succeeded, a cross (or x) failed, c cancelled, e expired.';
COMMENT ON COLUMN recur.status.verdict IS 'ok, failing, late, paused, finished or never fires.';
COMMENT ON COLUMN recur.status.reason IS 'Why it is failing or late.';
COMMENT ON COLUMN recur.status.limit_wait IS 'How long its oldest due job with a limit has waited.';
COMMENT ON COLUMN recur.status.job_id IS 'The first job of the run that it is failing or late for, if there is one.';
COMMENT ON COLUMN recur.status.error IS 'That run''s error, or what is in its way.';
