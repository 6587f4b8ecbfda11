
CREATE FUNCTION recur.local_time(instant timestamptz, time_zone text) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_local_time' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.local_time IS
    'Internal: an instant as the clocks of a zone show it; NULL for an unknown zone.';

CREATE VIEW recur.status WITH (security_invoker) AS
SELECT s.name,
       CASE WHEN recur.can_plan(s.cron, s.time_zone) OR recur.can_plan(s.cron, 'UTC')
            THEN regexp_replace(recur.cron_describe(s.cron), '^(.{57}).{4,}', '\1...')
            ELSE s.cron
       END AS description,
       CASE WHEN NOT s.paused THEN recur.local_time(s.next_fire_at, s.time_zone) END AS next_run,
       finished.states[1] COLLATE "default" AS last_outcome,
       finished.durations[1]::interval(3) AS last_duration,
       CASE WHEN getdatabaseencoding() = 'UTF8' AND pg_client_encoding() = 'UTF8'
            THEN translate(finished.marks, '+x', convert_from('\xe29c93e29c97', 'UTF8'))
            ELSE finished.marks
       END AS recent,
       judged.finding[1] AS verdict,
       judged.finding[2] AS reason,
       (statement_timestamp() - s.limited_since)::interval(0) AS limit_wait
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
    SELECT outcome
    FROM (SELECT outcome FROM recur.ended_runs r
          WHERE r.schedule_id BETWEEN s.id AND s.id
          ORDER BY r.schedule_id DESC, r.id DESC
          LIMIT 10) newest
    WHERE outcome <> 'cancelled'
    LIMIT 1
) decisive ON true
CROSS JOIN LATERAL (
    SELECT CASE WHEN s.paused THEN '{paused}'::text[]
                WHEN s.has_run_out THEN '{finished}'
                WHEN s.next_fire_at IS NULL THEN '{never fires}'
                WHEN s.is_broken THEN '{failing, it cannot be planned}'
                WHEN s.is_locked_out THEN '{failing, its owner is locked out}'
                WHEN s.lacks_handler THEN '{failing, its handler cannot be called}'
                WHEN decisive.outcome = 'failed' THEN '{failing, its last run failed}'
                WHEN s.has_error THEN '{failing, an attempt has failed}'
                WHEN decisive.outcome = 'expired' THEN '{late, its last run expired}'
                WHEN s.skipped_by_hung_run > 0 THEN '{late, its run seems hung}'
                WHEN s.is_stale THEN '{late, no success within expect_every}'
                WHEN s.job_due_at < statement_timestamp() - interval '1 minute' THEN '{late, a job is overdue}'
                WHEN s.occurrence_due_at < statement_timestamp() - interval '1 minute'
                    THEN '{late, an occurrence is overdue}'
                ELSE '{ok}'
           END AS finding
    -- Keeps the planner from working it out once for each use.
    OFFSET 0
) judged
ORDER BY s.name;

COMMENT ON VIEW recur.status IS 'How each schedule is doing. See also recur.health().';
COMMENT ON COLUMN recur.status.name IS 'The schedule.';
COMMENT ON COLUMN recur.status.description IS 'Its cron in words, cut at 60 characters.';
COMMENT ON COLUMN recur.status.next_run IS 'Its next occurrence, in its own time zone; NULL while paused.';
COMMENT ON COLUMN recur.status.last_outcome IS 'How its newest finished run ended.';
COMMENT ON COLUMN recur.status.last_duration IS 'From the start of its first job''s last attempt until that run ended.';
COMMENT ON COLUMN recur.status.recent IS
    'Its newest ten finished runs, oldest first: a tick (or +) succeeded, a cross (or x) failed, c cancelled, e expired.';
COMMENT ON COLUMN recur.status.verdict IS 'ok, failing, late, paused, finished or never fires.';
COMMENT ON COLUMN recur.status.reason IS 'Why it is failing or late.';
COMMENT ON COLUMN recur.status.limit_wait IS 'How long its oldest due job with a limit has waited.';
