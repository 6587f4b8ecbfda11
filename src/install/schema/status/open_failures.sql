
CREATE VIEW recur.open_gaps WITH (security_invoker) AS
SELECT schedule_id, first_at, last_at, count, unfilled
FROM recur.skips
WHERE unfilled IS NOT NULL AND NOT isempty(unfilled) AND recorded_at > statement_timestamp() - interval '168 hours';

COMMENT ON VIEW recur.open_gaps IS 'Internal: what max_backfill has dropped in the last week, unless it has all been rerun.';
COMMENT ON COLUMN recur.open_gaps.schedule_id IS 'As in recur.skips.';
COMMENT ON COLUMN recur.open_gaps.first_at IS 'As in recur.skips.';
COMMENT ON COLUMN recur.open_gaps.last_at IS 'As in recur.skips.';
COMMENT ON COLUMN recur.open_gaps.count IS 'As in recur.skips.';
COMMENT ON COLUMN recur.open_gaps.unfilled IS 'As in recur.skips.';

-- A period ends at its occurrence, and the one before it ends where it starts. So these calls repeat nothing that has run.
CREATE FUNCTION recur.rerun_statements(name text, gap recur.open_gaps) RETURNS SETOF text
    LANGUAGE sql STABLE STRICT ROWS 1
BEGIN ATOMIC
    SELECT format('SELECT recur.rerun(%L, %L, %L);', name,
                  to_char(greatest(lower(part) + interval '1 second', gap.first_at), 'YYYY-MM-DD HH24:MI:SSOF'),
                  to_char(least(upper(part), gap.last_at), 'YYYY-MM-DD HH24:MI:SSOF'))
    FROM unnest(gap.unfilled) part;
END;
COMMENT ON FUNCTION recur.rerun_statements IS 'Internal: the statements that fill what is left of a gap.';

CREATE FUNCTION recur.describe_gap(schedule bigint, gap_at timestamptz) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (
        SELECT format('%s got no job, from %s to %s', recur.report_count(count, 'occurrence'),
                      recur.local_time(first_at, time_zone), recur.local_time(last_at, time_zone))
        FROM recur.open_gaps JOIN recur.schedules ON id = schedule_id
        WHERE (schedule_id, first_at) = (schedule, gap_at));
END
$$;
COMMENT ON FUNCTION recur.describe_gap IS 'Internal: a row of recur.open_gaps in words.';

CREATE FUNCTION recur.failure_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    failure record;
    gap record;
    uncallable record;
    untold record;
BEGIN
    SELECT count(*) OVER () AS count, j.id, s.name, s.time_zone, j.scheduled_for INTO failure
    FROM recur.jobs j JOIN recur.schedules s ON s.id = j.schedule_id
    WHERE j.is_open_failure
    ORDER BY j.scheduled_for, j.id LIMIT 1;

    SELECT count(*) OVER () AS count, s.id, s.name, g.first_at, g AS whole INTO gap
    FROM recur.open_gaps g JOIN recur.schedules s ON s.id = g.schedule_id
    ORDER BY g.first_at, s.id LIMIT 1;

    SELECT count(*) OVER () AS count, rolname, handler, problem INTO uncallable
    FROM (SELECT oid, rolname, rolsuper, recur.default_failure_handler(oid) AS handler FROM pg_roles OFFSET 0) roles,
         recur.handler_problem(handler, oid) problem
    -- A role that has no jobs need not be able to call it, but it must exist.
    WHERE CASE WHEN problem IS NOT NULL THEN rolsuper OR oid = ANY (ARRAY(
        SELECT setrole FROM pg_db_role_setting, unnest(setconfig) entry WHERE entry LIKE 'recur.on\_failure=%'
        UNION
        SELECT recur.role_oid(owner) FROM recur.schedules WHERE on_failure IS NULL AND NOT paused
        UNION
        SELECT recur.role_oid(owner) FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NULL
        UNION
        SELECT recur.role_oid(owner) FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NOT NULL)) END
    ORDER BY rolname LIMIT 1;

    -- Nothing else tells of these failures. A later success of the same handler or queue shows that it works again.
    SELECT count(*) OVER () AS count, id, last_error INTO untold
    FROM (SELECT DISTINCT ON (owner, handler, queue) id, state, last_error
          FROM recur.jobs
          WHERE handles_failure AND (state IN ('succeeded', 'failed', 'expired') OR finished_at IS NULL AND last_error IS NOT NULL)
          ORDER BY owner, handler, queue, coalesce(finished_at, started_at) DESC) latest
    WHERE state <> 'succeeded'
    ORDER BY id DESC LIMIT 1;

    RETURN QUERY
    SELECT name, ok, value::numeric, detail COLLATE "default", remedy COLLATE "default"
    FROM (VALUES
        ('open_failures', failure.count IS NULL AND gap.count IS NULL, coalesce(failure.count, 0) + coalesce(gap.count, 0),
         CASE WHEN failure.count IS NOT NULL
              THEN format('The run of schedule "%s" for %s is not done: %s.', failure.name,
                          recur.local_time(failure.scheduled_for, failure.time_zone),
                          coalesce(rtrim(recur.report_excerpt(recur.error_of_run(failure.id), 200), '.'), 'it has not succeeded'))
              ELSE format('Schedule "%s" missed more than its max_backfill: %s.', gap.name, recur.describe_gap(gap.id, gap.first_at))
         END,
         CASE WHEN failure.count IS NOT NULL
              THEN format('Mend the cause and call recur.retry(%1$s). If the work was done by hand, call recur.mark_done(%1$s).',
                          failure.id)
              ELSE (SELECT recur.rerun_statements(gap.name, gap.whole) LIMIT 1)
         END),
        ('failure_handlers', uncallable.count IS NULL AND untold.count IS NULL,
         coalesce(uncallable.count, 0) + coalesce(untold.count, 0),
         CASE WHEN uncallable.count IS NOT NULL
              THEN format('Role "%s" cannot call %s, which recur.on_failure names: %s.',
                          uncallable.rolname, uncallable.handler, uncallable.problem)
              ELSE format('Job %s, which was to tell of a failure for on_failure, has failed itself: %s.', untold.id,
                          coalesce(rtrim(recur.report_excerpt(untold.last_error, 200), '.'), 'it expired'))
         END,
         CASE WHEN uncallable.count IS NOT NULL
              THEN 'Create the handler, grant EXECUTE on it, or set recur.on_failure to another.'
              ELSE format('Mend the cause and call recur.retry(%1$s). To let it go, call recur.mark_done(%1$s).', untold.id)
         END)
    ) checks (name, ok, value, detail, remedy);
END
$$;
COMMENT ON FUNCTION recur.failure_checks IS 'Internal: the rows of recur.health() on failures that need a person.';
