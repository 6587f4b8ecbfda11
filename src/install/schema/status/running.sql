-- An executor reports on the first job of a batch. The others are those that were claimed with it.
CREATE VIEW recur.running WITH (security_invoker) AS
WITH reports AS MATERIALIZED (
    SELECT r.*, j.owner, j.handler, j.started_at
    FROM recur.executor_reports() r
    JOIN recur.jobs j ON j.id = r.job_id AND j.attempt = r.attempt
)
SELECT j.id AS job_id, j.schedule_name, j.step, j.attempt, report.pid, j.started_at,
       report.done, report.total, report.note, report.last_message
FROM recur.jobs j
LEFT JOIN LATERAL (
    SELECT * FROM reports r
    WHERE r.job_id = j.id OR (r.owner = j.owner AND r.handler = j.handler AND r.started_at = j.started_at)
    ORDER BY r.job_id <> j.id
    LIMIT 1
) report ON true
WHERE j.state = 'running';
COMMENT ON VIEW recur.running IS 'The jobs that are running now, with what they have reported so far.';
COMMENT ON COLUMN recur.running.job_id IS 'The job.';
COMMENT ON COLUMN recur.running.schedule_name IS 'Its schedule, if it has one.';
COMMENT ON COLUMN recur.running.step IS 'Its step, if it belongs to one.';
COMMENT ON COLUMN recur.running.attempt IS 'Which attempt, from 1.';
COMMENT ON COLUMN recur.running.pid IS 'Its executor, as in pg_stat_activity; NULL for an outside worker.';
COMMENT ON COLUMN recur.running.started_at IS 'When the attempt started.';
COMMENT ON COLUMN recur.running.done IS 'How much is done, by its latest call of recur.progress.';
COMMENT ON COLUMN recur.running.total IS 'How much there is to do, by that call.';
COMMENT ON COLUMN recur.running.note IS 'The note of that call, cut at 2,000 bytes.';
COMMENT ON COLUMN recur.running.last_message IS 'Its latest notice or warning, cut at 2,000 bytes.';
