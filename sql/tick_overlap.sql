\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- wait: while a job is pending or running, next_fire_at stays and nothing is decided.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-01');
SELECT recur.tick('2020-01-02'), start();
SELECT recur.tick('2020-01-04');
TABLE schedules;
TABLE skips;

-- Once it is free, catch_up decides.
SELECT finish(), recur.tick('2020-01-04');
TABLE jobs;
TABLE skips;

-- A cancelled job frees it too, and the policy at that time counts.
SELECT recur.tick('2020-01-07');
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'coalesce', starts_at => '2020-01-01');
SELECT recur.cancel(job_at('2020-01-02')), recur.tick('2020-01-07');
TABLE jobs;

-- So does a change to allow.
SELECT recur.tick('2020-01-08');
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', overlap => 'allow', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-08'), start();
CALL clear();

-- Jobs run one at a time, oldest first, and one that is retrying keeps its place.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', max_attempts => 2,
                           retry_delay => '0', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-04');
SELECT start(), break();
SELECT start(), break();

-- After a job fails for good the schedule goes on. Cancelling a held job starts no other.
SELECT start();
SELECT recur.cancel(job_at('2020-01-03')), start();
SELECT finish(), start();
TABLE jobs;
CALL clear();

-- forbid: an occurrence is skipped while a job is pending, running or in back-off.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', overlap => 'forbid', retry_delay => '1 day',
                           starts_at => '2020-01-01');
SELECT recur.tick('2020-01-01');
SELECT recur.tick('2020-01-02'), start();
SELECT recur.tick('2020-01-04'), break();
SELECT recur.tick('2020-01-05');
TABLE schedules;

-- A job in between starts a new run of skips.
SELECT recur.cancel(job_at('2020-01-01')), recur.tick('2020-01-06');
SELECT recur.tick('2020-01-07');
TABLE jobs;
TABLE skips;
CALL clear();

-- allow: jobs run beside each other.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', overlap => 'allow',
                           starts_at => '2020-01-01');
SELECT recur.tick('2020-01-01'), start();
SELECT recur.tick('2020-01-03'), start();

-- A change to wait holds the pending jobs until every running one has ended.
SELECT recur.tick('2020-01-05');
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', starts_at => '2020-01-01');
SELECT recur.complete(job_at('2020-01-01'), 1), start();
SELECT finish(), start();

:clean_up;
