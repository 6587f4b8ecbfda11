-- Neither a deploy, a new time of day nor a new holiday loses a day's run or gives it a second.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = error;
SET timezone = 'UTC';
SET datestyle = 'ISO';
BEGIN;
-- A zone in which it is now about noon, and its date. Days are shown as distances from that.
SELECT zone, (now() AT TIME ZONE zone)::date AS today
FROM replace('Etc/GMT' || to_char(extract(hour FROM now()) - 12, 'FMSG99'), '+0', '') zone \gset
CREATE FUNCTION pg_temp.days(schedule text) RETURNS text
    RETURN (SELECT string_agg((day - :'today'::date)::text, ' ' ORDER BY id) FROM recur.jobs WHERE schedule_name = schedule);
CREATE FUNCTION pg_temp.at(days integer, clock time = '00:00') RETURNS timestamptz
    RETURN (:'today'::date + days + clock) AT TIME ZONE :'zone';
CREATE FUNCTION pg_temp.daily(name text, cron text, catch_up text = 'backfill') RETURNS void BEGIN ATOMIC
    SELECT FROM recur.schedule(name, cron, 'SELECT 1', :'zone', catch_up, overlap => 'allow', starts_at => pg_temp.at(-2));
    SELECT FROM recur.tick();
END;
CREATE TEMP VIEW faults AS
    SELECT count(*) FILTER (WHERE period_start <> previous_end OR period_start >= period_end) AS periods_that_do_not_meet
    FROM (SELECT *, lag(period_end) OVER (PARTITION BY schedule_name, owner ORDER BY id) AS previous_end FROM recur.jobs) j;
DELETE FROM recur.removed_schedules;
CREATE ROLE regress_other LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_other;
SAVEPOINT empty;

-- unschedule and schedule: nothing is due again, also with its history gone or at another time of day.
SELECT pg_temp.daily('bill', '0 2 * * *'), pg_temp.days('bill');
SELECT recur.unschedule('bill'), pg_temp.daily('bill', '0 2 * * *'), pg_temp.days('bill');
SELECT recur.unschedule('bill'), pg_temp.daily('bill', '0 3 * * *'), pg_temp.days('bill');
SELECT recur.tick(pg_temp.at(1, '04:00')), pg_temp.days('bill'), (TABLE faults), (SELECT count(*) FROM recur.removed_schedules);
SELECT recur.unschedule('bill');
DELETE FROM recur.jobs;
DELETE FROM recur.schedule_changes;
SAVEPOINT removed;
SELECT pg_temp.daily('bill', '0 3 * * *'), pg_temp.days('bill'), (SELECT next_fire_at = pg_temp.at(2, '03:00') FROM recur.schedules);
ROLLBACK TO removed;
-- Another role's namesake starts afresh, and cannot see what was left.
SET ROLE regress_other;
SELECT FROM recur.schedule('bill', '0 3 * * *', 'SELECT 1', :'zone', 'backfill', starts_at => pg_temp.at(0));
SELECT next_fire_at < now(), last_due_at IS NULL, (SELECT count(*) FROM recur.removed_schedules) FROM recur.schedules;
ROLLBACK TO empty;
-- What was due but had not fired is still due.
SELECT FROM recur.schedule('bill', '0 2 * * *', 'SELECT 1', :'zone', 'backfill', starts_at => pg_temp.at(-2));
SELECT recur.tick(pg_temp.at(-1)), recur.unschedule('bill'), pg_temp.daily('bill', '0 2 * * *'), pg_temp.days('bill');
ROLLBACK TO empty;

-- A deploy that passes over today's run has it due at once, also without starts_at.
SELECT pg_temp.daily('bill', '59 23 * * *'), recur.unschedule('bill');
SELECT FROM recur.schedule('bill', '0 0 * * *', 'SELECT 1', :'zone', 'backfill', overlap => 'allow');
SELECT recur.tick(), pg_temp.days('bill'), (TABLE faults);
ROLLBACK TO empty;
-- But days on which there was no schedule are not.
SELECT FROM recur.schedule('bill', '0 2 * * *', 'SELECT 1', :'zone', 'backfill', starts_at => pg_temp.at(-5));
SELECT recur.tick(pg_temp.at(-4)), recur.unschedule('bill');
SELECT FROM recur.schedule('bill', '0 0 * * *', 'SELECT 1', :'zone', 'backfill');
SELECT recur.tick(), recur.upcoming('bill', 1) = pg_temp.at(1);
ROLLBACK TO empty;
-- A deploy that makes the schedule and then gives it away goes on from its owner's namesake.
SELECT pg_temp.daily('bill', '0 2 * * *'), recur.alter_schedule('bill', owner => 'regress_other') > 0, recur.unschedule('bill');
SELECT FROM recur.schedule('bill', '0 2 * * *', 'SELECT 1', :'zone', 'backfill', overlap => 'allow', starts_at => pg_temp.at(-2));
SELECT FROM recur.alter_schedule('bill', owner => 'regress_other');
SELECT recur.tick(pg_temp.at(1, '02:00')), pg_temp.days('bill'), (TABLE faults), (SELECT count(*) FROM recur.removed_schedules);
ROLLBACK TO empty;

-- Under backfill, today has exactly one run.
SELECT pg_temp.daily('earlier', '59 23 * * *'), pg_temp.daily('later', '0 2 * * *'), pg_temp.daily('rule', 'FREQ=DAILY;BYHOUR=22');
SELECT count(recur.alter_schedule(name, cron)) FROM (VALUES ('earlier', '0 0 * * *'), ('later', '0 22 * * *'),
                                                            ('later', '0 23 * * *'), ('rule', 'FREQ=DAILY;BYHOUR=1')) t (name, cron);
