CREATE FUNCTION recur.role_can_run_jobs(role oid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_can_run_jobs' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.role_can_run_jobs IS
    'Internal: whether an executor could connect to this database as the role.';

