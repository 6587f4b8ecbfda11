
-- Foreign keys would fail a parallel restore that happened to load these rows before their jobs.
CREATE FUNCTION recur.delete_orphaned_errors() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    orphans constant bigint[] := ARRAY(
        SELECT DISTINCT run_id FROM recur.steps s WHERE NOT EXISTS (SELECT FROM recur.jobs j WHERE j.id = s.run_id));
BEGIN
    IF orphans <> '{}' THEN
        DELETE FROM recur.steps WHERE run_id = ANY (orphans);
        DELETE FROM recur.jobs WHERE run_id = ANY (orphans);
    END IF;
    DELETE FROM recur.job_errors WHERE NOT EXISTS (SELECT FROM recur.jobs WHERE id = job_id);
    DELETE FROM recur.job_log WHERE NOT EXISTS (SELECT FROM recur.jobs WHERE id = job_id);
    DELETE FROM recur.job_positions WHERE NOT EXISTS (SELECT FROM recur.jobs WHERE id = job_id);
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION recur.delete_orphaned_errors IS 'Internal: deletes the errors, log lines and steps whose job is gone.';
