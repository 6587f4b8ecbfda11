\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

SELECT recur.unschedule('unknown');

SELECT recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', starts_at => '2020-01-01') AS id \gset
SELECT recur.tick('2020-01-04');
SELECT start(), finish();
SELECT start();

-- A rollback leaves no trace.
BEGIN;
SELECT recur.unschedule('s');
ROLLBACK;
TABLE schedules;
TABLE jobs;
TABLE skips;

-- Pending jobs are cancelled, history stays, and what was due is counted.
SELECT recur.unschedule('s') AS first, recur.unschedule('s') AS second;
TABLE schedules;
TABLE jobs;
SELECT schedule_name, first_at, count = last_at::date - first_at::date + 1 AS counted, reason FROM skips;

-- The running job may finish. If it fails, it gets no further attempt.
BEGIN;
SELECT break();
SELECT state FROM jobs WHERE scheduled_for = '2020-01-02';
ROLLBACK;

-- The name is free for a new schedule, which waits for the old one's running job.
SELECT recur.schedule('s', '0 0 * * *', queue => 'q', starts_at => '2021-01-01') <> :id AS new_id;
SELECT recur.tick('2021-01-01'), start();
SELECT finish();
SELECT recur.tick('2021-01-01'), start();
SELECT finish();

-- A job of the old schedule can still be retried.
SELECT recur.retry(job_at('2020-01-04')), start();
TABLE jobs;

:clean_up;
