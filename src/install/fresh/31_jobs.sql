CREATE FUNCTION recur.enqueue(
    command text = NULL,
    run_at timestamptz = NULL,
    handler text = NULL,
    payload jsonb = '{}',
    max_attempts integer = 3,
    retry_delay interval = '10 seconds',
    timeout interval = NULL,
    unique_key text = NULL,
    queue text = NULL
) RETURNS bigint AS 'MODULE_PATHNAME', 'recur_enqueue' LANGUAGE c;
COMMENT ON FUNCTION recur.enqueue IS
    'Adds a one-off job, to run now or at run_at once this transaction commits. Returns its id.';

CREATE FUNCTION recur.cancel(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_cancel' LANGUAGE c;
COMMENT ON FUNCTION recur.cancel IS
    'Ends a pending job or interrupts a running one, at commit. False if there was nothing to do.';

CREATE FUNCTION recur.retry(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_retry' LANGUAGE c;
COMMENT ON FUNCTION recur.retry IS
    'Gives a failed, cancelled or expired job one more attempt, now. False for any other job.';

CREATE FUNCTION recur.current_job() RETURNS recur.jobs
    AS 'MODULE_PATHNAME', 'recur_current_job' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.current_job IS 'Inside a job, its own row; NULL elsewhere.';

