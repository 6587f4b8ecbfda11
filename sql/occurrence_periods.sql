-- The day and period of a schedule's jobs, and repeating them with rerun, rerun_days and trigger_now.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = error;
SET timezone = 'UTC';
SET datestyle = 'ISO';
BEGIN;
\set ON_ERROR_ROLLBACK on
CREATE TEMP VIEW fired AS
    SELECT schedule_name, day, period_start, period_end, period_end = scheduled_for FROM recur.jobs WHERE NOT manual ORDER BY 1, id;
CREATE FUNCTION pg_temp.show(job bigint) RETURNS text
    RETURN (SELECT concat_ws(' | ', day, period_start, period_end, period_end = scheduled_for) FROM recur.jobs WHERE id = job);
CREATE FUNCTION pg_temp.add(name text, cron text, zone text = 'UTC', catch_up text = 'backfill', starts_at timestamptz = '2020-10-29',
                            ends_at timestamptz = '2020-11-03 12:00', when_closed text = NULL) RETURNS void BEGIN ATOMIC
    SELECT FROM recur.schedule(name, cron, 'SELECT 1', zone, catch_up, overlap => 'allow', starts_at => starts_at, ends_at => ends_at,
                               calendar => CASE WHEN when_closed IS NOT NULL THEN 'bank' END, when_closed => when_closed);
END;
SELECT recur.set_calendar('bank');
SAVEPOINT empty;

-- The day is the one that was named, on the schedule's clock. Of two that meet it is the later. 2020-10-31 is a Saturday.
SELECT pg_temp.add('month end', 'extended 0 9 L * *', when_closed => 'next'),
       pg_temp.add('next', '0 9 * * *', when_closed => 'next'),
       pg_temp.add('previous', '0 9 * * *', when_closed => 'previous'),
       pg_temp.add('new york', '0 22 * * *', 'America/New_York', starts_at => '2020-10-31'),
       pg_temp.add('rule', 'DTSTART:20201030T090000 RRULE:FREQ=WEEKLY;INTERVAL=2;COUNT=1'),
       pg_temp.add('samoa', '0 9 * * *', 'Pacific/Apia', starts_at => '2011-12-29', ends_at => '2011-12-31');
SELECT recur.tick();
TABLE fired;

-- rerun_days goes by that day, whatever the session's zone.
SET LOCAL timezone = 'Pacific/Kiritimati';
CREATE TEMP TABLE again AS
SELECT name, first_day, ARRAY(SELECT recur.rerun_days(name, first_day::date, last_day::date)) AS ids FROM (VALUES
    ('month end', '2020-10-31', NULL), ('month end', '2020-11-01', '2020-11-30'), ('next', '2020-10-31', '2020-11-02'),
    ('previous', '2020-11-01', NULL), ('new york', '2020-10-31', '2020-11-01'), ('samoa', '2011-12-30', NULL),
    ('rule', '0001-01-01', '9999-12-31')) t (name, first_day, last_day);
SET LOCAL timezone = 'UTC';
SELECT name, first_day, pg_temp.show(id) FROM again LEFT JOIN unnest(ids) id ON true;
ROLLBACK TO empty;

-- Periods meet through skips. What max_backfill drops leaves a gap, which reruns fill.
SELECT pg_temp.add(policy, '0 0 * * *', catch_up => policy) FROM unnest('{skip, coalesce, backfill}'::text[]) policy;
SELECT FROM recur.alter_schedule('backfill', max_backfill => 1);
SELECT recur.tick('2020-10-29'), recur.tick('2020-11-01'), recur.tick('2020-11-02');
TABLE fired;
SELECT pg_temp.show(id) FROM recur.rerun_days('backfill', '2020-10-31', '2020-11-01') id;
-- A rerun has the period of the job that it repeats, finished or not, and otherwise one from the occurrence before.
SELECT pg_temp.show(id) FROM recur.rerun('coalesce', '2020-10-31', '2020-11-01') id;
SELECT count(recur.cancel(id)) FROM recur.jobs;
SELECT pg_temp.show(id) FROM recur.rerun('coalesce', '2020-11-01') id;
-- Also when the time of day has changed since.
SELECT FROM recur.alter_schedule('coalesce', '0 5 * * *');
SELECT pg_temp.show(id) FROM recur.rerun_days('coalesce', '2020-10-31', '2020-11-01') id;
-- And when the timetable no longer has those days.
SELECT FROM recur.alter_schedule('coalesce', '0 5 15 * *');
SELECT pg_temp.show(id) FROM recur.rerun_days('coalesce', '2020-10-30', '2020-11-30') id;
-- Repeats do not move the chain.
SELECT last_period_end FROM recur.schedules WHERE name = 'coalesce';
ROLLBACK TO empty;

