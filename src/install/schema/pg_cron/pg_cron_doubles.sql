
-- A monitoring role cannot read other roles' rows in cron.job, so this runs as the extension's owner.
-- It takes no arguments, gives only ids, and reads no table that an ordinary role could redefine.
CREATE FUNCTION recur.pg_cron_double_ids() RETURNS TABLE (schedule_id bigint, jobid bigint)
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    match_both_days constant boolean := EXISTS (SELECT FROM pg_settings WHERE name = 'cron.match_dom_and_dow' AND setting = 'on');
    job record;
    timing text;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class c JOIN pg_roles r ON r.oid = c.relowner
                   WHERE c.oid = recur.pg_cron_table() AND r.rolsuper) THEN
        RETURN;
    END IF;
    FOR job IN
        SELECT j.jobid, j.schedule, s.id, s.cron,
               -- A schedule that 0.1.0 imported has no origin, and is known by its one attempt.
               coalesce(s.payload -> 'pg_cron' ->> 'jobname' = j.jobname::text, false)
               OR (s.name IN (j.jobname::text, j.jobname::text || ' (' || j.username || ')' COLLATE "C")
                   AND (s.command = stored_command OR s.max_attempts = 1)) IS TRUE AS has_its_name,
               s.command = stored_command AS has_its_command
        FROM cron.job j
        CROSS JOIN recur.pg_cron_command(j.command, j.database) stored_command
        JOIN pg_roles r ON r.rolname = j.username
        JOIN recur.schedules s ON recur.role_oid(s.owner) = r.oid AND NOT s.paused
        -- A job for another database is not the schedule that runs here under the same name.
        WHERE j.active AND (j.database = current_database() OR starts_with(s.command, recur.pg_cron_command('', j.database)))
          AND (s.command = stored_command OR s.payload -> 'pg_cron' ->> 'jobname' = j.jobname::text
               OR starts_with(s.name, j.jobname::text))
    LOOP
        BEGIN
            timing := recur.cron_canonical((recur.translate_pg_cron(job.schedule, match_both_days)).cron);
        EXCEPTION WHEN invalid_parameter_value THEN
            timing := NULL;
        END;
        IF job.has_its_name OR (job.has_its_command AND timing = job.cron) THEN
            RETURN QUERY SELECT job.id, job.jobid;
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION recur.pg_cron_double_ids IS 'Internal: the ids behind recur.pg_cron_doubles(), for all roles.';

CREATE FUNCTION recur.pg_cron_doubles() RETURNS TABLE (schedule_name text, jobid bigint)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    SELECT s.name COLLATE "default", d.jobid FROM recur.pg_cron_double_ids() d JOIN recur.schedules s ON s.id = d.schedule_id
$$;
COMMENT ON FUNCTION recur.pg_cron_doubles IS
    'Internal: the unpaused schedules whose job is also active in pg_cron, among those that the caller may see.';
