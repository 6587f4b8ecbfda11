\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- An occurrence is due from its very instant, and once.
SELECT FROM recur.schedule('s', '0 2 * * *', queue => 'q', overlap => 'allow', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-01 01:59:59.999999');
SELECT recur.tick('2020-01-01 02:00');
SELECT recur.tick('2020-01-01 02:00');

-- A rolled-back tick leaves nothing, and neither does a clock that steps back.
BEGIN;
SELECT recur.tick('2020-01-09');
ROLLBACK;
SELECT recur.tick('2019-06-01');
TABLE jobs;
TABLE skips;
TABLE schedules;

-- Setting next_fire_at back does not repeat an occurrence, even when its job is gone.
DELETE FROM recur.jobs;
UPDATE recur.schedules SET next_fire_at = '2020-01-01 02:00';
SELECT recur.tick('2020-01-02 02:00');
TABLE jobs;
CALL clear();

-- Five occurrences are due under each policy.
SELECT count(recur.schedule(policy, '0 2 * * *', queue => 'q', catch_up => policy, starts_at => '2020-01-01'))
FROM unnest(ARRAY['skip', 'backfill', 'coalesce']) policy;
SELECT recur.tick('2020-01-05 12:00');
TABLE jobs;
TABLE skips;
TABLE schedules;
CALL clear();

-- Reaching max_backfill is silent. Passing it draws a warning, and the oldest run.
SELECT FROM recur.schedule('s', '0 2 * * *', queue => 'q', catch_up => 'backfill', max_backfill => 2,
                           overlap => 'allow', starts_at => '2020-01-01');
SET client_min_messages = warning;
SELECT recur.tick('2020-01-02 12:00');
SELECT recur.tick('2020-01-07 12:00');
SET client_min_messages = error;
TABLE jobs;
TABLE skips;
CALL clear();

-- A five-second schedule that is two weeks behind has 241,921 occurrences due.
SELECT count(recur.schedule(policy, '*/5 * * * * *', queue => 'q', catch_up => policy, starts_at => '2020-01-01'))
FROM unnest(ARRAY['skip', 'backfill']) policy;
SELECT recur.tick('2020-01-15');
SELECT schedule_name, count(*), min(scheduled_for), max(scheduled_for) FROM jobs GROUP BY 1 ORDER BY 1;
TABLE skips;
TABLE schedules;
CALL clear();

-- A schedule follows its zone: 02:30 is skipped on 8 March, and 01:30 repeats on 1 November.
SELECT FROM recur.schedule('spring', '30 2 7-9 3 *', 'SELECT 1', 'America/New_York', 'backfill', starts_at => '2020-01-01');
SELECT FROM recur.schedule('autumn', '30 1 1,2 11 *', 'SELECT 1', 'America/New_York', 'backfill', starts_at => '2020-01-01');
SELECT recur.tick('2020-12-31');
TABLE jobs;
CALL clear();

-- One tick takes every due schedule, however many. By default it goes by the clock.
SELECT count(recur.schedule('tenant ' || n, '0 2 * * *', 'SELECT 1', starts_at => '2020-01-01'))
FROM generate_series(1, 1200) n;
SELECT recur.tick();
SELECT count(DISTINCT schedule_name), min(scheduled_for), max(scheduled_for) FROM jobs;

:clean_up;