SELECT recur.tick(), recur.upcoming('later', 1) = pg_temp.at(1, '23:00');
SELECT ok FROM recur.health() WHERE name = 'future_schedules';
SELECT recur.tick(pg_temp.at(1, '23:30'));
SELECT name, pg_temp.days(name), (TABLE faults), (SELECT count(*) FROM recur.skips) FROM recur.schedules ORDER BY name;
ROLLBACK TO empty;

-- Otherwise a run that is passed over is counted, once, and a second one may come.
SELECT pg_temp.daily('earlier', '59 23 * * *', 'coalesce'), pg_temp.daily('later', '0 2 * * *', 'coalesce');
SELECT count(recur.alter_schedule(name, cron)) FROM (VALUES ('earlier', '0 0 * * *'), ('earlier', '0 23 * * *'),
                                                            ('earlier', '0 1 * * *'), ('later', '0 22 * * *')) t (name, cron);
SELECT schedule_name, first_at = pg_temp.at(0), count FROM recur.skips WHERE reason = 'retimed';
SELECT recur.tick(pg_temp.at(0, '23:30')), recur.tick(pg_temp.at(1, '01:00'));
SELECT name, pg_temp.days(name), (TABLE faults) FROM recur.schedules ORDER BY name;
ROLLBACK TO empty;

-- A change of zone, either way. Eastward, the next day's run lies before the last one.
SELECT FROM recur.schedule('east', '0 23 * * *', 'SELECT 1', 'America/Los_Angeles', 'backfill', overlap => 'allow', starts_at => '2427-05-03 12:00');
SELECT FROM recur.schedule('west', '0 1 * * *', 'SELECT 1', 'Asia/Tokyo', 'backfill', overlap => 'allow', starts_at => '2427-05-03 12:00');
SELECT recur.tick('2427-05-04 06:30');
SELECT FROM recur.alter_schedule('east', '0 1 * * *', time_zone => 'Asia/Tokyo');
SELECT FROM recur.alter_schedule('west', '0 23 * * *', time_zone => 'America/Los_Angeles');
SELECT recur.tick('2427-05-06 06:30');
SELECT schedule_name, day, period_start, period_end FROM recur.jobs ORDER BY 1, id;
ROLLBACK TO empty;

-- A run that a calendar moves into the past is due at once: by a holiday, by a day that opens, or by its position.
SELECT recur.set_calendar('bank', ARRAY[:'today'::date - 1, :'today'], '{}'), recur.set_calendar('plant', weekend => '{}');
SELECT count(recur.schedule(name, cron, 'SELECT 1', :'zone', calendar => calendar, when_closed => policy)) FROM (VALUES
    ('holiday', to_char(:'today'::date + 1, '"0 9" FMDD FMMM "*"'), 'plant', 'previous'),
    ('opened', to_char(:'today'::date - 1, '"0 9" FMDD FMMM "*"'), 'bank', 'next'),
    ('position', format('FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA,SU;BYSETPOS=-1;BYHOUR=9;WKST=%s', left(to_char(:'today'::date + 2, 'DY'), 2)), 'plant', 'skip'),
    ('dropped', to_char(:'today'::date + 1, '"0 9" FMDD FMMM "*"'), 'plant', 'skip'),
    ('not due', to_char(:'today'::date - 1, '"0 9" FMDD FMMM "*"'), 'bank', 'skip')) t (name, cron, calendar, policy);
-- Two that meet fire once.
SELECT FROM recur.schedule('meets', '0 9 * * *', 'SELECT 1', :'zone', calendar => 'plant', when_closed => 'previous',
                           overlap => 'allow', starts_at => pg_temp.at(0));
SELECT recur.tick();
SELECT recur.set_calendar('bank', weekend => '{}'), recur.set_calendar('plant', ARRAY[:'today'::date + 1], '{}'), recur.tick();
-- Undoing the change brings no second run, and gives back the one that had met a fired one.
SELECT recur.set_calendar('bank', ARRAY[:'today'::date - 1, :'today'], '{}'), recur.set_calendar('plant', weekend => '{}');
SELECT name, pg_temp.days(name), next_fire_at > pg_temp.at(2) FROM recur.schedules ORDER BY name;
-- Nor does a deploy.
SELECT recur.unschedule('holiday');
SELECT FROM recur.schedule('holiday', to_char(:'today'::date + 1, '"0 9" FMDD FMMM "*"'), 'SELECT 1', :'zone', calendar => 'plant', when_closed => 'previous');
SELECT next_fire_at > pg_temp.at(2) FROM recur.schedules WHERE name = 'holiday';
ROLLBACK TO empty;

-- A calendar is not taken over: by a superuser's chance, nor by making a dropped one again.
CREATE ROLE regress_keeper LOGIN;
CREATE ROLE regress_stranger LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_keeper, regress_stranger;
SET ROLE regress_keeper;
SELECT recur.set_calendar('bank');
SET ROLE regress_other;
SELECT FROM recur.schedule('pay', '0 9 * * *', 'SELECT 1', calendar => 'bank');
RESET ROLE;
\set ON_ERROR_ROLLBACK on
SELECT recur.set_calendar('bank', '{2427-01-01}');
SELECT recur.schedule('pay', '0 9 * * *', 'SELECT 1', calendar => 'bank');
DROP OWNED BY regress_keeper CASCADE;
SET ROLE regress_stranger;
SELECT recur.set_calendar('bank', weekend => '{1,2,3,4,5,6,7}');
SET ROLE regress_other;
SELECT recur.set_calendar('bank');
SELECT recur.can_fire(s) FROM recur.schedules s;
ROLLBACK;
