\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = error;
BEGIN;
\set ON_ERROR_ROLLBACK on
DELETE FROM recur.jobs;
DELETE FROM recur.schedules;
DELETE FROM recur.skips;

-- 2427 has the calendar of 2027, and stays in the future.
CREATE FUNCTION pg_temp.coming(name text, count integer = 3, after timestamptz = '2427-05-01') RETURNS text
LANGUAGE sql AS $$ SELECT string_agg(to_char(t, 'Dy MM-DD HH24:MI'), ', ') FROM recur.upcoming(name, count, after) t $$;
CREATE FUNCTION pg_temp.fired(name text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(to_char(scheduled_for, 'MM-DD'), ' ' ORDER BY scheduled_for) FROM recur.jobs WHERE schedule_name = name $$;
CREATE FUNCTION pg_temp.add(name text, cron text, when_closed text = 'skip', zone text = 'UTC') RETURNS void
LANGUAGE sql AS $$
    SELECT FROM recur.schedule(name, cron, 'SELECT 1', zone, catch_up => 'backfill', overlap => 'allow',
                               starts_at => '2427-05-01', calendar => 'bank', when_closed => when_closed) $$;

-- Dates are stored in order, and the same calendar again changes nothing.
SELECT recur.set_calendar('bank', '{2427-07-05, 2427-05-31, 2427-07-05}', '{0, 6}');
SELECT ctid AS stored FROM recur.calendars WHERE name = 'bank' \gset
SELECT recur.set_calendar('bank', '{2427-05-31, 2427-07-05}', NULL, NULL);
SELECT name, closed, weekend, open, valid_until, ctid = :'stored' FROM recur.calendars WHERE name = 'bank';

SAVEPOINT empty;
SELECT FROM pg_temp.add('last', 'extended 0 9 L * *', 'Previous');
SELECT FROM pg_temp.add('third', 'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=3;BYHOUR=9');
SELECT FROM pg_temp.add('first', '0 9 1 * *', 'previous');
SELECT FROM pg_temp.add('next', '0 9 29-31 * *', 'next');
SELECT FROM pg_temp.add('skip', '0 9 28-31 * *');
SELECT FROM pg_temp.add('count', 'DTSTART:24270527T090000 RRULE:FREQ=DAILY;COUNT=3');
SELECT FROM pg_temp.add('period', 'extended every 50 hours');
SELECT FROM pg_temp.add('tokyo', '0 1 31 * *', 'next', 'Asia/Tokyo');
SELECT name, pg_temp.coming(name, 4) FROM recur.schedules ORDER BY id;

-- The scheduler, upcoming and forecast see the same occurrences, and a closed day leaves no skip.
CREATE TEMP TABLE promised AS
SELECT name, t FROM recur.schedules, recur.upcoming(name, 200, '2427-05-01') t WHERE t <= '2427-09-01';
SELECT count(*), bool_and(runs = (SELECT count(*) FROM promised WHERE date_trunc('day', t) = slot_start))
FROM recur.forecast('4 months', '1 day', '2427-05-01');
SELECT recur.tick('2427-09-01') = (SELECT count(*) FROM promised);
SELECT count(*) FILTER (WHERE id IS NULL OR t IS NULL), (SELECT count(*) FROM recur.skips)
FROM promised FULL JOIN recur.jobs ON (schedule_name, scheduled_for) = (name, t);
SELECT name FROM recur.schedules s WHERE recur.has_finished(s);
ROLLBACK TO empty;

-- A change replans at once.
SELECT FROM pg_temp.add('last', 'extended 0 9 L * *', 'previous');
SELECT recur.set_calendar('bank', '{2427-05-28, 2427-05-31}');
SELECT next_fire_at FROM recur.schedules;
SELECT recur.set_calendar('bank', '{2427-05-28, 2427-05-31}', open => '{2427-05-29}');
SELECT next_fire_at FROM recur.schedules;
ROLLBACK TO empty;

-- Nothing fires twice: May's run has fired on the 28th, and then the 31st is opened.
SELECT FROM pg_temp.add('last', 'extended 0 9 L * *', 'previous');
SELECT recur.tick('2427-05-28 10:00');
SELECT recur.set_calendar('bank');
SELECT pg_temp.coming('last', 1, '2427-05-28 10:00');
-- Nor through a second change, or through one of the schedule's own.
SELECT recur.set_calendar('bank', '{2427-12-24}');
SELECT FROM recur.alter_schedule('last', when_closed => 'skip');
SELECT FROM recur.alter_schedule('last', ends_at => '2428-01-01');
SELECT sum(runs) FROM recur.forecast('1 week', after => '2427-05-28 10:00');
SELECT recur.tick('2427-07-01'), pg_temp.fired('last');
ROLLBACK TO empty;

-- Across a month's start: August's run has fired on July 30, which is then closed.
SELECT FROM pg_temp.add('first', '0 9 1 8,9 *', 'previous');
SELECT recur.tick('2427-07-30 10:00');
SELECT recur.set_calendar('bank', '{2427-07-30}', open => '{2427-07-31}');
SELECT recur.tick('2427-09-02'), pg_temp.fired('first');
ROLLBACK TO empty;

-- A holiday is added after its run has fired.
SELECT FROM pg_temp.add('next', '0 9 5 * *', 'next');
SELECT FROM pg_temp.add('third', 'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=3;BYHOUR=9');
SELECT FROM pg_temp.add('count', 'FREQ=DAILY;COUNT=3');
SELECT recur.tick('2427-05-05 10:00');
SELECT recur.set_calendar('bank', '{2427-05-05}');
SELECT recur.tick('2427-06-30');
SELECT name, pg_temp.fired(name) FROM recur.schedules ORDER BY id;
ROLLBACK TO empty;

-- What was due before a change is dealt with under the old calendar, and rerun uses today's.
SELECT recur.set_calendar('bank', '{2020-01-02}');
SELECT FROM recur.schedule('old', '0 9 * * *', 'SELECT 1', catch_up => 'backfill', calendar => 'bank',
                           starts_at => '2020-01-01', ends_at => '2020-01-07 09:00');
SELECT recur.set_calendar('bank', '{2020-01-03}');
SELECT pg_temp.fired('old'), recur.has_finished(s) FROM recur.schedules s;
DELETE FROM recur.jobs;
SELECT count(*) FROM recur.rerun('old', '2019-12-01', '2020-02-01');
SELECT pg_temp.fired('old');
ROLLBACK TO empty;

-- A rule takes its start from starts_at, and its zone from TZID. The same call again is a no-op.
PREPARE define AS SELECT count(recur.schedule(name, cron, 'SELECT 1', zone, starts_at => starts_at::timestamptz))
FROM (VALUES ('payroll', 'freq=weekly;interval=2;byday=fr', 'Europe/Berlin', '2427-05-07 09:00+02'),
             ('fraction', 'FREQ=DAILY;COUNT=2', 'UTC', '2427-05-07 09:00:00.5'),
             ('second pass', 'FREQ=HOURLY;COUNT=2', 'America/New_York', '2427-11-07 01:30-05'),
             ('tzid', 'DTSTART;TZID=Tokyo Standard Time:24270507T090000 RRULE:FREQ=DAILY', 'UTC', NULL),
             ('both', 'DTSTART:24270507T090000 RRULE:FREQ=DAILY;COUNT=3', 'UTC', '2427-05-08')) s (name, cron, zone, starts_at);
EXECUTE define;
SELECT array_agg(ctid ORDER BY id) AS stored FROM recur.schedules \gset
EXECUTE define;
SELECT array_agg(ctid ORDER BY id) = :'stored' FROM recur.schedules;
SELECT cron, time_zone, pg_temp.coming(name) FROM recur.schedules ORDER BY id;
SELECT recur.alter_schedule('tzid', time_zone => 'Europe/Paris');

-- ends_at is the last instant that may fire, and can be moved.
SELECT FROM recur.alter_schedule('payroll', ends_at => '2427-05-21 09:00+02');
SELECT pg_temp.coming('payroll');
SELECT FROM recur.tick('2427-06-01');
SELECT next_fire_at, recur.has_finished(s) FROM recur.schedules s WHERE name = 'payroll';
SELECT FROM recur.alter_schedule('payroll', reset => '{ends_at}');
SELECT next_fire_at, recur.has_finished(s) FROM recur.schedules s WHERE name = 'payroll';
ROLLBACK TO empty;

-- forecast counts a run where spread puts it.
SELECT count(recur.schedule('tenant ' || n, '0 0 * * *', 'SELECT 1', spread => '3 hours', starts_at => '2427-05-01'))
FROM generate_series(1, 30) n;
CREATE TEMP TABLE forecast AS SELECT * FROM recur.forecast('5 hours', '1 hour', '2427-04-30 23:00');
SELECT recur.tick('2427-05-01');
SELECT count(*) FILTER (WHERE runs > 0),
       bool_and(runs = (SELECT count(*) FROM recur.jobs WHERE date_trunc('hour', run_at) = slot_start))
FROM forecast;
ROLLBACK TO empty;

-- Refusals.
SELECT recur.schedule('s', 'FREQ=WEEKLY;INTERVAL=2', 'SELECT 1');
SELECT recur.schedule('s', 'FREQ=DAILY', 'SELECT 1', starts_at => '12000-01-01');
SELECT recur.schedule('FREQ=DAILY', 'SELECT 1', 'SELECT 1');
SELECT recur.schedule('s', '* * * * *', 'SELECT 1', starts_at => '2427-01-02', ends_at => '2427-01-01');
SELECT pg_temp.add('s', 'extended every 90 minutes', 'next');
SELECT recur.schedule('s', '* * * * *', 'SELECT 1', calendar => 'Bank');
\echo :LAST_ERROR_SQLSTATE
SELECT recur.set_calendar('c', '{2427-01-01, NULL}');
SELECT recur.set_calendar('c', open => '{infinity}');
SELECT recur.set_calendar('c', weekend => '{8}');
\echo :LAST_ERROR_SQLSTATE
SELECT recur.set_calendar('c', array_fill(current_date, '{100001}'));
SELECT recur.upcoming('nothing');
\echo :LAST_ERROR_SQLSTATE
SELECT FROM pg_temp.add('s', '0 9 * * *');
SELECT recur.upcoming('s', -1);
SELECT recur.upcoming('s', after => 'infinity');
SELECT count(*) FROM recur.upcoming('s', NULL, NULL);
SELECT recur.can_fire(ROW((NULL::recur.schedules).*)::recur.schedules);
SELECT recur.drop_calendar('bank');
\echo :LAST_ERROR_SQLSTATE
SELECT recur.unschedule('s'), recur.drop_calendar('bank'), recur.drop_calendar('bank');
ROLLBACK TO empty;

-- Every role may use a calendar, and only its owner may change it.
CREATE ROLE regress_office LOGIN;
CREATE ROLE regress_clerk LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_office, regress_clerk;
SET ROLE regress_office;
SELECT recur.set_calendar('office');
SET ROLE regress_clerk;
SELECT FROM recur.schedule('report', '0 9 3 * *', 'SELECT 1', starts_at => '2427-05-01', calendar => 'office', when_closed => 'next');
SELECT recur.set_calendar('office');
SELECT recur.drop_calendar('office');
SET ROLE regress_office;
SELECT recur.upcoming('report');
SELECT recur.set_calendar('office', '{2427-05-03}');
RESET ROLE;
SELECT next_fire_at FROM recur.schedules;

-- A schedule that loses its calendar does not fire on holidays. It waits for the calendar's return.
DROP OWNED BY regress_office CASCADE;
SET client_min_messages = warning;
SELECT recur.tick('2427-05-10');
SELECT problem, recur.can_fire(s), recur.next_occurrence(s, now()) FROM recur.schedules s;
SELECT recur.upcoming('report');
SELECT recur.set_calendar('office', '{2427-05-03}');
SELECT recur.tick('2427-05-10'), pg_temp.fired('report');

-- The health row.
SELECT * FROM recur.calendar_health();
SELECT recur.set_calendar('office', valid_until => current_date + 31);
SELECT ok, value, remedy FROM recur.calendar_health();
SELECT recur.set_calendar('office', valid_until => current_date + 30);
SELECT ok, value FROM recur.calendar_health();
SELECT recur.set_calendar('office', valid_until => '2020-12-31');
SELECT ok, detail, remedy FROM recur.calendar_health();
ROLLBACK;
