-- An ordinary role reads and changes its own rows, and nobody else's.
SET recur.enabled = on;
SET client_min_messages = error;
\set VERBOSITY sqlstate
CREATE EXTENSION IF NOT EXISTS pg_recur;
CREATE ROLE regress_alice LOGIN;
CREATE ROLE regress_bob LOGIN;
CREATE ROLE regress_outsider LOGIN;
CREATE ROLE regress_member LOGIN IN ROLE regress_alice;
CREATE ROLE regress_noinherit LOGIN NOINHERIT IN ROLE regress_alice;
CREATE ROLE regress_monitor LOGIN IN ROLE pg_monitor;
CREATE ROLE regress_reader LOGIN IN ROLE pg_read_all_data;
GRANT USAGE ON SCHEMA recur TO regress_alice, regress_bob, regress_noinherit, regress_monitor;

CREATE TEMP VIEW visible WITH (security_invoker) AS
SELECT (SELECT count(*) FROM recur.schedules WHERE owner = 'regress_alice') AS schedules,
       (SELECT count(*) FROM recur.jobs WHERE owner = 'regress_alice') AS jobs,
       (SELECT count(*) FROM recur.job_errors WHERE message = 'secret error') AS job_errors,
       (SELECT count(*) FROM recur.skips WHERE owner = 'regress_alice') AS skips;
GRANT SELECT ON visible TO PUBLIC;

-- Without USAGE there is no way in.
SET SESSION AUTHORIZATION regress_outsider;
SELECT recur.enqueue('SELECT 1');
SELECT count(*) FROM recur.jobs;

-- USAGE is all it takes, for every call.
SET SESSION AUTHORIZATION regress_alice;
SELECT recur.schedule('secret', '0 0 1 1 *', 'SELECT ''secret''', starts_at => '2020-01-01') > 0 AS scheduled;
SELECT recur.pause('secret'), recur.resume('secret');
SELECT recur.trigger_now('secret') AS pending \gset
SELECT recur.enqueue(queue => 'regress_mail', max_attempts => 1) AS failed \gset
SELECT recur.fail(id, attempt, 'secret error') FROM recur.claim('regress_mail');
SELECT recur.enqueue(queue => 'regress_mail') AS leased \gset
SELECT recur.extend_lease(id, attempt, '1 hour') FROM recur.claim('regress_mail');
SELECT recur.enqueue(queue => 'regress_mail', unique_key => 'welcome') AS queued \gset
TABLE visible;
SELECT md5(string_agg(j::text, '' ORDER BY id)) AS jobs_before FROM recur.jobs j \gset
SELECT md5(s::text) AS schedule_before FROM recur.schedules s \gset

-- Another role sees none of it, not even through a cheap function or the statistics.
RESET SESSION AUTHORIZATION;
ANALYZE recur.schedules, recur.jobs, recur.job_errors, recur.skips;
SET SESSION AUTHORIZATION regress_bob;
TABLE visible;
CREATE FUNCTION pg_temp.peek(text) RETURNS boolean LANGUAGE plpgsql COST 0.0001
    AS $$ BEGIN RAISE EXCEPTION 'saw %', $1; END $$;
SELECT count(*) FROM recur.schedules WHERE pg_temp.peek(command);
SELECT count(*) FROM recur.job_errors WHERE pg_temp.peek(message);
SELECT count(*) FROM pg_stats WHERE schemaname = 'recur';
COPY recur.jobs TO STDOUT;
SET row_security = off;
SELECT count(*) FROM recur.jobs;
RESET row_security;

-- That holds for every table and view in the schema.
SELECT relname FROM pg_class
WHERE relnamespace = 'recur'::regnamespace AND relkind IN ('r', 'v')
  AND query_to_xml(format('TABLE %s', oid::regclass), false, false, '')::text ~ 'secret|regress_alice';

-- Temporary objects and the search path do not reach into the policies or the calls.
CREATE TEMP TABLE jobs AS SELECT :failed::bigint AS id;
CREATE TEMP TABLE schedules (LIKE recur.schedules);
CREATE FUNCTION pg_temp.pg_has_role(oid, text) RETURNS boolean LANGUAGE sql RETURN true;
SET search_path = pg_temp, recur, pg_catalog;
TABLE visible;
SELECT pause('secret');
RESET search_path;

