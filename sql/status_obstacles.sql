-- Work that is not getting done never reads ok, and status and health() agree on it.
\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

BEGIN;
CREATE ROLE regress_obstacle_owner LOGIN;
CREATE ROLE regress_obstacle_other LOGIN;
GRANT USAGE ON SCHEMA recur, regress TO regress_obstacle_owner, regress_obstacle_other;
CREATE VIEW seen AS
SELECT name, verdict, reason, job_id IS NOT NULL AS has_job, error,
       (SELECT string_agg(name, ' ') FROM recur.health()
        WHERE NOT ok AND name NOT IN ('preloaded', 'enabled', 'worker_shortage', 'restore_hold')) AS failing_checks
FROM recur.status;
SAVEPOINT empty;

-- A second handler of the same name makes every run fail. A function that could be no handler does not.
CREATE TYPE invoice AS (number integer);
CREATE FUNCTION bill(jsonb) RETURNS integer RETURN 1;
SET ROLE regress_obstacle_owner;
SELECT recur.schedule('bill', '0 2 * * *', handler => 'bill') > 0 AS defined;
RESET ROLE;
CREATE FUNCTION bill(integer) RETURNS integer RETURN 1;
TABLE seen;
CREATE FUNCTION bill(invoice) RETURNS integer RETURN 1;
TABLE seen;
-- The answer is the owner's, and is for those who may see the owner's schedules.
DROP FUNCTION bill(invoice);
REVOKE USAGE ON SCHEMA regress FROM regress_obstacle_owner;
TABLE seen;
SET ROLE regress_obstacle_other;
SELECT recur.handler_problem('regress.bill', 'regress_obstacle_owner'::regrole), current_user;
ROLLBACK TO empty;

-- A schema that the command was given with has gone.
CREATE SCHEMA regress_billing;
SET search_path = regress_billing, regress;
SELECT recur.schedule('purge', '0 2 * * *', 'DELETE FROM invoices') > 0 AS defined;
DROP SCHEMA regress_billing;
TABLE seen;
ROLLBACK TO empty;

-- An outside worker's jobs need an owner who can log in, too. Without work ahead it does not matter.
SET ROLE regress_obstacle_owner;
SELECT recur.schedule('mail', '0 2 * * *', queue => 'q') > 0 AS defined;
RESET ROLE;
ALTER ROLE regress_obstacle_owner NOLOGIN;
TABLE seen;
SELECT recur.alter_schedule('mail', ends_at => '2020-01-01') > 0 AS ended;
TABLE seen;
SELECT recur.trigger_now('mail') > 0 AS triggered;
TABLE seen;
ROLLBACK TO empty;

-- A schedule is not finished while its last job is overdue. A limit excuses that only while it is full.
SELECT recur.set_limit('one', max_running => 1);
SELECT count(recur.schedule(name, '0 0 * * *', queue => 'q', limit_name => 'one', starts_at => '2020-01-01', ends_at => '2020-01-01'))
FROM unnest('{first, second}'::text[]) name;
SELECT recur.tick();
TABLE seen;
SELECT start();
TABLE seen;
SELECT recur.set_limit('one', rate => 1, per => '1 day');
SELECT verdict FROM recur.status WHERE name = 'second';
SELECT recur.trigger_now('first') > 0 AS triggered, finish(), start();
UPDATE recur.jobs SET run_at = '2020-01-01' WHERE state = 'pending';
SELECT name, verdict FROM recur.status;
ROLLBACK TO empty;

-- A backlog is late also while one of its jobs is running.
SELECT recur.schedule('bill', '0 0 * * *', queue => 'q', catch_up => 'backfill', starts_at => '2020-01-01', ends_at => '2020-01-02') > 0
       AS defined, recur.tick(), start();
TABLE seen;
SELECT finish(), start();
TABLE seen;
ROLLBACK TO empty;

-- Snoozing is fine until the next occurrence has come, under each overlap policy, and also between two snoozes.
SELECT count(recur.schedule(overlap, '0 0 1 1 *', queue => 'q', overlap => overlap, starts_at => now() + '1 day'))
FROM unnest('{wait, forbid, allow}'::text[]) overlap;
SELECT count(recur.trigger_now(name)) FROM recur.schedules;
SELECT count(recur.snooze('0', id, attempt)) FROM recur.claim('q', 3);
SELECT name, verdict FROM recur.status;
SELECT recur.tick(max(next_fire_at)) FROM recur.schedules;
TABLE seen;
SELECT cardinality(start());
SELECT name, verdict FROM recur.status;
SELECT finish();
SELECT name, verdict FROM recur.status;
ROLLBACK TO empty;

-- A job that waits for another schedule is fine for a minute, but not behind a pause or an open failure.
SET ROLE regress_obstacle_owner;
SELECT recur.schedule('load', '0 0 1 1 *', queue => 'q', max_attempts => 1, starts_at => now() + '1 day') > 0 AS load,
       recur.schedule('sum', '0 0 1 1 *', queue => 'q', after => '{load}', starts_at => now() + '1 day') > 0 AS sum;
RESET ROLE;
SELECT recur.tick(max(next_fire_at)) FROM recur.schedules;
TABLE seen;
SAVEPOINT waiting;
SELECT recur.pause('load');
TABLE seen;
ROLLBACK TO waiting;
UPDATE recur.jobs SET run_at = now() - interval '2 minutes';
SELECT cardinality(start());
TABLE seen;
ROLLBACK TO waiting;
UPDATE recur.jobs SET run_at = now() WHERE schedule_name = 'load';
SELECT cardinality(start()), break();
TABLE seen;
-- One that is missing cannot do its work, and another role's namesake does not stand in for it.
SELECT recur.unschedule('load');
TABLE seen;
SET ROLE regress_obstacle_other;
SELECT recur.schedule('load', '0 0 1 1 *', queue => 'q') > 0 AS load;
RESET ROLE;
TABLE seen;
ROLLBACK TO empty;

-- The description has the calendar, however long the rest is.
SELECT recur.set_calendar('bank');
SELECT count(recur.schedule(cron, cron, queue => 'q', calendar => 'bank', when_closed => 'next'))
FROM unnest(ARRAY['0 9 * * *', '1,2,4,8,16,32 1,2,4,8,16 1,2,4,8,16 1,2,4,8 *']) cron;
SELECT description FROM recur.status;
ROLLBACK TO empty;

-- A run that is not due yet is not running.
SELECT count(recur.enqueue(queue => 'q', run_at => now() + days * interval '1 day')) FROM generate_series(0, 1) days;
SELECT state FROM recur.runs ORDER BY id;
ROLLBACK TO empty;

-- An extension adds rows to health() with a function. One that raises hides no other row.
CREATE FUNCTION recur.weather_checks() RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE sql AS $$VALUES ('rain', false, 3.0, 'It rains.', 'Wait.')$$;
CREATE FUNCTION recur.faulty_checks() RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql AS $$BEGIN RAISE 'no thermometer'; END$$;
SELECT count(*) FROM recur.health() WHERE name IN ('rain', 'faulty_checks');
ALTER EXTENSION plpgsql ADD FUNCTION recur.weather_checks();
ALTER EXTENSION plpgsql ADD FUNCTION recur.faulty_checks();
SELECT name, ok, value, detail FROM recur.health() WITH ORDINALITY ORDER BY ordinality DESC LIMIT 2;
ROLLBACK;
:clean_up;
