
-- The rows come from the functions recur.<subject>_checks(), which a companion extension may add to.
CREATE FUNCTION recur.health()
    RETURNS TABLE (name text, ok boolean, value double precision, detail text, remedy text)
    LANGUAGE plpgsql ROWS 34 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    -- In the order of their release, which callers may rely on. Any others follow.
    names text[] := '{
        preloaded, enabled, enabled_for_roles, primary, worker_shortage, restore_hold, schedule_lag, overlap_lag,
        job_lag, queue_lag, locked_out_owners, future_schedules, broken_schedules, version, tables, calendars,
        stale_schedules, pg_cron, missing_handlers, executor_shortage, hung_runs, limit_wait,
        open_failures, lock_waits, failure_handlers, snoozing_runs, awaited_schedules, unstartable_schedules}';
    checks jsonb := '{}';
    source name;
    each_check record;
    obstacle text;
BEGIN
    FOR source IN
        SELECT proname
        FROM pg_proc p
        JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
        JOIN pg_extension e ON e.oid = d.refobjid
        WHERE pronamespace = 'recur'::regnamespace AND proname LIKE '%\_checks' AND pronargs = 0
        ORDER BY extname <> 'pg_recur', extname, proname
    LOOP
        BEGIN
            FOR each_check IN EXECUTE format('SELECT name, ok, value, detail, remedy FROM recur.%I()', source) LOOP
                checks[each_check.name] := to_jsonb(each_check);
                names := names || CASE WHEN each_check.name <> ALL (names) THEN ARRAY[each_check.name] END;
            END LOOP;
        EXCEPTION WHEN OTHERS THEN
            -- Damaged tables, say, must not hide the row that tells of them.
            obstacle := format('This could not be checked: %s.', SQLERRM);
            checks[source::text] := jsonb_build_object('detail', obstacle);
            names := names || source::text;
        END;
    END LOOP;

    RETURN QUERY
    SELECT name, ok IS TRUE, round(coalesce(value, 0), 3)::double precision,
           CASE WHEN ok IS NOT TRUE THEN coalesce(detail, obstacle) END,
           CASE WHEN ok IS NOT TRUE THEN coalesce(remedy, 'Mend what the version and tables rows report, or else that error.') END
    FROM unnest(names) WITH ORDINALITY listed (name, place),
         jsonb_to_record(checks -> name) AS (ok boolean, value numeric, detail text, remedy text)
    ORDER BY place;
END
$$;
COMMENT ON FUNCTION recur.health IS
    'One row for each thing that can keep jobs from running. A check that is not ok has a detail and a remedy.';
