-- pg_cron's functions and tables, on pg_recur's schedules and jobs. src/pg_cron/entry.h says how.
\echo Use "CREATE EXTENSION pg_recur_cron CASCADE" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
BEGIN
    IF (SELECT extversion FROM pg_extension WHERE extname = 'pg_recur') IN ('0.1.0', '0.2.0') THEN
        RAISE EXCEPTION 'pg_recur_cron needs pg_recur 0.3.0 or later'
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'Run ALTER EXTENSION pg_recur UPDATE first.';
    ELSIF to_regnamespace('cron') IS NOT NULL THEN
        RAISE EXCEPTION 'schema "cron" already exists'
            USING ERRCODE = 'duplicate_schema',
                  HINT = 'If it is pg_cron''s, move the jobs with recur.import_pg_cron(), then DROP EXTENSION pg_cron.';
    END IF;
END
$$;

CREATE SCHEMA cron;
COMMENT ON SCHEMA cron IS 'The interface of pg_cron, on pg_recur. USAGE is the one grant a role needs.';

CREATE FUNCTION cron.schedule(schedule text, command text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'recur_cron_schedule' LANGUAGE c STRICT;
COMMENT ON FUNCTION cron.schedule(text, text) IS 'Adds a job without a name, and returns its id.';

CREATE FUNCTION cron.schedule(job_name text, schedule text, command text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'recur_cron_schedule_named' LANGUAGE c;
COMMENT ON FUNCTION cron.schedule(text, text, text) IS
    'Adds a job, or changes the caller''s job of that name, and returns its id.';

CREATE FUNCTION cron.schedule_in_database(job_name text, schedule text, command text, database text,
                                          username text = NULL, active boolean = true) RETURNS bigint
    AS 'MODULE_PATHNAME', 'recur_cron_schedule_named' LANGUAGE c;
COMMENT ON FUNCTION cron.schedule_in_database IS
    'As cron.schedule(), in any database that the owner may connect to. Only a superuser may name another role.';

CREATE FUNCTION cron.alter_job(job_id bigint, schedule text = NULL, command text = NULL, database text = NULL,
                               username text = NULL, active boolean = NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_cron_alter_job' LANGUAGE c;
COMMENT ON FUNCTION cron.alter_job IS 'Changes what is given, and leaves the rest.';

CREATE FUNCTION cron.unschedule(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_cron_unschedule' LANGUAGE c STRICT;
COMMENT ON FUNCTION cron.unschedule(bigint) IS 'Removes a job. An unknown id is an error.';

CREATE FUNCTION cron.unschedule(job_name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_cron_unschedule_named' LANGUAGE c STRICT;
COMMENT ON FUNCTION cron.unschedule(text) IS 'Removes the caller''s job of that name. An unknown name is an error.';

-- The views read with the caller's rights, so pg_recur's row-level security stands behind their own
-- filter. What a view names was looked up at its creation, so that takes no USAGE on schema recur.
-- `route` is the line before the command of a job for another database; see src/pg_cron/work.h.
CREATE VIEW cron.job WITH (security_invoker) AS
SELECT s.id AS jobid,
       CASE WHEN origin ->> 'cron' = s.cron THEN origin ->> 'schedule' ELSE s.cron END AS schedule,
       substr(s.command, coalesce(length(route[1]), 0) + 1) AS command,
       coalesce(origin ->> 'nodename', 'localhost') AS nodename,
       current_setting('port')::integer AS nodeport,
       coalesce(replace(route[2], '""', '"'), current_database()) COLLATE "default" AS database,
       s.owner::text AS username,
       NOT s.paused AS active,
       origin ->> 'jobname' AS jobname
FROM recur.schedules s, jsonb_object_field(s.payload, 'pg_cron') origin,
     regexp_match(s.command, E'^(\\\\connect "((?:[^"]|"")*)" from "(?:[^"]|"")*"\n)') route
WHERE jsonb_typeof(origin) = 'object' AND s.command IS NOT NULL
  AND (recur.role_oid(s.owner) = (SELECT oid FROM pg_roles WHERE rolname = current_user)
       OR (SELECT rolsuper FROM pg_roles WHERE rolname = current_user));
COMMENT ON VIEW cron.job IS 'The caller''s jobs, or all of them for a superuser. jobid is the id in recur.schedules.';

CREATE VIEW cron.job_run_details WITH (security_invoker) AS
SELECT j.schedule_id AS jobid,
       j.id AS runid,
       CASE j.state WHEN 'running' THEN (SELECT pid FROM recur.running WHERE job_id = j.id) END AS job_pid,
       coalesce(replace(route[2], '""', '"'), current_database()) COLLATE "default" AS database,
       j.owner::text AS username,
       substr(j.command, coalesce(length(route[1]), 0) + 1) AS command,
       CASE j.state WHEN 'pending' THEN 'starting' WHEN 'running' THEN 'running' WHEN 'succeeded' THEN 'succeeded'
                    ELSE 'failed' END AS status,
       CASE WHEN j.finished_at IS NULL THEN NULL
            WHEN j.state = 'cancelled' THEN 'job canceled'
            WHEN j.state <> 'succeeded' THEN
                coalesce((SELECT concat(E'ERROR:  ', e.message, E'\nDETAIL:  ' || e.detail, E'\nHINT:  ' || e.hint, E'\n')
                          FROM recur.job_errors e WHERE e.job_id = j.id ORDER BY e.attempt DESC LIMIT 1), j.last_error)
            WHEN j.result = 'SELECT 1' THEN '1 row'
            ELSE regexp_replace(j.result, '^SELECT ([0-9]+)$', E'\\1 rows') END AS return_message,
       j.started_at AS start_time,
       j.finished_at AS end_time
FROM recur.jobs j, regexp_match(j.command, E'^(\\\\connect "((?:[^"]|"")*)" from "(?:[^"]|"")*"\n)') route
WHERE jsonb_typeof(j.payload -> 'pg_cron') = 'object' AND j.command IS NOT NULL
  AND j.schedule_id IS NOT NULL AND j.run_id IS NULL AND j.started_at IS NOT NULL
  AND (recur.role_oid(j.owner) = (SELECT oid FROM pg_roles WHERE rolname = current_user)
       OR (SELECT rolsuper FROM pg_roles WHERE rolname = current_user));
COMMENT ON VIEW cron.job_run_details IS
    'The runs of the caller''s jobs, or of all for a superuser. runid is the id in recur.jobs.';

CREATE FUNCTION cron.write_job() RETURNS trigger
    AS 'MODULE_PATHNAME', 'recur_cron_write_job' LANGUAGE c;
COMMENT ON FUNCTION cron.write_job IS 'Internal: carries out an INSERT, UPDATE or DELETE on cron.job.';
CREATE TRIGGER write_job INSTEAD OF INSERT OR UPDATE OR DELETE ON cron.job
    FOR EACH ROW EXECUTE FUNCTION cron.write_job();
COMMENT ON TRIGGER write_job ON cron.job IS 'Does what the functions would, under the same checks.';

ALTER VIEW cron.job ALTER nodename SET DEFAULT 'localhost', ALTER nodeport SET DEFAULT current_setting('port')::integer,
    ALTER database SET DEFAULT current_database(), ALTER username SET DEFAULT current_user, ALTER active SET DEFAULT true;

CREATE FUNCTION cron.delete_run() RETURNS trigger
    AS 'MODULE_PATHNAME', 'recur_cron_delete_run' LANGUAGE c;
COMMENT ON FUNCTION cron.delete_run IS 'Internal: carries out a write to cron.job_run_details.';
CREATE TRIGGER delete_run INSTEAD OF INSERT OR UPDATE OR DELETE ON cron.job_run_details
    FOR EACH ROW EXECUTE FUNCTION cron.delete_run();
COMMENT ON TRIGGER delete_run ON cron.job_run_details IS 'Deletes a run that has ended, or restores one of pg_cron''s.';

-- Set-up scripts and dumps of pg_cron name these, in grants and in setval().
CREATE SEQUENCE cron.jobid_seq;
COMMENT ON SEQUENCE cron.jobid_seq IS 'For scripts that name it. A job''s id comes from recur.schedules.';
CREATE SEQUENCE cron.runid_seq;
COMMENT ON SEQUENCE cron.runid_seq IS 'For scripts that name it. A run''s id comes from recur.jobs.';
GRANT SELECT ON SEQUENCE cron.jobid_seq, cron.runid_seq TO PUBLIC;

CREATE FUNCTION cron.job_cache_invalidate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
COMMENT ON FUNCTION cron.job_cache_invalidate IS 'For scripts that name it. It does nothing, since there is no cache.';

CREATE FUNCTION cron.unschedule(job_name name) RETURNS boolean LANGUAGE sql STRICT RETURN cron.unschedule(job_name::text);
COMMENT ON FUNCTION cron.unschedule(name) IS 'As cron.unschedule(text), with the signature of pg_cron 1.4.';

-- Many a migration says GRANT ALL ON ALL TABLES IN SCHEMA cron. That includes TRIGGER, and a role's
-- trigger would run as whoever writes to the view next.
CREATE FUNCTION cron.refuse_triggers() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    PERFORM FROM pg_event_trigger_ddl_commands() c
    JOIN pg_trigger t ON (t.tableoid, t.oid) = (c.classid, c.objid)
    JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_class'::regclass::oid, t.tgrelid, 'e')
    JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'pg_recur_cron';
    IF NOT FOUND THEN
        RETURN;
    ELSIF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE EXCEPTION 'only a superuser may create a trigger on the views of pg_recur_cron'
            USING ERRCODE = 'insufficient_privilege', HINT = 'Changes to jobs are recorded in recur.schedule_changes.';
    END IF;
END
$$;
COMMENT ON FUNCTION cron.refuse_triggers IS 'Internal: keeps the triggers of ordinary roles off the views in schema cron.';
CREATE EVENT TRIGGER pg_recur_cron_guard ON ddl_command_end WHEN TAG IN ('CREATE TRIGGER')
    EXECUTE FUNCTION cron.refuse_triggers();
ALTER EVENT TRIGGER pg_recur_cron_guard ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER pg_recur_cron_guard IS 'Keeps the triggers of ordinary roles off the views in schema cron.';

-- Default privileges may have given CREATE away with the schema, and an overload of one of the
-- functions would catch the calls that are meant for it.
DO $$
DECLARE
    grantee oid;
BEGIN
    FOR grantee IN SELECT a.grantee FROM pg_namespace n, aclexplode(n.nspacl) a
                   WHERE n.nspname = 'cron' AND a.privilege_type = 'CREATE' AND a.grantee <> n.nspowner
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA cron FROM %s CASCADE',
                       CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END);
    END LOOP;
END
$$;

GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA cron TO PUBLIC;
REVOKE EXECUTE ON FUNCTION cron.write_job, cron.delete_run, cron.refuse_triggers FROM PUBLIC;
GRANT SELECT ON cron.job TO PUBLIC;
GRANT SELECT, DELETE ON cron.job_run_details TO PUBLIC;
