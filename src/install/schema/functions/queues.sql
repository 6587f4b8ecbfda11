
CREATE FUNCTION recur.claim(queue text, max_jobs integer = 1, lease interval = '5 minutes')
    RETURNS SETOF recur.jobs AS 'MODULE_PATHNAME', 'recur_claim' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION recur.claim IS
    'Leases the caller''s due jobs in a queue to a worker outside the server, by priority and then oldest first.';

CREATE FUNCTION recur.complete(job_id bigint, attempt integer, output jsonb = NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_complete' LANGUAGE c;
COMMENT ON FUNCTION recur.complete IS
    'Marks a claimed job succeeded. Call it in the transaction that does the work: it raises if the lease is lost.';

CREATE FUNCTION recur.fail(job_id bigint, attempt integer, error text, retry boolean = true) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_fail' LANGUAGE c;
COMMENT ON FUNCTION recur.fail IS 'Records a failed attempt of a claimed job. False if the lease is lost.';

CREATE FUNCTION recur.extend_lease(job_id bigint, attempt integer, lease interval) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_extend_lease' LANGUAGE c;
COMMENT ON FUNCTION recur.extend_lease IS
    'Makes a claimed job''s lease run for this long from now. False if the lease is lost.';
