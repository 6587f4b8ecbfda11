
-- A BEGIN ATOMIC function has had its * spelt out, and other SQL functions may list their columns.
CREATE FUNCTION recur.find_misfit(function oid) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_find_misfit' LANGUAGE c STRICT;
DO $$
DECLARE
    each_function regprocedure;
    reason text;
BEGIN
    FOR each_function IN
        -- Whatever rests on our objects, also through a view or a type of the user's.
        WITH RECURSIVE resting (catalog, id) AS (
            SELECT 'pg_namespace'::regclass::oid, 'recur'::regnamespace::oid
            UNION
            SELECT CASE WHEN r.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass::oid END, coalesce(r.ev_class, d.objid)
            FROM resting JOIN pg_depend d ON (d.refclassid, d.refobjid) = (catalog, id)
            LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)
        )
        SELECT p.oid FROM pg_proc p
        WHERE prolang = (SELECT oid FROM pg_language WHERE lanname = 'sql') AND pronamespace <> 'recur'::regnamespace
          AND (concat(prosrc, proconfig) COLLATE "C" ~* '\mrecur\M' OR (p.tableoid, p.oid) IN (TABLE resting))
        ORDER BY p.oid
    LOOP
        reason := recur.find_misfit(each_function);
        IF reason IS NOT NULL THEN
            RAISE WARNING 'function % cannot run after the update of pg_recur', each_function
                USING DETAIL = reason, HINT = 'The tables and views of pg_recur have new columns. Create the function again.';
        END IF;
    END LOOP;
END
$$;
DROP FUNCTION recur.find_misfit(oid);

-- The gates may judge the old rows otherwise, and a restore into the old tables has asked for no review.
INSERT INTO recur.requests (id, action) VALUES (gen_random_uuid(), 'review_all');
