
CREATE VIEW recur.stats WITH (security_invoker) AS
SELECT s.name,
       s.owner,
       CASE WHEN NOT s.paused THEN s.next_fire_at END AS next_fire_at,
       s.last_success_at,
       failure.ended_at AS last_failure_at,
       s.running_since,
       (SELECT count(*) FROM recur.ended_runs r
        WHERE r.schedule_id = s.id AND outcome IN ('failed', 'expired')
          AND r.id > coalesce((SELECT id FROM recur.ended_runs r
                               WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
                               ORDER BY r.schedule_id DESC, r.id DESC LIMIT 1), 0)) AS failures_in_a_row,
       durations.median AS median_duration,
       durations.p95 AS p95_duration,
       coalesce((SELECT last_error FROM recur.open_work w
                 WHERE w.schedule_id = s.id AND last_error IS NOT NULL ORDER BY started_at DESC LIMIT 1),
                (SELECT last_error FROM recur.jobs j
                 WHERE j.run_id = failure.id AND finished_at IS NOT NULL AND state = 'failed'
                 ORDER BY finished_at LIMIT 1),
                (SELECT last_error FROM recur.jobs j WHERE j.id = failure.id)) AS last_error,
       (SELECT count(*) FROM recur.jobs j WHERE j.schedule_id = s.id AND is_open_failure) AS open_failures
FROM recur.conditions s
LEFT JOIN LATERAL (
    -- DISTINCT tells the planner that this is one row, so that a query which does not need it skips the search.
    SELECT DISTINCT ON (schedule_id) *
    FROM (SELECT * FROM recur.ended_runs r
          WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome IN ('failed', 'expired')
          ORDER BY r.schedule_id DESC, r.id DESC LIMIT 1) newest
) failure ON failure.schedule_id = s.id
LEFT JOIN LATERAL (
    SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY duration) AS median,
           percentile_cont(0.95) WITHIN GROUP (ORDER BY duration) AS p95
    FROM (SELECT ended_at - started_at AS duration FROM recur.ended_runs r
          WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
          ORDER BY r.schedule_id DESC, r.id DESC LIMIT 100) newest
) durations ON true;

COMMENT ON VIEW recur.stats IS 'Figures for each schedule, from the history that retention has left.';
COMMENT ON COLUMN recur.stats.name IS 'The schedule.';
COMMENT ON COLUMN recur.stats.owner IS 'The role that its jobs run as.';
COMMENT ON COLUMN recur.stats.next_fire_at IS 'Its next occurrence; NULL while paused.';
COMMENT ON COLUMN recur.stats.last_success_at IS 'When a run last ended succeeded.';
COMMENT ON COLUMN recur.stats.last_failure_at IS 'When its newest failed or expired run ended.';
COMMENT ON COLUMN recur.stats.running_since IS 'When its oldest run that is under way started.';
COMMENT ON COLUMN recur.stats.failures_in_a_row IS 'Failed and expired runs since its newest success.';
COMMENT ON COLUMN recur.stats.median_duration IS 'Of its newest 100 successful runs.';
COMMENT ON COLUMN recur.stats.p95_duration IS 'The 95th percentile of the same runs.';
COMMENT ON COLUMN recur.stats.last_error IS 'The error of a run that has not ended, or else of its newest failed run.';
COMMENT ON COLUMN recur.stats.open_failures IS 'Its failed and expired runs that have not been dealt with.';
