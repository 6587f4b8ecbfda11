-- What a DBA may and may not do to the tables.

-- Tries the statements and undoes them.
CREATE FUNCTION pg_temp.outcome(statements text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE statements;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN
        RETURN 'ok';
    WHEN feature_not_supported THEN
        GET STACKED DIAGNOSTICS hint = pg_exception_hint;
        RETURN CASE WHEN hint <> '' THEN SQLERRM ELSE 'no hint: ' || SQLERRM END;
    WHEN OTHERS THEN
        RETURN SQLSTATE;
END
$$;
SET client_min_messages = error;
-- For a server that does not preload it.
LOAD 'pg_recur';
CREATE SCHEMA regress_ddl;
SET search_path = regress_ddl;
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TABLE mine (id bigint PRIMARY KEY);
CREATE TABLE twin (LIKE recur.jobs INCLUDING CONSTRAINTS);
CREATE TABLE parted (LIKE recur.jobs) PARTITION BY RANGE (id);

CREATE TABLE refused (n serial, statement text);
INSERT INTO refused (statement) VALUES
    ('CREATE TRIGGER t AFTER INSERT ON recur.jobs EXECUTE FUNCTION nothing()'),
    ('CREATE CONSTRAINT TRIGGER t AFTER INSERT ON recur.jobs FOR EACH ROW EXECUTE FUNCTION nothing()'),
    ('CREATE RULE r AS ON INSERT TO recur.jobs DO ALSO NOTIFY x'),
    ('ALTER TABLE recur.jobs ADD FOREIGN KEY (schedule_id) REFERENCES mine'),
    ('ALTER TABLE mine ADD FOREIGN KEY (id) REFERENCES recur.jobs NOT VALID'),
    ('ALTER TABLE mine ADD job bigint REFERENCES recur.jobs'),
    ('CREATE TABLE notes (job bigint REFERENCES recur.jobs)'),
    ('CREATE TABLE notes (job bigint REFERENCES recur.jobs) PARTITION BY HASH (job)'),
    ('CREATE SCHEMA regress_inner CREATE TABLE notes (job bigint REFERENCES recur.jobs)'),
    ('ALTER TABLE recur.jobs ADD note text'),
    ('ALTER TABLE ONLY recur.jobs SET (fillfactor = 80), ADD note text'),
    ('ALTER TABLE recur.job_errors ALTER hint TYPE varchar'),
    ('ALTER TABLE recur.jobs ALTER max_attempts SET DEFAULT 9'),
    ('ALTER TABLE recur.jobs ALTER result SET NOT NULL'),
    ('ALTER TABLE recur.jobs ALTER payload DROP NOT NULL'),
    ('ALTER TABLE recur.job_errors DROP hint CASCADE'),
    ('ALTER TABLE recur.jobs RENAME result TO outcome'),
    ('ALTER TABLE recur.jobs ADD CHECK (attempt < 9)'),
    ('ALTER TABLE recur.jobs ADD UNIQUE (result)'),
    ('ALTER TABLE recur.jobs ADD EXCLUDE (result WITH =)'),
    ('CREATE UNIQUE INDEX ON recur.jobs (result)'),
    ('ALTER TABLE recur.jobs SET UNLOGGED'),
    ('DROP INDEX recur.jobs_running'),
    ('SET search_path = recur; DROP INDEX IF EXISTS absent, jobs_running CASCADE'),
    ('ALTER INDEX recur.jobs_running RENAME TO other'),
    ('ALTER TABLE recur.jobs_running RENAME TO other'),
    ('ALTER TABLE recur.skips RENAME CONSTRAINT skips_pkey TO other'),
    ('ALTER TABLE recur.skips DROP CONSTRAINT skips_pkey'),
    ('ALTER TABLE recur.jobs DROP CONSTRAINT jobs_state_check'),
    ('ALTER EXTENSION pg_recur DROP FUNCTION recur.delete_orphaned_errors; DROP FUNCTION recur.delete_orphaned_errors CASCADE'),
    ('ALTER TABLE recur.jobs DISABLE TRIGGER guard'),
    ('ALTER TABLE recur.jobs DISABLE TRIGGER USER'),
    ('ALTER TABLE recur.jobs ENABLE TRIGGER guard_replica'),
    ('ALTER TRIGGER guard ON recur.jobs RENAME TO other'),
    ('DROP TRIGGER delete_errors ON recur.jobs'),
    ('CREATE TABLE child () INHERITS (recur.jobs)'),
    ('ALTER TABLE twin INHERIT recur.jobs'),
    ('ALTER TABLE recur.jobs INHERIT mine'),
    ('ALTER TABLE parted ATTACH PARTITION recur.jobs DEFAULT'),
    ('ALTER TABLE recur.skips RENAME TO other'),
    ('ALTER TABLE recur.skips SET SCHEMA regress_ddl'),
    ('ALTER EXTENSION pg_recur DROP TABLE recur.skips');

\pset format unaligned
\pset tuples_only on
SELECT statement || E'\n    ' || pg_temp.outcome(statement) FROM refused ORDER BY n;

SELECT pg_temp.outcome(statement) FROM (VALUES
    ('CREATE OR REPLACE TRIGGER guard AFTER INSERT ON recur.jobs EXECUTE FUNCTION nothing()'),
    ('ALTER SEQUENCE recur.jobs_id_seq RENAME TO other'),
    ('ALTER SCHEMA recur RENAME TO other'),
    ('CREATE EXTENSION tsm_system_rows; '
     'ALTER INDEX recur.jobs_running DEPENDS ON EXTENSION tsm_system_rows; DROP EXTENSION tsm_system_rows')) more (statement);
DROP INDEX CONCURRENTLY recur.jobs_running;
CREATE UNIQUE INDEX CONCURRENTLY ON recur.jobs (result);

-- Every table and every index is guarded.
SELECT relkind, string_agg(DISTINCT substring(pg_temp.outcome(format(
           CASE relkind WHEN 'r' THEN 'ALTER TABLE %s ADD note text' ELSE 'ALTER INDEX %s RENAME TO other' END,
           oid::regclass)), '^(.*) recur'), ', '),
       bool_and(pg_temp.outcome(format('ALTER TABLE %s RENAME TO other', oid::regclass)) <> 'ok')
FROM pg_class WHERE relnamespace = 'recur'::regnamespace AND relkind IN ('r', 'i') GROUP BY 1 ORDER BY 1;

-- A role that PostgreSQL would let do it is refused too, and any other gets PostgreSQL's own refusal.
CREATE ROLE regress_ddl_role;
GRANT USAGE ON SCHEMA recur TO regress_ddl_role;
GRANT ALL ON SCHEMA regress_ddl TO regress_ddl_role;
GRANT TRIGGER, REFERENCES ON recur.jobs TO regress_ddl_role;
SET ROLE regress_ddl_role;
SELECT pg_temp.outcome('CREATE TRIGGER t AFTER INSERT ON recur.jobs EXECUTE FUNCTION nothing()'),
       pg_temp.outcome('CREATE TABLE notes (job bigint REFERENCES recur.jobs)'),
       pg_temp.outcome('ALTER TABLE recur.jobs ADD note text'),
       pg_temp.outcome('SET allow_system_table_mods = on');
SELECT count(*) FROM recur.table_problems();
RESET ROLE;
REVOKE TRIGGER, REFERENCES ON recur.jobs FROM regress_ddl_role;

-- These work, and are no problem afterwards.
SELECT statement || ': ' || pg_temp.outcome(statement || $$;
    SELECT recur.cancel(recur.enqueue('SELECT 1'));
    SELECT 1 / (count(*) = 0)::integer FROM recur.table_problems()$$)
FROM (VALUES
    ('CREATE INDEX extra ON recur.jobs USING gin (payload); ALTER INDEX recur.extra RENAME TO other'),
    ('CREATE INDEX extra ON recur.jobs (lower(command)); DROP INDEX recur.extra'),
    ('REINDEX TABLE recur.jobs'),
    ('CLUSTER recur.jobs USING jobs_pkey; ALTER TABLE recur.jobs SET WITHOUT CLUSTER'),
    ('ALTER TABLE recur.jobs SET TABLESPACE pg_default; ALTER INDEX recur.jobs_pkey SET TABLESPACE pg_default'),
    ('ALTER TABLE recur.jobs SET (fillfactor = 80, toast.autovacuum_enabled = on), RESET (fillfactor)'),
    ('ALTER INDEX recur.jobs_running SET (fillfactor = 70)'),
    ('ALTER TABLE recur.jobs ALTER payload SET STORAGE EXTERNAL, ALTER state SET STATISTICS 500'),
    ('CREATE STATISTICS s ON state, queue FROM recur.jobs'),
    ('ALTER TABLE recur.jobs REPLICA IDENTITY FULL'),
    ('CREATE POLICY auditors ON recur.jobs FOR SELECT TO regress_ddl_role USING (true)'),
    ('ALTER TABLE recur.jobs DISABLE TRIGGER ALL'),
    ('ALTER TABLE recur.jobs ENABLE TRIGGER ALL'),
    ('DELETE FROM recur.jobs; TRUNCATE recur.jobs, recur.schedules'),
    ('CREATE TABLE archive (LIKE recur.jobs INCLUDING ALL); ALTER TABLE archive ADD note text; DROP TABLE archive'),
    ('CREATE TABLE recur.guest (id integer UNIQUE); ALTER TABLE recur.guest ADD note text; DROP TABLE recur.guest')
) allowed (statement);
SELECT pg_temp.outcome('DROP EXTENSION pg_recur CASCADE'), pg_temp.outcome('DROP SCHEMA recur CASCADE');
VACUUM FULL recur.jobs;
REINDEX TABLE CONCURRENTLY recur.jobs;

-- Each refused statement is sound, and is named if it gets in all the same. Where the remedy is SQL,
-- it works with the guard in place.
CREATE FUNCTION pg_temp.aftermath(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    report text;
    cure text;
BEGIN
    SET LOCAL allow_system_table_mods = on;
    EXECUTE statement;
    SET LOCAL allow_system_table_mods = off;
    SELECT CASE WHEN count(*) > 2 THEN 'several, such as: ' || min(problem COLLATE "C")
                ELSE string_agg(problem, ' ' ORDER BY problem COLLATE "C") END
    INTO STRICT report FROM recur.table_problems();
    FOR cure IN SELECT remedy FROM recur.table_problems() WHERE remedy !~ '\.$' LOOP
        EXECUTE cure;
    END LOOP;
    report := report || CASE WHEN EXISTS (SELECT FROM recur.table_problems()) THEN ' (by hand)' ELSE ' (cured)' END;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN coalesce(report, 'NOT NOTICED');
END
$$;
SELECT statement || E'\n    ' || pg_temp.aftermath(statement) FROM refused ORDER BY n;
SELECT pg_temp.aftermath('DROP INDEX recur.jobs_startable; CREATE INDEX jobs_startable ON recur.jobs (result)');
SELECT pg_temp.aftermath('DROP INDEX recur.jobs_key_holder');
SELECT count(*) FROM recur.table_problems();

DROP SCHEMA regress_ddl CASCADE;
DROP OWNED BY regress_ddl_role;
DROP ROLE regress_ddl_role;
