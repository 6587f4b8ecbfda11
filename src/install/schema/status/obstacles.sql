
-- What would keep a job from running. src/api/obstacles.cpp asks the code that the workers use.

CREATE FUNCTION recur.role_can_run_jobs(role oid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_can_run_jobs' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.role_can_run_jobs IS
    'Internal: whether an executor could connect to this database as the role.';


CREATE FUNCTION recur.lockout(role oid) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_lockout' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.lockout IS 'Internal: the error that the role''s jobs would fail with; NULL if they can run.';

CREATE FUNCTION recur.handler_problem(handler text, owner oid) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_handler_problem' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.handler_problem IS
    'Internal: the error that the owner''s executor would meet in looking for a handler; NULL if none.';

CREATE FUNCTION recur.search_path_problem(search_path text, owner oid) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_search_path_problem' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.search_path_problem IS 'Internal: the same for the schemas that a command was given with.';

CREATE FUNCTION recur.queue_problem(queue text, owner oid) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_queue_problem' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.queue_problem IS 'Internal: the same for a queue that a companion extension serves.';

-- src/pg/queue_service.h says how a companion is recognized.
CREATE FUNCTION recur.missing_companions() RETURNS TABLE (extension text, prefix text)
    LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    SELECT name::text, prefix
    FROM pg_available_extensions, substring(comment FROM 'queues named ([a-z0-9]+:)') prefix
    WHERE starts_with(name, 'pg_recur_') AND installed_version IS NULL AND prefix IS NOT NULL
$$;
COMMENT ON FUNCTION recur.missing_companions IS
    'Internal: the companion extensions that the server has and this database lacks, and how their queues'' names begin.';

CREATE FUNCTION recur.has_free_place(limit_name text, limit_key text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_has_free_place' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.has_free_place IS
    'Internal: whether a job could start under a limit now; NULL if the caller may not see that limit.';

CREATE FUNCTION recur.can_plan(cron text, time_zone text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_can_plan' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.can_plan IS
    'Internal: false where the planner would raise an error, as for a zone that has vanished.';

CREATE FUNCTION recur.awaits_worker(blocked_by text, limit_name text, limit_key text) RETURNS boolean LANGUAGE sql STABLE
RETURN CASE WHEN limit_name IS NULL THEN blocked_by IS NULL
            WHEN blocked_by <> 'limit' THEN false
            ELSE coalesce(recur.has_free_place(limit_name, limit_key), blocked_by IS NULL) END;
COMMENT ON FUNCTION recur.awaits_worker IS
    'Internal: whether a due job would start if workers came for it, and for the jobs in front of it in its limit.';

CREATE FUNCTION recur.default_failure_handler(owner oid) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_default_failure_handler' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.default_failure_handler IS 'Internal: the value of recur.on_failure for a role''s jobs.';