-- It can neither take over nor change anything.
SELECT recur.schedule('secret', '0 0 1 1 *', 'SELECT ''mine''');
SELECT recur.schedule('secret', '0 0 1 1 *', 'SELECT ''secret''', starts_at => '2020-01-01');
SELECT recur.unschedule('secret');
SELECT recur.pause('secret');
SELECT recur.resume('secret');
SELECT recur.trigger_now('secret');
SELECT recur.cancel(:pending);
SELECT recur.cancel(:leased);
SELECT recur.retry(:failed);
SELECT recur.complete(:leased, 1);
SELECT recur.fail(:leased, 1, 'no');
SELECT recur.extend_lease(:leased, 1, '1 second');
SELECT recur.tick();
SELECT count(*) FROM recur.claim('regress_mail', 10);
SELECT recur.enqueue(queue => 'regress_mail', unique_key => 'welcome') <> :queued AS has_its_own_keys;
SET recur.enabled = on;
SET recur.retention = 0;
ALTER ROLE regress_bob SET recur.retention = 0;

-- Monitoring reads everything and changes nothing.
SET SESSION AUTHORIZATION regress_monitor;
TABLE visible;
SELECT recur.pause('secret');
SELECT recur.cancel(:pending);
SELECT count(*) FROM recur.claim('regress_mail', 10);

-- pg_read_all_data does not pass row-level security.
SET SESSION AUTHORIZATION regress_reader;
TABLE visible;

-- A member that does not inherit must SET ROLE first.
SET SESSION AUTHORIZATION regress_noinherit;
TABLE visible;
SELECT recur.pause('secret');
SET ROLE regress_alice;
TABLE visible;

SET SESSION AUTHORIZATION regress_alice;
SELECT (SELECT md5(string_agg(j::text, '' ORDER BY id)) FROM recur.jobs j) = :'jobs_before'
       AND (SELECT md5(s::text) FROM recur.schedules s) = :'schedule_before' AS untouched;

-- A member that inherits acts for the owner, and so does a superuser. The owner stays.
SET SESSION AUTHORIZATION regress_member;
TABLE visible;
SELECT recur.schedule('secret', '0 0 1 1 *', 'SELECT ''by member''') > 0 AS redefined;
SELECT recur.trigger_now('secret') > 0 AS triggered, recur.cancel(:pending), recur.retry(:failed);
SELECT recur.enqueue('SELECT ''of the member''') > 0 AS enqueued;
RESET SESSION AUTHORIZATION;
-- A superuser must say that it means another role's schedule.
SELECT recur.schedule('secret', '0 0 1 1 *', 'SELECT ''by chance''');
SELECT recur.alter_schedule('secret', command => 'SELECT ''by superuser''') > 0 AS redefined;
SELECT recur.trigger_now('secret') > 0 AS triggered, recur.retry(:pending);
SELECT owner, command FROM recur.schedules WHERE name = 'secret';
SELECT owner, count(*) FROM recur.jobs WHERE schedule_name = 'secret' OR id = :failed GROUP BY owner;

-- Membership works one way, and ends with REVOKE.
SET SESSION AUTHORIZATION regress_alice;
SELECT count(*) FROM recur.jobs WHERE owner = 'regress_member';
RESET SESSION AUTHORIZATION;
GRANT USAGE ON SCHEMA recur TO regress_member;
REVOKE regress_alice FROM regress_member;
SET SESSION AUTHORIZATION regress_member;
TABLE visible;
SELECT recur.pause('secret');

-- The owner is current_user: the definer inside a SECURITY DEFINER function.
SET SESSION AUTHORIZATION regress_alice;
CREATE FUNCTION pg_temp.send_report() RETURNS bigint SECURITY DEFINER LANGUAGE sql
    RETURN recur.enqueue('SELECT ''report''');
SET SESSION AUTHORIZATION regress_bob;
SELECT pg_temp.send_report() AS report \gset
SELECT recur.cancel(:report);
CREATE FUNCTION pg_temp.pause_as_bob() RETURNS boolean SECURITY DEFINER LANGUAGE sql
    RETURN recur.pause('secret');
RESET SESSION AUTHORIZATION;
SELECT pg_temp.pause_as_bob();
SELECT owner FROM recur.jobs WHERE id = :report;

DISCARD TEMP;
DROP OWNED BY regress_alice, regress_bob, regress_member, regress_noinherit, regress_monitor;
DROP ROLE regress_alice, regress_bob, regress_outsider, regress_member, regress_noinherit,
    regress_monitor, regress_reader;
