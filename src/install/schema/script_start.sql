\echo Use "CREATE EXTENSION pg_recur" or "ALTER EXTENSION pg_recur UPDATE" to load this file. \quit

-- This runs as a superuser, and must not pick up a function that someone has put in the schema.
SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    home constant pg_namespace := (SELECT n FROM pg_namespace n WHERE nspname = 'recur');
    planted text;
    grantee oid;
BEGIN
    -- A schema's owner can replace what is in it, and with that run jobs as anyone.
    IF NOT (SELECT rolsuper FROM pg_roles WHERE oid = home.nspowner) THEN
        RAISE EXCEPTION 'schema "recur" exists and is not owned by a superuser'
            USING ERRCODE = 'insufficient_privilege',
                  HINT = 'Drop or rename the schema, then create the extension again.';
    END IF;

    -- An overload of one of our functions would catch the calls that are meant for it.
    SELECT pg_describe_object(d.classid, d.objid, 0) INTO planted
    FROM pg_depend d
    JOIN pg_shdepend o ON (o.classid, o.objid, o.deptype) = (d.classid, d.objid, 'o')
    JOIN pg_database db ON db.oid = o.dbid AND db.datname = current_database()
    JOIN pg_roles r ON r.oid = o.refobjid AND NOT r.rolsuper
    WHERE (d.refclassid, d.refobjid, d.deptype) = ('pg_namespace'::regclass, home.oid, 'n')
      AND NOT EXISTS (SELECT FROM pg_depend e WHERE (e.classid, e.objid, e.deptype) = (d.classid, d.objid, 'e'));
    IF FOUND THEN
        RAISE EXCEPTION 'schema "recur" holds %, which no superuser owns', planted
            USING ERRCODE = 'insufficient_privilege', HINT = 'Drop it, or move it to another schema.';
    END IF;

    -- Default privileges may have given CREATE away with the schema.
    FOR grantee IN SELECT a.grantee FROM aclexplode(home.nspacl) a
                   WHERE a.privilege_type = 'CREATE' AND a.grantee <> home.nspowner
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA recur FROM %s CASCADE',
                       CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END);
    END LOOP;
END
$$;

-- For script_grants.sql. It is empty in a fresh install, and ends with the script.
SELECT set_config('pg_recur.earlier_members', ARRAY(
    SELECT objid FROM pg_depend
    WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
      AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_recur'))::text, true);

COMMENT ON SCHEMA recur IS 'Recurring and one-off jobs (pg_recur). USAGE is the one grant a role needs.';
