\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- The defaults. A rollback leaves no trace.
BEGIN;
SELECT recur.enqueue('SELECT 1') AS id \gset
SELECT id = :id AS returned_id, schedule_id, schedule_name, owner::text = current_user AS owned, state,
       scheduled_for BETWEEN now() AND clock_timestamp() AS is_now, run_at = scheduled_for AS is_due, manual,
       attempt, max_attempts, command, handler, queue, payload, unique_key, started_at, finished_at, result,
       last_error
FROM recur.jobs \gx
ROLLBACK;
TABLE jobs;

-- Every argument by position. The job does not start before run_at.
SELECT FROM recur.enqueue(NULL, '2200-01-01', NULL, '[1]', 5, '1 minute', '1 hour', 'key', 'q');
SELECT scheduled_for, run_at, payload, max_attempts, retry_delay, timeout, unique_key, queue FROM recur.jobs;
SELECT start();
CALL clear();

-- While a job with a key is pending or running, the key gives its id and adds nothing.
SELECT recur.enqueue(queue => 'q', run_at => '2020-01-01', unique_key => 'k', retry_delay => '0') AS id \gset
\set again 'SELECT recur.enqueue(''SELECT 2'', ''2020-01-02'', unique_key => ''k'') = :id AS same_job'
:again;
SELECT start();
:again;
SELECT break();
:again;
SELECT scheduled_for, command FROM recur.jobs;

-- A finished job frees its key.
SELECT start(), finish();
:again;
TABLE jobs;
CALL clear();

-- Keys match exactly, also within one statement. NULL is no key.
SELECT key, count(DISTINCT recur.enqueue('SELECT 1', unique_key => key))
FROM unnest(ARRAY['k', 'K', '', NULL]) key, generate_series(1, 3) GROUP BY 1 ORDER BY 1;
CALL clear();

-- Each owner has its own keys, and a key that was rolled back is free.
BEGIN;
SELECT recur.enqueue('SELECT 1', unique_key => 'k') AS id \gset
CREATE ROLE regress_other_owner LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_other_owner;
SET ROLE regress_other_owner;
:again;
ROLLBACK;
:again;

-- Outside a job there is no current job.
SELECT recur.current_job() IS NULL AS is_null, (recur.current_job()).id;

:clean_up;
