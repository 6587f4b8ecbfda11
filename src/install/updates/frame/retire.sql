
-- The functions and views that this version no longer has, such as those that recur.redefine() has
-- set aside, hand their grants on and are dropped. One that a user's object depends on stays, outside
-- the extension so that pg_dump writes it, and calls its successor.

-- pg_dump leaves out the grants of an extension's script, so a DBA's must not be noted as such.
CREATE FUNCTION recur.run_outside_script(statement text) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_run_outside_script' LANGUAGE c STRICT;

-- `kind` is ROUTINE or VIEW, as DROP spells it.
CREATE FUNCTION recur.retired_objects()
    RETURNS TABLE (catalog oid, id oid, kind text, name text, successor text, is_set_aside boolean, acl aclitem[], owner oid)
    LANGUAGE sql AS $$
    WITH objects AS (
        SELECT tableoid, oid, 'ROUTINE' AS kind, proname AS name, oid::regprocedure::text AS full_name,
               coalesce(proacl, acldefault('f', proowner)) AS acl, proowner AS owner
        FROM pg_proc p
        WHERE pronamespace = 'recur'::regnamespace
          -- Those of a type are made once, with the type.
          AND NOT EXISTS (SELECT FROM pg_depend
                          WHERE (refclassid, refobjid) = (p.tableoid, p.oid)
                            AND classid = ANY ('{pg_type, pg_cast, pg_operator, pg_amproc}'::regclass[])
                            AND p.proname LIKE 'role\_%')
        UNION ALL
        SELECT tableoid, oid, 'VIEW', relname, oid::regclass::text, coalesce(relacl, acldefault('r', relowner)), relowner
        FROM pg_class WHERE relnamespace = 'recur'::regnamespace AND relkind = 'v'
    )
    SELECT old.tableoid, old.oid, old.kind, old.full_name, new.full_name, old.name = new.name || '@SUFFIX@', old.acl, old.owner
    FROM objects old
    LEFT JOIN objects new ON (new.kind, new.name) = (old.kind, regexp_replace(old.name, '(_[0-9]+){2,3}$', ''))
                         AND new.oid = ANY (current_setting('pg_recur.defined')::oid[])
    WHERE old.oid = ANY (current_setting('pg_recur.earlier_members')::oid[])
      AND old.oid <> ALL (current_setting('pg_recur.defined')::oid[])
    ORDER BY old.full_name
$$;

-- The statement that makes an old function or view call its successor.
CREATE FUNCTION recur.forwarding(id oid, kind text, successor text) RETURNS text LANGUAGE sql AS $$
    SELECT format('CREATE OR REPLACE VIEW %s WITH (security_invoker) AS SELECT %s FROM %s',
                  id::regclass, string_agg(quote_ident(attname), ', ' ORDER BY attnum), successor)
    FROM pg_attribute WHERE kind = 'VIEW' AND attrelid = id AND attnum > 0
    GROUP BY attrelid
    UNION ALL
    SELECT format('CREATE OR REPLACE FUNCTION recur.%I(%s) RETURNS %s LANGUAGE sql %s BEGIN ATOMIC SELECT %s %s(%s); END',
                  proname, pg_get_function_arguments(id), pg_get_function_result(id),
                  CASE WHEN provolatile <> 'v' THEN 'STABLE' END, outputs || ' FROM', split_part(successor, '(', 1), inputs)
    FROM pg_proc,
         LATERAL (SELECT string_agg(format('%I => $%s', name, number), ', ') FILTER (WHERE coalesce(mode, 'i') = 'i'),
                         string_agg(format('%I', name), ', ') FILTER (WHERE mode <> 'i')
                  FROM unnest(proargnames, proargmodes) WITH ORDINALITY a (name, mode, number)) a (inputs, outputs)
    WHERE kind = 'ROUTINE' AND oid = id
$$;

DO $$
DECLARE
    old record;
    entry record;
    forwarded oid[] := '{}';
    has_dropped boolean := true;
    users text;
BEGIN
    FOR old IN SELECT *, replace(kind, 'VIEW', 'TABLE') AS grant_kind FROM recur.retired_objects() WHERE successor IS NOT NULL LOOP
        IF old.is_set_aside THEN
            PERFORM recur.run_outside_script(format('REVOKE ALL ON %s %s FROM PUBLIC', old.grant_kind, old.successor));
            FOR entry IN
                SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee, privilege_type,
                       CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END AS option
                FROM aclexplode(old.acl) WHERE grantee <> old.owner
            LOOP
                PERFORM recur.run_outside_script(format('GRANT %s ON %s %s TO %s %s', entry.privilege_type, old.grant_kind,
                                                        old.successor, entry.grantee, entry.option));
            END LOOP;
        END IF;
        BEGIN
            EXECUTE recur.forwarding(old.id, old.kind, old.successor);
            forwarded := forwarded || old.id;
        EXCEPTION WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
            NULL;  -- An internal one, whose successor lacks some of its arguments or columns.
        END;
    END LOOP;

    -- They may depend on each other.
    WHILE has_dropped LOOP
        has_dropped := false;
        FOR old IN SELECT * FROM recur.retired_objects() LOOP
            BEGIN
                EXECUTE format('DROP %s %s', old.kind, old.name);
                has_dropped := true;
            EXCEPTION WHEN dependent_objects_still_exist THEN
                NULL;
            END;
        END LOOP;
    END LOOP;

    FOR old IN SELECT *, replace(kind, 'VIEW', 'TABLE') AS grant_kind FROM recur.retired_objects() LOOP
        SELECT string_agg(DISTINCT pg_describe_object(classid, objid, 0), ', ') INTO users
        FROM pg_depend WHERE (refclassid, refobjid, deptype) = (old.catalog, old.id, 'n')
                         AND NOT EXISTS (SELECT FROM pg_rewrite r WHERE (r.tableoid, r.oid, ev_class) = (classid, objid, old.id));
        EXECUTE format('COMMENT ON %s %s IS %L', old.kind, old.name,
                       'Left by an update of pg_recur for the objects that depend on it. Drop it once none does.');
        EXECUTE format('ALTER EXTENSION pg_recur DROP %s %s', old.kind, old.name);
        IF old.id = ANY (forwarded) THEN
            -- Its successor's grants decide.
            EXECUTE format('GRANT %s ON %s %s TO PUBLIC', CASE old.kind WHEN 'VIEW' THEN 'SELECT' ELSE 'EXECUTE' END,
                           old.grant_kind, old.name);
            RAISE LOG '% stays outside pg_recur, and calls %', old.name, split_part(old.successor, '(', 1)
                USING DETAIL = format('It is needed by %s.', users);
        ELSE
            RAISE WARNING '% is no longer part of pg_recur, so % may no longer work', old.name, users
                USING HINT = 'Use the functions and views of the manual in its place, and then drop it.';
        END IF;
    END LOOP;
END
$$;

DROP FUNCTION recur.run_outside_script(text), recur.retired_objects(), recur.forwarding(oid, text, text);
