CREATE FUNCTION recur.role_hash(recur.role) RETURNS integer
    AS 'MODULE_PATHNAME', 'recur_role_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.role_hash IS 'Hashes a recur.role.';

CREATE OPERATOR CLASS recur.role_ops DEFAULT FOR TYPE recur.role USING hash AS
    OPERATOR 1 recur.=,
    FUNCTION 1 recur.role_hash(recur.role);
COMMENT ON OPERATOR CLASS recur.role_ops USING hash IS 'Hashes recur.role.';
COMMENT ON OPERATOR FAMILY recur.role_ops USING hash IS 'Hashes recur.role.';

CREATE FUNCTION recur.role_can_run_jobs(role oid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_can_run_jobs' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.role_can_run_jobs IS
    'Internal: whether an executor could connect to this database as the role.';

