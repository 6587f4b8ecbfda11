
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

CREATE OR REPLACE FUNCTION recur.cancel(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_cancel' LANGUAGE c;
COMMENT ON FUNCTION recur.cancel IS
    'Ends a pending job or interrupts a running one, at commit; for a first job, its run. False if there was nothing to do.';

CREATE OR REPLACE FUNCTION recur.retry(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_retry' LANGUAGE c;
COMMENT ON FUNCTION recur.retry IS
    'Gives a failed, cancelled or expired job one more attempt, now; for a first job, those of its run. False if there is none.';

CREATE OR REPLACE FUNCTION recur.current_job() RETURNS recur.jobs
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
COMMENT ON FUNCTION recur.set_output IS 'Inside a job: stores up to 1 MB in its output column when it succeeds.';

CREATE FUNCTION recur.step(
    name text,
    command text = NULL,
    after text[] = '{}',
    always boolean = false,
    for_each jsonb[] = NULL,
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

CREATE VIEW recur.runs WITH (security_invoker) AS
SELECT j.id, j.schedule_name, j.scheduled_for,
       CASE WHEN j.finished_at IS NULL OR j.run_state = 'pending' THEN 'running'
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
    'running until all its jobs have ended; then failed if any failed or expired, cancelled if any was, or succeeded.';
COMMENT ON COLUMN recur.runs.started_at IS 'When the latest attempt of the first job started.';
COMMENT ON COLUMN recur.runs.finished_at IS 'When its last job ended.';
COMMENT ON COLUMN recur.runs.jobs IS 'How many jobs it has, the first included.';
COMMENT ON COLUMN recur.runs.failed_jobs IS 'How many of them have failed or expired.';

CREATE FUNCTION recur.set_limit(name text, max_running integer = NULL, rate integer = NULL, per interval = '1 second')
    RETURNS void AS 'MODULE_PATHNAME', 'recur_set_limit' LANGUAGE c;
COMMENT ON FUNCTION recur.set_limit IS
    'Creates or redefines a limit: the most jobs that run at once, and the most that start in any stretch of per.';

CREATE FUNCTION recur.drop_limit(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_drop_limit' LANGUAGE c;
COMMENT ON FUNCTION recur.drop_limit IS 'Removes a limit that no schedule or unfinished job uses. False for an unknown name.';
