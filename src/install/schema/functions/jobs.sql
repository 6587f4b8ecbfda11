
CREATE FUNCTION recur.enqueue(
    command text = NULL,
    run_at timestamptz = NULL,
    handler text = NULL,
    payload jsonb = '{}',
    max_attempts integer = 3,
    retry_delay interval = '10 seconds',
    timeout interval = NULL,
    unique_key text = NULL,
    queue text = NULL,
    priority integer = 3,
    limit_name text = NULL,
    limit_key text = NULL,
    expires_after interval = NULL,
    on_duplicate text = 'keep',
    on_failure text = NULL
) RETURNS bigint AS 'MODULE_PATHNAME', 'recur_enqueue' LANGUAGE c;
COMMENT ON FUNCTION recur.enqueue IS
    'Adds a one-off job, to run now or at run_at once this transaction commits. Returns its id.';

CREATE FUNCTION recur.cancel(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_cancel' LANGUAGE c;
COMMENT ON FUNCTION recur.cancel IS
    'Ends a pending job or interrupts a running one, at commit; for a first job, its run. False if there was nothing to do.';

CREATE FUNCTION recur.retry(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_retry' LANGUAGE c;
COMMENT ON FUNCTION recur.retry IS
    'Gives a failed, cancelled or expired job one more attempt, now; for a first job, those of its run. False if there is none.';

CREATE FUNCTION recur.mark_done(job_id bigint, note text = NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_mark_done' LANGUAGE c;
COMMENT ON FUNCTION recur.mark_done IS
    'Makes a failed, cancelled or expired job succeeded, for work that was done by hand; for a first job, those of its run. False if there is none.';

CREATE FUNCTION recur.current_job() RETURNS recur.jobs
    AS 'MODULE_PATHNAME', 'recur_current_job' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.current_job IS 'Inside a job, its own row; NULL elsewhere.';

CREATE FUNCTION recur.snooze(delay interval, job_id bigint = NULL, attempt integer = NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_snooze' LANGUAGE c;
COMMENT ON FUNCTION recur.snooze IS
    'Lets this attempt commit its work, and has the job run again after delay. An outside worker gives its job and attempt.';

CREATE FUNCTION recur.give_up(error text) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_give_up' LANGUAGE c;
COMMENT ON FUNCTION recur.give_up IS 'Raises an error that fails the job with no retry.';

CREATE FUNCTION recur.set_output(output jsonb) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_set_output' LANGUAGE c;
COMMENT ON FUNCTION recur.set_output IS 'Inside a job: stores up to 1 MB in its output column when it succeeds or snoozes.';

CREATE FUNCTION recur.step(
    name text,
    command text = NULL,
    after text[] = '{}',
    always boolean = false,
    for_each jsonb[] = '[0:0]={NULL}',  -- stands for none, since NULL is refused
    handler text = NULL,
    payload jsonb = NULL,
    queue text = NULL,
    max_attempts integer = NULL,
    retry_delay interval = NULL,
    timeout interval = NULL,
    priority integer = NULL,
    limit_name text = NULL,
    limit_key text = NULL
) RETURNS void AS 'MODULE_PATHNAME', 'recur_step' LANGUAGE c;
COMMENT ON FUNCTION recur.step IS
    'Inside a job: adds a step to its run, to start once this job and the steps in after have succeeded.';
