
CREATE FUNCTION recur.guard_direct_write() RETURNS trigger
    AS 'MODULE_PATHNAME', 'recur_guard_direct_write' LANGUAGE c;
COMMENT ON FUNCTION recur.guard_direct_write IS
    'Internal: refuses a direct write by all but superusers, and holds the workers during a restore.';

CREATE OR REPLACE TRIGGER delete_errors AFTER DELETE OR TRUNCATE ON recur.jobs
    FOR EACH STATEMENT EXECUTE FUNCTION recur.delete_orphaned_errors();
COMMENT ON TRIGGER delete_errors ON recur.jobs IS 'A job that is deleted by hand takes its errors, log and steps along.';

SELECT pg_extension_config_dump('recur.schedules_id_seq', '');
SELECT pg_extension_config_dump('recur.jobs_id_seq', '');

-- Every table is dumped and guarded. Who may read a row follows from what it belongs to.
DO $$
DECLARE
    each_table name;
    readable text;
BEGIN
    FOR each_table, readable IN
        SELECT relname,
               CASE WHEN relname = 'calendars' THEN 'true'
                    WHEN 'owner' = ANY (columns) THEN 'pg_has_role(recur.role_oid(owner), ''USAGE'')'
                    WHEN 'job_id' = ANY (columns) THEN 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = job_id)'
                    WHEN 'run_id' = ANY (columns)
                        THEN format('EXISTS (SELECT FROM recur.jobs WHERE jobs.id = %I.run_id)', relname)
                    WHEN 'schedule_id' = ANY (columns)
                        THEN 'EXISTS (SELECT FROM recur.schedules WHERE schedules.id = schedule_id)'
                    WHEN 'limit_name' = ANY (columns) THEN 'EXISTS (SELECT FROM recur.limits WHERE limits.name = limit_name)'
               END
        FROM pg_extension e
        JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = (e.tableoid, e.oid, 'e')
        JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid),
             LATERAL (SELECT array_agg(attname) FROM pg_attribute WHERE attrelid = c.oid) a (columns)
        WHERE extname = 'pg_recur' AND relkind = 'r' AND c.oid <> ALL (extconfig)
    LOOP
        PERFORM pg_extension_config_dump(format('recur.%I', each_table)::regclass, '');
        EXECUTE format($sql$
            ALTER TABLE recur.%1$I ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own_rows ON recur.%1$I FOR SELECT
                USING (%2$s OR pg_has_role('pg_monitor', 'USAGE'));
            COMMENT ON POLICY own_rows ON recur.%1$I IS
                'A role reads the rows of roles whose privileges it has; pg_monitor reads all.';
            CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON recur.%1$I
                FOR EACH STATEMENT EXECUTE FUNCTION recur.guard_direct_write();
            ALTER TABLE recur.%1$I ENABLE ALWAYS TRIGGER guard;
            COMMENT ON TRIGGER guard ON recur.%1$I IS 'Only a superuser may write directly.';
            CREATE TRIGGER guard_replica AFTER INSERT OR UPDATE OR DELETE ON recur.%1$I
                FOR EACH ROW EXECUTE FUNCTION recur.guard_direct_write();
            ALTER TABLE recur.%1$I ENABLE REPLICA TRIGGER guard_replica;
            COMMENT ON TRIGGER guard_replica ON recur.%1$I IS
                'The same for logical replication, which fires no statement triggers.';
        $sql$, each_table, readable);
    END LOOP;
END
$$;
COMMENT ON POLICY own_rows ON recur.calendars IS 'Every role reads every calendar.';

