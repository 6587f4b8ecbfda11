-- Who may own a job, and what RENAME, REASSIGN OWNED, DROP OWNED and DROP ROLE do to the rows.
SET recur.enabled = on;
SET client_min_messages = error;
CREATE EXTENSION IF NOT EXISTS pg_recur;
CREATE ROLE regress_alice LOGIN;
CREATE ROLE regress_bob LOGIN;
CREATE ROLE regress_carol LOGIN;
CREATE ROLE regress_group NOLOGIN;
GRANT USAGE ON SCHEMA recur TO regress_alice, regress_bob, regress_carol, regress_group;

-- The hint depends on the server's version.
\set VERBOSITY terse
SET ROLE regress_group;
SELECT recur.enqueue('SELECT 1');
SELECT recur.schedule('of a group', '0 0 1 1 *', 'SELECT 1');
\set VERBOSITY default
RESET ROLE;

-- A schedule with skips, a regular and a manual job; one-off jobs that are failed, running and pending.
CREATE PROCEDURE pg_temp.fill(name text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM recur.schedule(name, '0 0 1 1 *', queue => 'regress_yearly', starts_at => '2020-01-01');
    PERFORM recur.schedule(name, '0 0 2 1 *', queue => 'regress_yearly');
    PERFORM recur.trigger_now(name);
    PERFORM recur.enqueue(queue => 'regress_once', max_attempts => 1);
    PERFORM recur.fail(id, attempt, 'regress error') FROM recur.claim('regress_once');
    PERFORM recur.enqueue(queue => 'regress_once');
    PERFORM recur.claim('regress_once');
    PERFORM recur.enqueue(queue => 'regress_once', unique_key => 'shared key');
END
$$;
CREATE TEMP VIEW owned AS
SELECT owner::text COLLATE "C", string_agg(what, ', ' ORDER BY part, id) AS rows
FROM (SELECT owner, 1, id, name || CASE WHEN paused THEN ' (paused)' ELSE '' END FROM recur.schedules
      UNION ALL SELECT owner, 2, id, state FROM recur.jobs
      UNION ALL SELECT owner, 3, id, 'error' FROM recur.job_errors JOIN recur.jobs ON id = job_id
      UNION ALL SELECT owner, 4, schedule_id, 'skip' FROM recur.skips) AS r(owner, part, id, what)
WHERE owner LIKE 'regress\_%' GROUP BY 1 ORDER BY 1;

SET ROLE regress_alice;
CALL pg_temp.fill('A');
SET ROLE regress_bob;
SELECT recur.enqueue(queue => 'regress_other', unique_key => 'shared key') > 0 AS enqueued;
SET ROLE regress_carol;
CALL pg_temp.fill('C');
RESET ROLE;
TABLE owned;

-- Rows follow a rename, and a new role with the old name gets nothing.
ALTER ROLE regress_alice RENAME TO regress_alicia;
CREATE ROLE regress_alice LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_alice;
TABLE owned;
SET ROLE regress_alice;
SELECT count(*) FROM recur.jobs;

-- A statement that is refused or rolled back changes nothing, and neither does reassigning to oneself.
\set VERBOSITY sqlstate
REASSIGN OWNED BY regress_alicia TO regress_alice;
DROP OWNED BY regress_alicia;
SET ROLE regress_alicia;
REASSIGN OWNED BY regress_alicia TO regress_bob;
\set VERBOSITY default
RESET ROLE;
BEGIN;
REASSIGN OWNED BY regress_alicia TO regress_bob;
DROP OWNED BY regress_carol;
ROLLBACK;
REASSIGN OWNED BY regress_alicia TO regress_alicia;
TABLE owned;

-- REASSIGN OWNED moves everything, and nothing runs until the heir says so.
SET client_min_messages = warning;
REASSIGN OWNED BY regress_alicia, regress_group TO regress_bob;
SET client_min_messages = error;
TABLE owned;
SET ROLE regress_alicia;
SELECT recur.resume('A');
SET ROLE regress_bob;
SELECT count(*) FROM recur.claim('regress_yearly', 10);
SELECT count(*) FROM recur.claim('regress_once', 10);
SELECT recur.resume('A');
SELECT owner, manual, recur.complete(id, attempt) FROM recur.claim('regress_yearly', 10);
SELECT recur.retry(id) FROM recur.jobs WHERE manual;
SELECT owner, manual FROM recur.claim('regress_yearly', 10);
RESET ROLE;

-- A job that has already ended is reported too, since retry would run it as the heir.
BEGIN;
SET ROLE regress_alice;
SELECT recur.cancel(recur.enqueue('SELECT 1'));
RESET ROLE;
SET client_min_messages = warning;
REASSIGN OWNED BY regress_alice TO regress_bob;
ROLLBACK;

-- DROP OWNED takes the role's rows from every table, and frees its names.
DROP OWNED BY regress_bob;
TABLE owned;
SELECT count(*) FROM recur.job_errors WHERE message = 'regress error';
SET ROLE regress_alice;
SELECT recur.schedule('A', '0 0 1 1 *', 'SELECT 1') > 0 AS scheduled;
DROP OWNED BY CURRENT_USER;
RESET ROLE;
TABLE owned;

-- A locked-out owner's jobs are not handed to outside workers either.
ALTER ROLE regress_carol NOLOGIN;
SELECT count(*) FROM recur.claim('regress_once', 10);
SELECT state, attempt, last_error FROM recur.jobs WHERE owner = 'regress_carol' AND unique_key IS NOT NULL;

-- DROP ROLE alone leaves the rows, for a superuser to remove. A namesake does not inherit them.
REVOKE USAGE ON SCHEMA recur FROM regress_carol;
DROP ROLE regress_carol;
CREATE ROLE regress_carol LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_carol;
SET ROLE regress_carol;
SELECT count(*) FROM recur.schedules;
SELECT recur.resume('C');
RESET ROLE;
SELECT owner AS dropped FROM recur.schedules WHERE name = 'C' \gset
SELECT regexp_replace(:'dropped', '\d+', 'N') AS owner;
SELECT count(*) FROM recur.claim('regress_yearly', 10);
SELECT last_error FROM recur.jobs WHERE schedule_name = 'C' AND manual;
SELECT recur.unschedule('C');

DELETE FROM recur.jobs WHERE owner = :'dropped';
DELETE FROM recur.skips WHERE owner = :'dropped';
DISCARD TEMP;
DROP OWNED BY regress_alice, regress_alicia, regress_carol, regress_group;
DROP ROLE regress_alice, regress_alicia, regress_bob, regress_carol, regress_group;
