-- It must arrive at what pg_recur_cron--0.3.0.sql makes, which has the explanations.
\echo Use "ALTER EXTENSION pg_recur_cron UPDATE" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

-- A user may have made stand-ins for these, so that scripts which name them would run.
DO $$
DECLARE
    own record;
    new_name text;
BEGIN
    FOR own IN SELECT 'TABLE' AS kind, oid::regclass::text AS object, relname AS name FROM pg_class
               WHERE oid IN (to_regclass('cron.jobid_seq'), to_regclass('cron.runid_seq'))
               UNION ALL
               SELECT 'ROUTINE', oid::regprocedure::text, proname FROM pg_proc
               WHERE oid IN (to_regprocedure('cron.job_cache_invalidate()'), to_regprocedure('cron.unschedule(name)'))
    LOOP
        new_name := own.name || '_yours';
        WHILE to_regclass('cron.' || new_name) IS NOT NULL
              OR EXISTS (SELECT FROM pg_proc WHERE pronamespace = 'cron'::regnamespace AND proname = new_name)
        LOOP
            new_name := new_name || '_';
        END LOOP;
        EXECUTE format('ALTER %s %s RENAME TO %I', own.kind, own.object, new_name);
        RAISE WARNING '% was renamed to "%", because pg_recur_cron needs its name', own.object, new_name
            USING HINT = 'Drop it if you no longer need it.';
    END LOOP;
END
$$;

CREATE OR REPLACE VIEW cron.job WITH (security_invoker) AS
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

CREATE OR REPLACE VIEW cron.job_run_details WITH (security_invoker) AS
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

COMMENT ON FUNCTION cron.schedule_in_database IS
    'As cron.schedule(), in any database that the owner may connect to. Only a superuser may name another role.';
COMMENT ON FUNCTION cron.delete_run IS 'Internal: carries out a write to cron.job_run_details.';
COMMENT ON TRIGGER delete_run ON cron.job_run_details IS 'Deletes a run that has ended, or restores one of pg_cron''s.';

CREATE SEQUENCE cron.jobid_seq;
COMMENT ON SEQUENCE cron.jobid_seq IS 'For scripts that name it. A job''s id comes from recur.schedules.';
CREATE SEQUENCE cron.runid_seq;
COMMENT ON SEQUENCE cron.runid_seq IS 'For scripts that name it. A run''s id comes from recur.jobs.';
GRANT SELECT ON SEQUENCE cron.jobid_seq, cron.runid_seq TO PUBLIC;

CREATE FUNCTION cron.job_cache_invalidate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
COMMENT ON FUNCTION cron.job_cache_invalidate IS 'For scripts that name it. It does nothing, since there is no cache.';

CREATE FUNCTION cron.unschedule(job_name name) RETURNS boolean LANGUAGE sql STRICT RETURN cron.unschedule(job_name::text);
COMMENT ON FUNCTION cron.unschedule(name) IS 'As cron.unschedule(text), with the signature of pg_cron 1.4.';

GRANT EXECUTE ON FUNCTION cron.job_cache_invalidate, cron.unschedule(name) TO PUBLIC;
