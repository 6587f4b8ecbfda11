
CREATE FUNCTION recur.progress(done bigint, total bigint = NULL, note text = NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_progress' LANGUAGE c;
COMMENT ON FUNCTION recur.progress IS 'Inside a job, shows at once in recur.running how far it has got.';

CREATE FUNCTION recur.executor_reports()
    RETURNS TABLE (job_id bigint, attempt integer, pid integer, done bigint, total bigint, note text, last_message text)
    AS 'MODULE_PATHNAME', 'recur_executor_reports' LANGUAGE c ROWS 4;
COMMENT ON FUNCTION recur.executor_reports IS
    'Internal: what each executor shows of its job, for the jobs that the caller may see.';
