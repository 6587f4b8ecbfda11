\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- The job is scheduled for now, next_fire_at stays, and a rollback leaves no trace.
SELECT FROM recur.schedule('s', '0 0 * * *', 'SELECT 1', max_attempts => 5, starts_at => '2200-01-01');
BEGIN;
SELECT recur.trigger_now('s') AS id \gset
SELECT id = :id AS returned_id, schedule_name, state, manual, command, max_attempts,
       scheduled_for BETWEEN now() AND clock_timestamp() AS is_now, run_at = scheduled_for AS is_due
FROM recur.jobs;
TABLE schedules;
ROLLBACK;
TABLE jobs;
CALL clear();

-- It waits for a running job, and then goes before the jobs that are held.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', retry_delay => '1 day',
                           starts_at => '2020-01-01');
SELECT recur.tick('2020-01-03'), start();
SELECT FROM recur.trigger_now('s');
SELECT start();
SELECT finish(), start();
SELECT start();
SELECT finish(), start();

-- It does not wait for a job that is in back-off, and that job keeps its place.
SELECT break();
SELECT FROM recur.trigger_now('s');
SELECT start();
SELECT finish(), start();
CALL clear();

-- It ignores pause and expires_after. Each call is one job, and they run one at a time.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', overlap => 'forbid', expires_after => '1 microsecond',
                           starts_at => '2200-01-01');
SELECT recur.pause('s');
SELECT recur.trigger_now('s') <> recur.trigger_now('s') AS two_jobs;
SELECT recur.tick('2200-06-01');
SELECT start();
SELECT finish(), start();
SELECT finish();
TABLE schedules;
CALL clear();

-- Under allow it runs beside the others.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', overlap => 'allow', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-01'), start();
SELECT FROM recur.trigger_now('s');
SELECT start();
CALL clear();

-- While pending it takes a new max_attempts, but once retried it has one attempt.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', starts_at => '2200-01-01');
SELECT recur.trigger_now('s') AS id \gset
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', starts_at => '2200-01-01', max_attempts => 5);
SELECT max_attempts FROM recur.jobs;
SELECT recur.cancel(:id), recur.retry(:id);
SELECT max_attempts FROM recur.jobs;
CALL clear();

-- A retried job is like it: it ignores pause and held jobs, and waits for a running one.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-03'), start();
SELECT recur.cancel(job_at('2020-01-03')), recur.pause('s');
SELECT recur.retry(job_at('2020-01-03')), start();
SELECT finish(), start();
SELECT finish(), start();
TABLE jobs;

:clean_up;
