
-- What few schedules are held up by, for recur.conditions. As subqueries there, these would be planned for each use in
-- every query, which takes longer than running it. Those that return an object are called once for all schedules.

CREATE FUNCTION recur.missing_schedule(after text[], waiter oid) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (
        SELECT awaited FROM unnest($1) awaited
        WHERE NOT EXISTS (SELECT FROM recur.schedules
                          WHERE name = awaited COLLATE "C" AND pg_has_role(waiter, recur.role_oid(owner), 'USAGE') OFFSET 0)
        LIMIT 1);
END
$$;
COMMENT ON FUNCTION recur.missing_schedule IS 'Internal: a name in after that no schedule has for which the role may wait.';

CREATE FUNCTION recur.needs_a_person(schedule text) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM recur.schedules s
        WHERE name = schedule COLLATE "C"
          AND (paused OR EXISTS (SELECT FROM recur.jobs WHERE is_open_failure AND schedule_id = s.id OFFSET 0)));
END
$$;
COMMENT ON FUNCTION recur.needs_a_person IS 'Internal: whether the schedule of this name is paused or has an open failure.';

CREATE FUNCTION recur.run_behind_another(schedule bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (
        SELECT id FROM recur.jobs
        WHERE schedule_id = schedule AND finished_at IS NULL AND run_id IS NULL AND blocked_by = 'overlap'
          AND limit_name IS NULL AND run_at < statement_timestamp() - interval '1 minute'
        ORDER BY urgent, id LIMIT 1);
END
$$;
COMMENT ON FUNCTION recur.run_behind_another IS 'Internal: see that column of recur.conditions.';

CREATE FUNCTION recur.writers_noted_at(run bigint) RETURNS timestamptz
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (SELECT noted_at FROM recur.ranges WHERE run_id = run);
END
$$;
COMMENT ON FUNCTION recur.writers_noted_at IS 'Internal: since when a run has waited for writers.';

CREATE FUNCTION recur.runs_behind_locks() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (
        SELECT jsonb_object_agg(schedule_id, jsonb_build_array(
                   run_id, format('it waits for %s, behind %s', wanted, recur.describe_processes(holders))))
        FROM recur.lock_waits() WHERE is_long AND schedule_id IS NOT NULL);
END
$$;
COMMENT ON FUNCTION recur.runs_behind_locks IS 'Internal: the long recur.lock_waits() by schedule, each as its run and some words.';

CREATE FUNCTION recur.unstoppable_runs() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (
        SELECT jsonb_object_agg(schedule_id, jsonb_build_array(
                   coalesce(run_id, id), format('process %s was told to stop %s seconds ago', pid, seconds)))
        FROM recur.unstoppable_jobs() JOIN recur.jobs ON id = job_id
        WHERE schedule_id IS NOT NULL);
END
$$;
COMMENT ON FUNCTION recur.unstoppable_runs IS 'Internal: recur.unstoppable_jobs() by schedule, each as its run and some words.';

CREATE FUNCTION recur.unserved_queues() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (SELECT jsonb_object_agg(prefix, format('extension "%s" is missing', extension)) FROM recur.missing_companions());
END
$$;
COMMENT ON FUNCTION recur.unserved_queues IS 'Internal: recur.missing_companions() by prefix, each in words.';
