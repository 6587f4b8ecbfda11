
CREATE FUNCTION recur.table_parts()
    RETURNS TABLE (table_name text, kind text, name text, definition text, intact boolean, requirement text)
    AS 'MODULE_PATHNAME', 'recur_table_parts' LANGUAGE c ROWS 250;
COMMENT ON FUNCTION recur.table_parts IS
    'Internal: each table, column, index, CHECK and trigger that the library expects, and whether it is there as such.';

CREATE FUNCTION recur.table_problems() RETURNS TABLE (problem text, remedy text)
    LANGUAGE plpgsql ROWS 1
    SET search_path = pg_catalog, pg_temp SET jit = off SET intervalstyle = postgres SET quote_all_identifiers = off
AS $$
DECLARE
    unguarded constant text := 'SET allow_system_table_mods = on; ';
    by_hand constant text := 'With allow_system_table_mods = on, make it as it is in a fresh install.';
BEGIN
    RETURN QUERY
    WITH parts AS MATERIALIZED (
        SELECT p.table_name COLLATE "C", p.kind, p.name COLLATE "C", p.definition, p.intact, p.requirement, c.oid::regclass AS relation
        FROM recur.table_parts() p
        LEFT JOIN pg_class c ON c.relnamespace = 'recur'::regnamespace AND c.relname = p.table_name
    ), tables AS (
        SELECT table_name, relation FROM parts WHERE kind = 'table' AND intact
    ), found (problem, remedy) AS (
        SELECT CASE kind WHEN 'table' THEN format('Table recur.%s is missing, or has left the extension.', name)
                    ELSE format('%s %s of %s is missing or changed.', initcap(kind), name, relation) END,
               CASE WHEN kind = 'index' THEN concat(
                        CASE WHEN EXISTS (SELECT FROM pg_constraint WHERE conrelid = relation AND conname = name)
                             THEN format('ALTER TABLE %s DROP CONSTRAINT %I; ', relation, name)
                             ELSE format('DROP INDEX IF EXISTS recur.%I; ', name) END,
                        CASE WHEN name LIKE '%\_pkey'
                             THEN unguarded || format('ALTER TABLE %s ADD PRIMARY KEY %s', relation, ltrim(definition, 'UNIQUE '))
                             ELSE format('CREATE %sINDEX %I ON %s %s', substring(definition, '^UNIQUE '), name, relation,
                                         replace(ltrim(definition, 'UNIQUE '), 'role_oid(', 'recur.role_oid(')) END)
                    WHEN kind = 'trigger' AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgname = name)
                    THEN format('ALTER TABLE %s ENABLE %sTRIGGER %I', relation,
                                CASE definition WHEN 'A' THEN 'ALWAYS ' WHEN 'R' THEN 'REPLICA ' END, name)
                    ELSE by_hand END
        FROM parts WHERE NOT intact
        UNION ALL
        SELECT format('Column %I of %s is not pg_recur''s.', attname, relation),
               CASE WHEN relation IN (SELECT relation FROM parts WHERE kind = 'column' AND NOT intact)
                    THEN 'If it is the missing column, rename it back. Otherwise drop it.'
                    ELSE format('ALTER TABLE %s DROP COLUMN %I', relation, attname) END
        FROM tables JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND NOT attisdropped
        WHERE (relation, 'column', attname::text) NOT IN (SELECT relation, kind, name FROM parts WHERE kind = 'column')
        UNION ALL
        SELECT format('Column %I of %s has a changed default or NOT NULL.', attname, relation),
               unguarded || format('ALTER TABLE %s ALTER %2$I %3$s NOT NULL, ALTER %2$I %4$s', relation, attname,
                                   CASE WHEN requirement IS NOT NULL THEN 'SET' ELSE 'DROP' END,
                                   coalesce('SET DEFAULT ' || nullif(requirement, ''), 'DROP DEFAULT'))
        FROM parts
        JOIN pg_attribute ON attrelid = relation AND attname = name AND kind = 'column' AND intact
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE (attnotnull, pg_get_expr(adbin, adrelid))
              IS DISTINCT FROM (requirement IS NOT NULL, nullif(requirement, ''))
        UNION ALL
        SELECT CASE WHEN contype = 'f' THEN format('Foreign key %I of %s refers to %s, and pg_recur does not uphold it.',
                                                   conname, conrelid::regclass, confrelid::regclass)
                    ELSE format('Constraint %I of %s is not pg_recur''s.', conname, relation) END,
               format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname)
        FROM tables JOIN pg_constraint ON relation IN (conrelid, confrelid)
        WHERE contype = 'f' AND conparentid = 0
           OR contype IN ('c', 'p', 'u', 'x') AND (relation, conname::text) NOT IN
                  (SELECT relation, name FROM parts WHERE kind IN ('constraint', 'index'))
        UNION ALL
        SELECT format('Unique index %I of %s is not pg_recur''s.', relname, relation), format('DROP INDEX %s', indexrelid::regclass)
        FROM tables JOIN pg_index ON indrelid = relation AND indisunique JOIN pg_class ON oid = indexrelid
        WHERE relname::text NOT IN (SELECT name FROM parts WHERE kind = 'index')
          AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')
          -- REINDEX CONCURRENTLY keeps such a copy while it works.
          AND (indisvalid OR relname !~ '_cc(new|old)\d*$')
        UNION ALL
        SELECT format('Trigger %I of %s does not fire when pg_recur writes.', tgname, relation),
               format('DROP TRIGGER %I ON %s', tgname, relation)
        FROM tables JOIN pg_trigger ON tgrelid = relation
        WHERE (relation, tgname::text) NOT IN (SELECT relation, name FROM parts WHERE kind = 'trigger')
          AND NOT EXISTS (SELECT FROM pg_constraint c WHERE c.oid = tgconstraint AND contype <> 't')
        UNION ALL
        SELECT format('Rule %I of %s does not apply when pg_recur writes.', rulename, relation),
               format('DROP RULE %I ON %s', rulename, relation)
        FROM tables JOIN pg_rewrite ON ev_class = relation
        UNION ALL
        SELECT format('Table %s is unlogged, so a crash empties it.', relation), format('ALTER TABLE %s SET LOGGED', relation)
        FROM tables JOIN pg_class ON oid = relation AND relpersistence <> 'p'
        UNION ALL
        SELECT format('Table %s inherits from %s, and pg_recur works on its own tables alone.', inhrelid::regclass, inhparent::regclass),
               format(CASE WHEN relispartition THEN 'ALTER TABLE %2$s DETACH PARTITION %1$s' ELSE 'ALTER TABLE %s NO INHERIT %s' END,
                      inhrelid::regclass, inhparent::regclass)
        FROM tables JOIN pg_inherits ON relation IN (inhrelid, inhparent) JOIN pg_class ON oid = inhrelid
    )
    SELECT DISTINCT found.problem COLLATE "default", found.remedy COLLATE "default" FROM found ORDER BY 1;
END
$$;
COMMENT ON FUNCTION recur.table_problems IS
    'Internal: changes to the tables that pg_recur refuses, but that got in while it was not loaded.';
