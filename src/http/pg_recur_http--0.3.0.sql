-- HTTP jobs. An endpoint is a foreign server, and its secrets are in user mappings.
\echo Use "CREATE EXTENSION pg_recur_http CASCADE" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
BEGIN
    IF (SELECT extversion FROM pg_extension WHERE extname = 'pg_recur') IN ('0.1.0', '0.2.0') THEN
        RAISE EXCEPTION 'pg_recur_http needs pg_recur 0.3.0 or later'
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'Run ALTER EXTENSION pg_recur UPDATE first.';
    END IF;
END
$$;

CREATE FUNCTION recur.validate_http_options(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_validate_http_options' LANGUAGE c STRICT;
COMMENT ON FUNCTION recur.validate_http_options IS 'Internal: checks the options of a server or a user mapping.';

CREATE FOREIGN DATA WRAPPER recur_http VALIDATOR recur.validate_http_options;
COMMENT ON FOREIGN DATA WRAPPER recur_http IS
    'Its servers are the endpoints of HTTP jobs. USAGE lets a role make the database call any address.';

CREATE FUNCTION recur.serve_http(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'recur_serve_http' LANGUAGE c;
COMMENT ON FUNCTION recur.serve_http IS 'Internal: has pg_recur hand this extension the queues that begin with "http:".';

CREATE FUNCTION recur.http_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    WITH used AS (
        SELECT split_part(substr(queue, 6), '/', 1) COLLATE "default" AS server, recur.role_oid(owner) AS owner
        FROM recur.schedules WHERE queue LIKE 'http:%' AND NOT paused
        UNION
        SELECT split_part(substr(queue, 6), '/', 1), recur.role_oid(owner)
        FROM recur.jobs WHERE queue LIKE 'http:%' AND state = 'pending' AND NOT held
    ), faults AS (
        SELECT CASE WHEN s.oid IS NULL THEN format('Jobs are meant for HTTP server "%s", which does not exist.', server)
                    ELSE format('Role %I has jobs for HTTP server "%s", but may not use it.', rolname, server)
               END AS detail,
               CASE WHEN s.oid IS NULL
                    THEN format('CREATE SERVER %I FOREIGN DATA WRAPPER recur_http OPTIONS (url ''...'')', server)
                    ELSE format('GRANT USAGE ON FOREIGN SERVER %I TO %I', server, rolname)
               END AS remedy
        FROM used
        JOIN pg_roles r ON r.oid = used.owner
        LEFT JOIN pg_foreign_server s
            ON s.srvname::text = server COLLATE "C"
           AND s.srvfdw = (SELECT oid FROM pg_foreign_data_wrapper WHERE fdwname = 'recur_http')
        WHERE s.oid IS NULL OR NOT has_server_privilege(r.oid, s.oid, 'USAGE')
    )
    SELECT 'http_servers', count(*) = 0, count(DISTINCT detail), min(detail COLLATE "default"),
           (array_agg(remedy COLLATE "default" ORDER BY detail COLLATE "default"))[1]
    FROM faults
$$;
COMMENT ON FUNCTION recur.http_checks IS 'Internal: the row of recur.health() on the servers of HTTP jobs.';
GRANT EXECUTE ON FUNCTION recur.http_checks TO PUBLIC;

-- Jobs may be waiting already.
CREATE FUNCTION recur.announce_http() RETURNS void AS '$libdir/pg_recur', 'recur_announce_install' LANGUAGE c;
SELECT recur.announce_http();
DROP FUNCTION recur.announce_http();
