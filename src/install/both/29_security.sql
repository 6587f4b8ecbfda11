
CREATE OR REPLACE FUNCTION recur.guard_direct_write() RETURNS trigger
    AS 'MODULE_PATHNAME', 'recur_guard_direct_write' LANGUAGE c;
COMMENT ON FUNCTION recur.guard_direct_write IS
    'Internal: refuses a direct write by all but superusers, and holds the workers during a restore.';

DO $$
DECLARE
    each_table text;
    readable text;
BEGIN
    FOR each_table, readable IN VALUES
        ('schedules', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('jobs', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('skips', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('job_errors', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = job_id)'),
        ('requests', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = job_id)'),
        ('limits', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('limit_starts', 'EXISTS (SELECT FROM recur.limits WHERE limits.name = limit_name)'),
        ('steps', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = steps.run_id)'),
        ('calendars', 'true'),
        ('schedule_changes', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('job_log', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = job_id)')
    LOOP
        CONTINUE WHEN EXISTS (SELECT FROM pg_policy WHERE polrelid = format('recur.%I', each_table)::regclass);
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

