CREATE VIEW recur.runs WITH (security_invoker) AS
SELECT j.id, j.schedule_name, j.scheduled_for,
       CASE WHEN j.state = 'pending' AND j.attempt = 0 AND j.run_at > statement_timestamp() THEN 'pending'
            WHEN j.finished_at IS NULL OR j.run_state = 'pending' THEN 'running'
            WHEN j.state = 'expired' THEN 'failed'
            ELSE coalesce(j.run_state, j.state)
       END COLLATE "default" AS state,
       j.started_at,
       CASE WHEN j.run_state IS NULL THEN j.finished_at ELSE j.run_finished_at END AS finished_at,
       1 + CASE WHEN j.run_state IS NULL THEN 0
                ELSE (SELECT coalesce(sum(s.jobs), 0) FROM recur.steps s WHERE s.run_id = j.id) END AS jobs,
       (j.state IN ('failed', 'expired'))::integer
         + CASE WHEN j.run_state IS NULL THEN 0
                ELSE (SELECT count(*) FROM recur.jobs f
                      WHERE f.run_id = j.id AND f.finished_at IS NOT NULL AND f.state = 'failed') END AS failed_jobs
FROM recur.jobs j
WHERE j.run_id IS NULL;

COMMENT ON VIEW recur.runs IS 'One row for each first job, taken together with its steps.';
COMMENT ON COLUMN recur.runs.id IS 'The id of the first job.';
COMMENT ON COLUMN recur.runs.schedule_name IS 'The name of its schedule.';
COMMENT ON COLUMN recur.runs.scheduled_for IS 'The occurrence that it stands for, or its first run_at.';
COMMENT ON COLUMN recur.runs.state IS
    'pending until it is due; running until all its jobs have ended; then failed if any failed or expired, cancelled if any was, or succeeded.';
COMMENT ON COLUMN recur.runs.started_at IS 'When the latest attempt of the first job started.';
COMMENT ON COLUMN recur.runs.finished_at IS 'When its last job ended.';
COMMENT ON COLUMN recur.runs.jobs IS 'How many jobs it has, the first included.';
COMMENT ON COLUMN recur.runs.failed_jobs IS 'How many of them have failed or expired.';
