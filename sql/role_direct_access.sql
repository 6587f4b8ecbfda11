-- Only a superuser writes or locks the tables directly, whatever else a role has been given.
SET client_min_messages = error;
\set VERBOSITY sqlstate
CREATE EXTENSION IF NOT EXISTS pg_recur;
CREATE ROLE regress_alice LOGIN;
CREATE ROLE regress_bypass LOGIN BYPASSRLS;
CREATE ROLE regress_writer LOGIN IN ROLE pg_read_all_data, pg_write_all_data;
CREATE ROLE regress_both LOGIN BYPASSRLS IN ROLE pg_read_all_data, pg_write_all_data;
GRANT USAGE ON SCHEMA recur TO regress_alice, regress_bypass;

SET SESSION AUTHORIZATION regress_alice;
SELECT recur.schedule('guarded', '0 0 1 1 *', 'SELECT 1') > 0 AS scheduled;
SELECT recur.trigger_now('guarded') > 0 AS triggered;
RESET SESSION AUTHORIZATION;

CREATE FUNCTION pg_temp.outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
    RAISE EXCEPTION 'undo it';
EXCEPTION
    WHEN raise_exception THEN RETURN 'allowed';
    WHEN OTHERS THEN RETURN SQLSTATE;
END
$$;

-- Each way to write or lock, tried on each table.
CREATE TEMP VIEW attempts AS
SELECT template,
       string_agg(DISTINCT pg_temp.outcome(format(template, c.oid::regclass, a.attname)), ', ') AS outcomes
FROM pg_class c
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = 1,
     unnest(ARRAY['INSERT INTO %1$s TABLE %1$s',
                  'UPDATE %1$s SET %2$I = %2$I',
                  'DELETE FROM %s',
                  'WITH gone AS (DELETE FROM %s) SELECT',
                  'MERGE INTO %s USING (SELECT) one ON true WHEN MATCHED THEN DELETE',
                  'TRUNCATE %s CASCADE',
                  'LOCK %s IN SHARE MODE',
                  'LOCK %s',
                  'ALTER TABLE %s DISABLE TRIGGER guard',
                  'CREATE TEMP TABLE child () INHERITS (%s)',
                  'CREATE TEMP VIEW v AS TABLE %s; DELETE FROM v',
                  'CREATE TEMP VIEW v AS TABLE %s; LOCK v']) WITH ORDINALITY t(template, n)
WHERE c.relnamespace = 'recur'::regnamespace AND c.relkind = 'r'
GROUP BY template, n ORDER BY n;
GRANT SELECT ON attempts TO PUBLIC;

-- The statements themselves are sound.
SELECT * FROM attempts WHERE template NOT LIKE 'INSERT%';

SET SESSION AUTHORIZATION regress_alice;
SELECT DISTINCT outcomes FROM attempts;
SELECT FROM recur.jobs FOR UPDATE;
SELECT setval('recur.jobs_id_seq', 1);
SELECT nextval('recur.schedules_id_seq');

-- BYPASSRLS reads all, but the calls still go by the owner.
SET SESSION AUTHORIZATION regress_bypass;
SELECT owner FROM recur.schedules WHERE name = 'guarded';
SELECT recur.pause('guarded');
SELECT DISTINCT outcomes FROM attempts;
SELECT FROM recur.jobs FOR UPDATE;

SET SESSION AUTHORIZATION regress_writer;
SELECT DISTINCT outcomes FROM attempts;

SET SESSION AUTHORIZATION regress_both;
SELECT DISTINCT outcomes FROM attempts;
SELECT recur.pause('guarded');
INSERT INTO recur.jobs (owner, command) VALUES ('regress_alice', 'SELECT ''forged''');
COPY recur.jobs (owner, command) FROM STDIN;
regress_alice	SELECT 'forged'
\.
SELECT FROM recur.jobs FOR UPDATE;
SELECT FROM recur.schedules FOR KEY SHARE;
WITH held AS MATERIALIZED (SELECT FROM recur.schedules FOR SHARE) SELECT count(*) FROM held;

-- A view passes its owner's BYPASSRLS on to whoever reads it.
CREATE TEMP VIEW all_jobs AS SELECT * FROM recur.jobs WHERE schedule_name = 'guarded';
SET SESSION AUTHORIZATION regress_writer;
SELECT count(*) FROM all_jobs;
SELECT 1 FROM all_jobs FOR UPDATE;

-- The guard cannot be borrowed for another table, where a superuser's INSERT would hold the workers.
SET SESSION AUTHORIZATION regress_alice;
CREATE TEMP TABLE mine (n integer);
CREATE TRIGGER borrowed BEFORE INSERT ON mine EXECUTE FUNCTION recur.guard_direct_write();

-- Other tables are not affected.
SET SESSION AUTHORIZATION regress_both;
CREATE TEMP TABLE jobs AS SELECT 1 AS n;
BEGIN;
LOCK jobs;
SELECT n FROM jobs, recur.schedules WHERE name = 'guarded' FOR UPDATE OF jobs;
COMMIT;

-- Nor does a lock that the transaction already had count against them, as after CREATE EXTENSION or ANALYZE.
RESET SESSION AUTHORIZATION;
BEGIN;
ANALYZE recur.schedules;
LOCK recur.skips;
SET SESSION AUTHORIZATION regress_both;
LOCK jobs;
CREATE TEMP VIEW all_schedules AS TABLE recur.schedules;
SELECT pg_temp.outcome('LOCK all_schedules');
ROLLBACK;

RESET SESSION AUTHORIZATION;
SELECT owner, state, command FROM recur.jobs WHERE owner = 'regress_alice';

DISCARD TEMP;
DROP OWNED BY regress_alice, regress_bypass;
DROP ROLE regress_alice, regress_bypass, regress_writer, regress_both;
