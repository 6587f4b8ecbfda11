-- An executor reports on the first job of a batch. The others are those that were claimed with it.
CREATE VIEW recur.running WITH (security_invoker) AS
WITH reports AS MATERIALIZED (
    SELECT r.*, j.owner, j.handler, j.started_at,
           ARRAY(SELECT DISTINCT unnest(pg_blocking_pids(r.pid)) ORDER BY 1) AS waiting_for
    FROM recur.executor_reports() r
    JOIN recur.jobs j ON j.id = r.job_id AND j.attempt = r.attempt
)
SELECT j.id AS job_id, j.schedule_name, j.step, j.attempt, report.pid, j.started_at,
       report.done, report.total, report.note, report.last_message, report.waiting_for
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
COMMENT ON COLUMN recur.running.waiting_for IS
    'The processes that keep it from a lock, as in pg_blocking_pids(); NULL for an outside worker.';

CREATE FUNCTION recur.describe_processes(pids integer[]) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (
        SELECT string_agg(CASE pid WHEN 0 THEN 'a prepared transaction'
                                   ELSE 'process ' || pid || coalesce(' (' || nullif(about, '') || ')', '') END,
                          ', ' ORDER BY pid)
        FROM unnest(pids) pid
        LEFT JOIN pg_stat_activity USING (pid)
        LEFT JOIN recur.executor_reports() USING (pid),
             concat_ws(', ', 'job ' || job_id, 'role ' || usename, state) about);
END
$$;
COMMENT ON FUNCTION recur.describe_processes IS 'Internal: some processes in words, as far as the caller may see them.';

-- A batch counts once, as its first job.
CREATE FUNCTION recur.lock_waits()
    RETURNS TABLE (job_id bigint, run_id bigint, schedule_id bigint, waited interval, is_long boolean, wanted text,
                   holders integer[])
    LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN QUERY
    SELECT j.id, coalesce(j.run_id, j.id), j.schedule_id, wait.length,
           -- Less than the minute that other lags get, because it keeps an executor from all other jobs.
           wait.length > '10 seconds',
           CASE WHEN l.locktype IN ('transactionid', 'tuple') THEN 'a locked row'
                WHEN l.locktype = 'virtualxid' THEN 'an older transaction'
                WHEN l.relation IS NOT NULL THEN 'a lock on ' || l.relation::regclass
                WHEN l.locktype = 'advisory' THEN 'an advisory lock'
                ELSE 'a lock' END,
           wait.pids
    FROM recur.executor_reports() r
    JOIN pg_locks l ON l.pid = r.pid AND NOT l.granted
    JOIN recur.jobs j ON j.id = r.job_id,
         LATERAL (SELECT coalesce(clock_timestamp() - l.waitstart, '0') AS length,
                         ARRAY(SELECT DISTINCT unnest(pg_blocking_pids(r.pid)) ORDER BY 1) AS pids) wait
    WHERE wait.pids <> '{}';
END
$$;
COMMENT ON FUNCTION recur.lock_waits IS 'Internal: the running jobs that wait for a lock, and who keeps them from it.';
