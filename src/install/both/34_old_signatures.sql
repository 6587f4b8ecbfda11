
-- A view or BEGIN ATOMIC function that was made with 0.1.0 refers to these. A fresh install has them
-- too, so that its dump restores.

CREATE OR REPLACE FUNCTION recur.schedule_0_1(
    name text, cron text, command text = NULL, time_zone text = 'UTC', catch_up text = 'skip',
    max_backfill integer = 100, overlap text = 'wait', handler text = NULL, payload jsonb = '{}',
    max_attempts integer = 3, retry_delay interval = '10 seconds', timeout interval = NULL,
    expires_after interval = NULL, starts_at timestamptz = NULL, queue text = NULL
) RETURNS bigint LANGUAGE sql
RETURN recur.schedule(name, cron, command, time_zone, catch_up, max_backfill, overlap, handler, payload,
                      max_attempts, retry_delay, timeout, expires_after, starts_at, queue);
COMMENT ON FUNCTION recur.schedule_0_1 IS 'Internal: recur.schedule() as 0.1.0 declared it.';

CREATE OR REPLACE FUNCTION recur.enqueue_0_1(
    command text = NULL, run_at timestamptz = NULL, handler text = NULL, payload jsonb = '{}',
    max_attempts integer = 3, retry_delay interval = '10 seconds', timeout interval = NULL,
    unique_key text = NULL, queue text = NULL
) RETURNS bigint LANGUAGE sql
RETURN recur.enqueue(command, run_at, handler, payload, max_attempts, retry_delay, timeout, unique_key, queue);
COMMENT ON FUNCTION recur.enqueue_0_1 IS 'Internal: recur.enqueue() as 0.1.0 declared it.';

CREATE OR REPLACE FUNCTION recur.complete_0_1(job_id bigint, attempt integer) RETURNS boolean LANGUAGE sql
RETURN recur.complete(job_id, attempt);
COMMENT ON FUNCTION recur.complete_0_1 IS 'Internal: recur.complete() as 0.1.0 declared it.';

CREATE OR REPLACE FUNCTION recur.fail_0_1(job_id bigint, attempt integer, error text) RETURNS boolean LANGUAGE sql
RETURN recur.fail(job_id, attempt, error);
COMMENT ON FUNCTION recur.fail_0_1 IS 'Internal: recur.fail() as 0.1.0 declared it.';

CREATE FUNCTION recur.library_version() RETURNS text
    AS 'MODULE_PATHNAME', 'recur_library_version' LANGUAGE c STABLE PARALLEL SAFE;
COMMENT ON FUNCTION recur.library_version IS 'Internal: the version of the library that the server has loaded.';
