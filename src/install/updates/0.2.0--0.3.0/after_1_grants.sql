
-- What the DBA has granted or revoked moves from each old signature to the new one. pg_dump leaves out
-- the grants of an extension's script, so these must not be noted as such.
CREATE FUNCTION recur.run_outside_script(statement text) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_run_outside_script' LANGUAGE c STRICT;
DO $$
DECLARE
    moved record;
    entry record;
BEGIN
    FOR moved IN
        SELECT before.oid::regprocedure AS before, after.oid::regprocedure AS after, before.proacl, before.proowner
        FROM pg_proc before
        JOIN pg_proc after ON (after.pronamespace, after.proname || '_0_1') = (before.pronamespace, before.proname::text)
        WHERE before.pronamespace = 'recur'::regnamespace
    LOOP
        PERFORM recur.run_outside_script(format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', moved.after));
        FOR entry IN
            SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee, is_grantable
            FROM aclexplode(coalesce(moved.proacl, acldefault('f', moved.proowner))) WHERE grantee <> moved.proowner
        LOOP
            PERFORM recur.run_outside_script(format('GRANT EXECUTE ON FUNCTION %s TO %s %s', moved.after, entry.grantee,
                                                    CASE WHEN entry.is_grantable THEN 'WITH GRANT OPTION' END));
            PERFORM recur.run_outside_script(format('REVOKE ALL ON FUNCTION %s FROM %s CASCADE', moved.before, entry.grantee));
        END LOOP;
        -- It only calls the new one, whose grants decide.
        PERFORM recur.run_outside_script(format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', moved.before));
    END LOOP;
END
$$;
DROP FUNCTION recur.run_outside_script(text);
