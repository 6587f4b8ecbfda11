\echo Use "CREATE EXTENSION pg_recur" to load this file. \quit

-- A schema's owner can replace what is in it, and with that run jobs as anyone.
DO $$
BEGIN
    IF NOT (SELECT r.rolsuper
            FROM pg_catalog.pg_namespace n
            JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) n.nspowner
            WHERE n.nspname OPERATOR(pg_catalog.=) 'recur') THEN
        RAISE EXCEPTION 'schema "recur" exists and is not owned by a superuser'
            USING ERRCODE = 'insufficient_privilege',
                  HINT = 'Drop or rename the schema, then create the extension again.';
    END IF;
END
$$;

COMMENT ON SCHEMA recur IS 'Recurring and one-off jobs (pg_recur). USAGE is the one grant a role needs.';

