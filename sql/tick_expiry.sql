\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- A job that has not started within expires_after of scheduled_for is expired.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', expires_after => '1 hour', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-01 00:59:59');
TABLE jobs;
SELECT recur.tick('2020-01-01 01:00:01');
SELECT state, attempt, started_at, finished_at IS NOT NULL AS finished FROM recur.jobs;

-- The schedule goes on. A late job does not start even if no tick has seen that it is late.
SELECT recur.tick('2020-01-02'), start();
TABLE jobs;

-- retry ignores expires_after.
SELECT recur.retry(job_at('2020-01-01')), recur.tick('2020-01-02 12:00');
SELECT start();
CALL clear();

-- With coalesce, nothing that was missed is run, but an occurrence that is on time is.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'coalesce', expires_after => '1 hour',
                           starts_at => '2020-01-01');
SELECT recur.tick('2020-01-05 12:00');
SELECT recur.tick('2020-01-08 00:30');
TABLE jobs;
CALL clear();

-- Jobs that are held, behind another or by a pause, expire too.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', expires_after => '36 hours',
                           starts_at => '2020-01-01');
SELECT recur.tick('2020-01-04');
TABLE jobs;
SELECT recur.pause('s'), recur.tick('2020-01-05');
TABLE jobs;
CALL clear();

-- A new expires_after applies to pending jobs, but never to one that has started.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-02');
SELECT start(), break();
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', expires_after => '1 hour',
                           starts_at => '2020-01-01');
SELECT recur.tick('2020-01-02 12:00');
TABLE jobs;

:clean_up;