-- Deploys that unschedule and schedule do not hide the jobs that are repeated.
SELECT pg_temp.add('deployed', '0 0 * * *', catch_up => 'coalesce'), recur.tick('2020-10-29'), recur.tick('2020-11-01');
SELECT recur.unschedule('deployed'), pg_temp.add('deployed', '0 0 * * *', catch_up => 'coalesce');
SELECT pg_temp.show(recur.rerun('deployed', '2020-11-01'));
SELECT recur.unschedule('deployed'), pg_temp.add('deployed', '0 5 * * *', catch_up => 'coalesce');
SELECT pg_temp.show(recur.rerun_days('deployed', '2020-11-01'));
ROLLBACK TO empty;

-- A schedule from before 0.3.0 has only last_due_at. Its periods go on from there, over the update's downtime and a deploy too.
SELECT pg_temp.add('old', '0 0 * * *', catch_up => 'coalesce'), pg_temp.add('deployed', '0 0 * * *'), recur.tick('2020-10-29');
DELETE FROM recur.jobs;
UPDATE recur.schedules SET last_day = NULL, last_period_end = NULL;
SELECT recur.unschedule('deployed'), pg_temp.add('deployed', '0 5 * * *'), recur.tick('2020-10-31');
TABLE fired;
ROLLBACK TO empty;

-- A stored command that this session could not parse is in the way of nothing.
SELECT FROM recur.schedule('quoted', '0 0 * * *', $$SELECT 'C:\'$$, starts_at => '2020-01-01');
SET LOCAL standard_conforming_strings = off;
SELECT recur.alter_schedule('quoted', command => command) FROM recur.schedules;
SELECT recur.alter_schedule('quoted', '0 1 * * *', timeout => '1 hour') > 0;
SELECT recur.trigger_now('quoted') > 0, recur.rerun('quoted', '2020-01-02 01:00') > 0, recur.rerun_days('quoted', '2020-01-03') > 0;
ROLLBACK TO empty;

-- trigger_now has the day and period of the latest occurrence, also before the schedule has started.
SELECT pg_temp.add('ended', '0 0 * * *', catch_up => 'coalesce'), pg_temp.add('to come', '0 0 1 1 *', starts_at => '2427-01-01', ends_at => NULL);
SELECT recur.tick('2020-10-29'), recur.tick();
SELECT pg_temp.show(recur.trigger_now('ended')) FROM generate_series(1, 2);
SELECT recur.trigger_now('to come') AS job \gset
SELECT day = date_trunc('year', now()), period_end = day, period_start = day - interval '1 year' FROM recur.jobs WHERE id = :job;

-- Refusals.
SELECT recur.occurrence();
\echo :LAST_ERROR_SQLSTATE
SELECT recur.rerun_days('ended', '2020-11-02', '2020-11-01');
SELECT recur.rerun_days('ended', '-infinity', '2020-11-01');
SELECT recur.rerun_days('ended', NULL);
SELECT recur.rerun_days('unknown', '2020-11-01');
SELECT pg_temp.add('dense', '* * * * * *', catch_up => 'skip');
SELECT recur.rerun_days('dense', '2020-10-30');
CREATE ROLE regress_other LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_other;
SET ROLE regress_other;
SELECT recur.rerun_days('ended', '2020-11-01');
SELECT FROM recur.schedule('mine', '0 0 * * *', 'SELECT 1');
SELECT count(*) FROM recur.rerun_days('mine', '2020-11-01');
RESET ROLE;
REVOKE EXECUTE ON FUNCTION recur.rerun FROM PUBLIC;
SET ROLE regress_other;
SELECT recur.rerun_days('mine', '2020-11-01');
ROLLBACK;
