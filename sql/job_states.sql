\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

CREATE VIEW job AS
    SELECT state, attempt, max_attempts, started_at IS NOT NULL AS started, finished_at IS NOT NULL AS finished,
           last_error
    FROM recur.jobs;

SELECT recur.cancel(-1), recur.retry(-1);

-- cancel ends a pending job, and can be rolled back. A pending job cannot be retried.
SELECT recur.enqueue(queue => 'q', run_at => '2200-01-01') AS id \gset
BEGIN;
SELECT recur.cancel(:id);
ROLLBACK;
SELECT recur.retry(:id);
SELECT recur.cancel(:id) AS first, recur.cancel(:id) AS second;
TABLE job;

-- retry gives one more attempt, now, and can be rolled back. scheduled_for stays.
BEGIN;
SELECT recur.retry(:id);
ROLLBACK;
SELECT recur.retry(:id) AS first, recur.retry(:id) AS second;
TABLE job;
SELECT start(), recur.retry(:id);
SELECT break();
TABLE job;

-- A failed job cannot be cancelled. Retried, it keeps its errors.
SELECT recur.cancel(:id), recur.retry(:id);
SELECT start(), finish();
SELECT state, attempt FROM job;
SELECT attempt, message FROM recur.job_errors;

-- A job that succeeded is final.
SELECT recur.cancel(:id), recur.retry(:id);
CALL clear();

-- After max_attempts a job is failed, with one error for each attempt.
SELECT FROM recur.enqueue(queue => 'q', run_at => '2020-01-01', retry_delay => '0');
SELECT start(), break();
TABLE job;
SELECT start(), break();
SELECT start(), break();
SELECT start();
TABLE job;
SELECT attempt, message FROM recur.job_errors ORDER BY 1;

-- A job that is deleted or truncated by hand takes its own errors along.
SELECT FROM recur.enqueue(queue => 'q', run_at => '2020-01-01', max_attempts => 1);
SELECT start(), break();
DELETE FROM recur.jobs WHERE attempt = 3;
SELECT count(*) FROM recur.job_errors;
TRUNCATE recur.jobs;
SELECT count(*) FROM recur.job_errors;

-- retry is refused while an unfinished job holds the key.
SELECT recur.enqueue('SELECT 1', unique_key => 'k') AS id \gset
SELECT recur.cancel(:id);
SELECT recur.enqueue('SELECT 2', unique_key => 'k') AS holder \gset
SELECT left(outcome(format('retry(%s)', :id)), 5);
SELECT recur.cancel(:holder), recur.retry(:id);
SELECT recur.enqueue('SELECT 3', unique_key => 'k') = :id AS holds_key_again;
CALL clear();

-- Whether the wait after each failed attempt is the expected one. Only the wait itself is cut short.
CREATE FUNCTION backs_off(first_delay interval, expected interval[]) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    job bigint = recur.enqueue(queue => 'q', max_attempts => 1000, retry_delay => first_delay);
    delay interval;
    before timestamptz;
BEGIN
    FOREACH delay IN ARRAY expected LOOP
        UPDATE recur.jobs SET run_at = now() WHERE id = job;
        PERFORM start();
        before = clock_timestamp();
        PERFORM break();
        IF (SELECT run_at - delay NOT BETWEEN before AND clock_timestamp() FROM recur.jobs WHERE id = job) THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN recur.cancel(job);
END $$;
SELECT backs_off('10 s', '{10 s, 20 s, 40 s, 80 s, 160 s, 320 s, 640 s, 1280 s, 2560 s, 1 h, 1 h}');
SELECT backs_off('3 h', '{3 h, 3 h, 3 h}');

-- Doubling 99 times would overflow.
SELECT backs_off('1 h', array_fill(interval '1 h', ARRAY[100]));

:clean_up;
