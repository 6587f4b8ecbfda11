-- Lists whatever the extension made without a comment: its members, and their columns, indexes,
-- triggers and policies.
CREATE TEMP VIEW objects AS
WITH members AS (
    SELECT classid, objid
    FROM pg_depend
    WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
      AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_recur')
), relations AS (
    SELECT c.oid FROM members m JOIN pg_class c ON c.oid = m.objid AND m.classid = c.tableoid
    WHERE c.relkind <> 'S'
)
SELECT classid, objid, 0 AS objsubid FROM members m
-- Array and row types come with their element or table.
WHERE NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (m.classid, m.objid, 'i'))
UNION ALL
SELECT tableoid, oid, 0 FROM pg_namespace WHERE nspname = 'recur'
UNION ALL
SELECT 'pg_class'::regclass, attrelid, attnum FROM pg_attribute
WHERE attrelid IN (TABLE relations) AND attnum > 0 AND NOT attisdropped
UNION ALL
SELECT 'pg_class'::regclass, indexrelid, 0 FROM pg_index
WHERE indrelid IN (TABLE relations) AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
UNION ALL
SELECT tableoid, oid, 0 FROM pg_trigger WHERE tgrelid IN (TABLE relations) AND NOT tgisinternal
UNION ALL
SELECT tableoid, oid, 0 FROM pg_policy WHERE polrelid IN (TABLE relations);

CREATE TEMP VIEW uncommented AS
SELECT type, identity
FROM objects o, pg_identify_object(classid, objid, objsubid)
WHERE NOT EXISTS (SELECT FROM pg_description d
                  WHERE (d.classoid, d.objoid, d.objsubid) = (o.classid, o.objid, o.objsubid))
ORDER BY type COLLATE "C", identity COLLATE "C";

TABLE uncommented;

-- The query does notice each kind.
BEGIN;
COMMENT ON SCHEMA recur IS NULL;
COMMENT ON TYPE recur.role IS NULL;
COMMENT ON FUNCTION recur.pause IS NULL;
COMMENT ON TABLE recur.skips IS NULL;
COMMENT ON COLUMN recur.jobs.state IS NULL;
COMMENT ON VIEW recur.status IS NULL;
COMMENT ON COLUMN recur.status.verdict IS NULL;
COMMENT ON INDEX recur.jobs_startable IS NULL;
COMMENT ON SEQUENCE recur.jobs_id_seq IS NULL;
COMMENT ON TRIGGER guard ON recur.jobs IS NULL;
COMMENT ON POLICY own_rows ON recur.jobs IS NULL;
TABLE uncommented;
ROLLBACK;
