-- The checks that read the tables. Those of the server are in test/t/status/health.pl.
SET client_min_messages = error;
BEGIN;
DELETE FROM recur.jobs;
DELETE FROM recur.schedules;
CREATE ROLE regress_health_owner LOGIN;
CREATE ROLE regress_health_other LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_health_owner, regress_health_other;
CREATE TEMP VIEW faults AS
SELECT name, CASE WHEN name LIKE '%lag' THEN floor(value / 3600) ELSE value END AS value,
       regexp_replace(regexp_replace(detail, '\d\d:\d\d:\d\d', 'H:M:S'), '^Job \d+', 'Job N') AS detail, remedy
FROM recur.health()
WHERE NOT ok AND name NOT IN ('preloaded', 'enabled', 'worker_shortage', 'restore_hold');
GRANT SELECT ON faults TO PUBLIC;
\x on

SELECT (array_agg(name))[:28] AS checks, bool_and(value IS NOT NULL) AS measured,
       bool_and(ok = (detail IS NULL) AND ok = (remedy IS NULL)) AS explained
FROM recur.health();

-- None of these is a fault: work that is just due, a late start, a pause, a cron that never fires.
SET ROLE regress_health_owner;
SELECT count(recur.schedule(name, '0 2 * * *', 'SELECT 1', 'Asia/Tokyo')) FROM unnest('{a, b, paused}'::text[]) name;
SELECT recur.schedule('later', '* * * * *', 'SELECT 1', starts_at => now() + interval '1 year') > 0 AS later,
       recur.schedule('never', '0 0 30 2 *', 'SELECT 1') > 0 AS never,
       recur.enqueue('SELECT 1', clock_timestamp()) > 0 AS due,
       recur.enqueue('SELECT 1', now() + interval '1 year') > 0 AS not_due,
       recur.pause('paused');
RESET ROLE;
UPDATE recur.schedules SET next_fire_at = now() - interval '9 hours' WHERE name = 'paused';
TABLE faults;
SAVEPOINT healthy;

-- Each lag is that of the oldest, here in hours.
UPDATE recur.schedules SET next_fire_at = now() - interval '1 hour' WHERE name = 'a';
UPDATE recur.schedules SET next_fire_at = now() - interval '2 hours' WHERE name = 'b';
UPDATE recur.schedules SET next_fire_at = now() - interval '3 hours', waiting = true WHERE name = 'later';
SELECT count(recur.enqueue('SELECT 1', now() - hours * interval '1 hour')) FROM generate_series(1, 4) hours;
SELECT recur.enqueue(queue => 'mail', run_at => now() - interval '5 hours') > 0 AS queued;
TABLE faults;

-- A role is told of its own rows only.
SET ROLE regress_health_owner;
SELECT string_agg(name, ' ') AS own FROM faults;
SET ROLE regress_health_other;
TABLE faults;
ROLLBACK TO healthy;

ALTER ROLE regress_health_owner NOLOGIN;
TABLE faults;
ROLLBACK TO healthy;
DO $$ BEGIN EXECUTE format('REVOKE CONNECT ON DATABASE %I FROM PUBLIC', current_database()); END $$;
SELECT name, detail FROM faults;
ROLLBACK TO healthy;
UPDATE recur.jobs SET owner = 'regress_health_gone';
SELECT name, detail FROM faults;
ROLLBACK TO healthy;

-- As if it had fired while the clock was a month ahead. The remedy works.
UPDATE recur.schedules SET next_fire_at = next_fire_at + interval '720 hours' WHERE name = 'a';
TABLE faults;
SELECT recur.unschedule('a'), recur.schedule('a', '0 2 * * *', 'SELECT 1') > 0 AS again;
TABLE faults;
ROLLBACK TO healthy;

-- A vanished zone shows before the scheduler has met it, and after.
UPDATE recur.schedules SET time_zone = 'Atlantis/Capital' WHERE name = 'a';
TABLE faults;
UPDATE recur.schedules SET next_fire_at = now() - interval '1 hour' WHERE name = 'a';
DO $$ BEGIN PERFORM recur.tick(); END $$;
SELECT name, detail FROM faults;
ROLLBACK TO healthy;

-- A calendar warns a month before its end. A holiday does not look like a clock that was set back.
SELECT recur.set_calendar('bank', ARRAY(SELECT current_date + generate_series(-1, 9)), valid_until => current_date + 31);
SELECT recur.alter_schedule('a', calendar => 'bank') > 0 AS altered;
TABLE faults;
SELECT recur.set_calendar('bank', valid_until => current_date + 30);
SELECT name, value FROM faults;
ROLLBACK TO healthy;

-- on_failure needs its handler too.
CREATE FUNCTION public.page(jsonb) RETURNS integer RETURN 1;
SELECT recur.alter_schedule('a', on_failure => 'public.page') > 0 AS altered;
TABLE faults;
DROP FUNCTION public.page;
TABLE faults;
ROLLBACK TO healthy;

-- The caller's search_path has no say.
CREATE TEMP TABLE pg_roles (oid oid, rolcanlogin boolean);
SET search_path = pg_temp, pg_catalog;
TABLE faults;
ROLLBACK;
