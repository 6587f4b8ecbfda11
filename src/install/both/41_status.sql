
CREATE OR REPLACE FUNCTION recur.local_time(instant timestamptz, time_zone text) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_local_time' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.local_time IS
    'Internal: an instant as the clocks of a zone show it; NULL for an unknown zone.';

CREATE OR REPLACE VIEW recur.status WITH (security_invoker) AS
SELECT s.name,
       CASE WHEN recur.can_plan(s.cron, 'UTC')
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
       CASE WHEN s.paused THEN 'paused'
            WHEN s.next_fire_at IS NULL THEN 'never fires'
            WHEN s.problem IS NOT NULL OR NOT recur.can_plan(s.cron, s.time_zone) THEN 'failing'
            WHEN finished.decisive = 'failed' OR unfinished.retrying THEN 'failing'
            WHEN finished.decisive = 'expired' THEN 'late'
            WHEN least(s.next_fire_at, unfinished.due_at) < statement_timestamp() - interval '1 minute'
                THEN 'late'
            ELSE 'ok'
       END AS verdict
FROM recur.schedules s
LEFT JOIN LATERAL (
    -- The rows arrive newest first. An ORDER BY in each aggregate would sort again for every schedule.
    SELECT array_agg(state) AS states,
           array_agg(duration) AS durations,
           (array_agg(state) FILTER (WHERE state <> 'cancelled'))[1] AS decisive,
           reverse(string_agg(CASE state WHEN 'succeeded' THEN '+' WHEN 'failed' THEN 'x'
                                         WHEN 'cancelled' THEN 'c' ELSE 'e' END, '')) AS marks
    FROM (SELECT j.state, j.finished_at - j.started_at AS duration
          FROM recur.jobs j
          -- With "=" the planner may walk the whole primary key backwards instead of jobs_history.
          WHERE j.schedule_id BETWEEN s.id AND s.id AND j.finished_at IS NOT NULL
          ORDER BY j.schedule_id DESC, j.id DESC
          LIMIT 10) newest
) finished ON true
LEFT JOIN LATERAL (
    SELECT bool_or(j.last_error IS NOT NULL) AS retrying,
           min(j.run_at) FILTER (WHERE j.state = 'pending') AS due_at
    FROM recur.jobs j
    WHERE j.schedule_id = s.id AND j.finished_at IS NULL AND NOT j.held
) unfinished ON true
ORDER BY s.name;

COMMENT ON VIEW recur.status IS 'How each schedule is doing. See also recur.health().';
COMMENT ON COLUMN recur.status.name IS 'The schedule.';
COMMENT ON COLUMN recur.status.description IS 'Its cron in words, cut at 60 characters.';
COMMENT ON COLUMN recur.status.next_run IS 'Its next occurrence, in its own time zone; NULL while paused.';
COMMENT ON COLUMN recur.status.last_outcome IS 'The state of its newest finished job.';
COMMENT ON COLUMN recur.status.last_duration IS 'From the start of that job''s last attempt until it finished.';
COMMENT ON COLUMN recur.status.recent IS
    'Its newest ten finished jobs, oldest first: a tick (or +) succeeded, a cross (or x) failed, c cancelled, e expired.';
COMMENT ON COLUMN recur.status.verdict IS 'ok, failing, late (by over a minute), paused or never fires.';
