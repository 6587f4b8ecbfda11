
-- USAGE on the schema is the gate. Behind it, a role reads its own rows, writes none, and calls the
-- functions. The installer's default privileges are undone first: TRIGGER on a table, say, would let
-- a role remove its guard. What an earlier version has granted is the DBA's by now, and is left alone.
DO $$
DECLARE
    member record;
    grantee regrole;
    earlier constant oid[] := current_setting('pg_recur.earlier_members');
BEGIN
    FOR member IN
        SELECT CASE WHEN p.oid IS NULL THEN 'TABLE ' || c.oid::regclass ELSE 'ROUTINE ' || p.oid::regprocedure END AS name,
               CASE WHEN p.oid IS NULL THEN 'SELECT' WHEN p.prorettype <> 'trigger'::regtype THEN 'EXECUTE' END AS for_all,
               coalesce(c.relacl, p.proacl) AS acl, coalesce(c.relowner, p.proowner) AS owner
        FROM pg_depend d
        LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
        LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (d.classid, d.objid)
        WHERE d.refclassid = 'pg_extension'::regclass AND d.deptype = 'e'
          AND d.refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_recur')
          AND (c.relkind IN ('r', 'v', 'S') OR p.oid IS NOT NULL)
          AND d.objid <> ALL (earlier)
    LOOP
        FOR grantee IN SELECT DISTINCT a.grantee FROM aclexplode(member.acl) a WHERE a.grantee NOT IN (0, member.owner) LOOP
            EXECUTE format('REVOKE ALL ON %s FROM %s', member.name, grantee);
        END LOOP;
        EXECUTE format('REVOKE ALL ON %s FROM PUBLIC', member.name);
        IF member.for_all IS NOT NULL THEN
            EXECUTE format('GRANT %s ON %s TO PUBLIC', member.for_all, member.name);
        END IF;
    END LOOP;
END
$$;
