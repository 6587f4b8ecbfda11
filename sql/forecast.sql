SET client_min_messages = error;
SET timezone = 'UTC';
SET datestyle = ISO;
SET intervalstyle = postgres;
BEGIN;
DELETE FROM recur.jobs;
DELETE FROM recur.schedules;
\set start '''2099-03-06 21:30+00''::timestamptz'

SELECT * FROM recur.forecast('2 hours', '1 hour', :start);

-- A midnight stampede, beside what must not count.
SELECT count(recur.schedule('tenant ' || n, '0 0 * * *', 'SELECT 1')) FROM generate_series(1, 50) n;
SELECT count(recur.schedule(name, cron, 'SELECT 1', zone, starts_at => starts_at))
FROM (VALUES ('quarterly', '*/15 * * * *', 'UTC', NULL),
             ('paris', '0 2 * * *', 'Europe/Paris', NULL),
             ('starts later', '*/5 * * * *', 'UTC', timestamptz '2099-03-07 02:00+00'),
             ('never', '0 0 30 2 *', 'UTC', NULL),
             ('paused', '* * * * *', 'UTC', NULL),
             ('lost zone', '* * * * *', 'UTC', NULL)) s (name, cron, zone, starts_at);
SELECT recur.pause('paused');
UPDATE recur.schedules SET time_zone = 'Atlantis/Capital' WHERE name = 'lost zone';
SELECT recur.enqueue('SELECT 1', '2099-03-06 22:10+00') > 0 AS command,
       recur.enqueue(queue => 'mail', run_at => '2099-03-06 22:20+00') > 0 AS queued,
       recur.cancel(recur.enqueue('SELECT 1', '2099-03-06 23:10+00'));
SELECT * FROM recur.forecast('6 hours', '1 hour', :start);
DELETE FROM recur.jobs;
DELETE FROM recur.schedules;

-- The default slots.
SELECT horizon, count(*) AS slots, (array_agg(slot_start))[2] - min(slot_start) AS slot
FROM unnest('{10s, 1min, 10min, 1h, 12h, 1day, 7days, 1mon, 1year, 2years, 10years}'::interval[]) horizon,
     recur.forecast(horizon, after => :start)
GROUP BY horizon ORDER BY horizon;

-- From now, a day has each daily schedule once.
SELECT recur.schedule('daily', '0 0 * * *', 'SELECT 1') > 0 AS daily;
SELECT sum(runs) FROM recur.forecast();
DELETE FROM recur.schedules;

-- Days follow the session's calendar through a clock change, and long spans are not stepped through.
SELECT recur.schedule('every second', '* * * * * *', 'SELECT 1') > 0 AS every_second;
SET LOCAL timezone = 'America/New_York';
SELECT slot_start, runs FROM recur.forecast('3 days', '1 day', :start);
SELECT sum(runs) = extract(epoch FROM :start + interval '10 years' - :start) AS each_second
FROM recur.forecast('10 years', after => :start);

-- Every slot agrees with a plain count.
SELECT recur.unschedule('every second');
SELECT count(recur.schedule(cron || zone, cron, 'SELECT 1', zone))
FROM unnest('{30 2 * * *, */20 * * * *, 0 9 * * 1-5, 10 */7 1-3 * * *}'::text[]) cron,
     unnest('{UTC, America/New_York, Asia/Kathmandu}'::text[]) zone;
WITH slots AS (SELECT *, lead(slot_start, 1, 'infinity') OVER (ORDER BY slot_start) AS slot_end
               FROM recur.forecast('4 days', '50 minutes', :start)),
     each AS (SELECT at FROM recur.schedules, recur.cron_upcoming(cron, 400, :start, time_zone) at
              WHERE at <= :start + interval '4 days')
SELECT sum(runs), bool_and(runs = (SELECT count(*) FROM each WHERE at >= slot_start AND at < slot_end)) AS agree
FROM slots;

CREATE ROLE regress_forecast LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_forecast;
SET ROLE regress_forecast;
SELECT recur.schedule('own', '0 * * * *', 'SELECT 1') > 0 AS own;
SELECT sum(runs) FROM recur.forecast('5 hours', after => :start);
ROLLBACK;

\set SHOW_CONTEXT never
SELECT * FROM recur.forecast(NULL);
\echo :LAST_ERROR_SQLSTATE
SELECT * FROM recur.forecast('-1 day');
SELECT * FROM recur.forecast('11 years');
SELECT * FROM recur.forecast('1 day', '0');
SELECT * FROM recur.forecast('1 day', '1 second');
SELECT * FROM recur.forecast('1 year', '1 month -29 days');
SELECT * FROM recur.forecast(after => 'infinity');
SELECT * FROM recur.forecast(after => NULL);
