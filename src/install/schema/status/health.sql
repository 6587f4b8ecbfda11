
CREATE FUNCTION recur.health()
    RETURNS TABLE (name text, ok boolean, value double precision, detail text, remedy text)
    LANGUAGE plpgsql ROWS 22 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    -- In the order of their release, which callers may rely on.
    names constant text[] := '{
        preloaded, enabled, enabled_for_roles, primary, worker_shortage, restore_hold, schedule_lag, overlap_lag,
        job_lag, queue_lag, locked_out_owners, future_schedules, broken_schedules, version, tables, calendars,
        stale_schedules, pg_cron, missing_handlers, executor_shortage, hung_runs, limit_wait}';
    checks jsonb := (SELECT jsonb_object_agg(name, c) FROM recur.server_checks() c);
    obstacle text;
BEGIN
    BEGIN
        checks := checks || (SELECT jsonb_object_agg(name, c) FROM recur.lag_checks() c);
        checks := checks || (SELECT jsonb_object_agg(name, c) FROM recur.definition_checks() c);
    EXCEPTION WHEN OTHERS THEN
        -- Damaged tables, or those of another version, must not hide the row that says so.
        IF (checks #> '{tables, ok}')::boolean AND (checks #> '{version, ok}')::boolean THEN
            RAISE;
        END IF;
        obstacle := format('This could not be checked: %s.', SQLERRM);
    END;

    RETURN QUERY
    SELECT name, ok IS TRUE, round(coalesce(value, 0), 3)::double precision,
           CASE WHEN ok IS NOT TRUE THEN coalesce(detail, obstacle) END,
           CASE WHEN ok IS NOT TRUE THEN coalesce(remedy, 'Mend what the version and tables rows report.') END
    FROM unnest(names) WITH ORDINALITY listed (name, place),
         jsonb_to_record(checks -> name) AS (ok boolean, value numeric, detail text, remedy text)
    ORDER BY place;
END
$$;
COMMENT ON FUNCTION recur.health IS
    'One row for each thing that can keep jobs from running. A check that is not ok has a detail and a remedy.';
