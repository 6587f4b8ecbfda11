
CREATE FUNCTION recur.definition_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET intervalstyle = postgres
AS $$
#variable_conflict use_column
DECLARE
    checked_at constant timestamptz := clock_timestamp();
    grace constant interval := '1 minute';
    locked_out record;
    plans record;
    calendar_end record;
    doubled record;
    uncallable record;
    unstartable record;
BEGIN
    SELECT count(*) AS count, min(owner::text) AS example INTO locked_out
    FROM (SELECT owner FROM recur.schedules WHERE NOT paused AND next_fire_at IS NOT NULL
          UNION
          SELECT owner FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NULL
          UNION
          SELECT owner FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NOT NULL) work
    WHERE NOT recur.role_can_run_jobs(recur.role_oid(owner));

    -- Planning is most of the cost, so each schedule is planned once for both checks.
    SELECT count(*) FILTER (WHERE is_future) AS future, min(name) FILTER (WHERE is_future) AS future_example,
           count(fault) AS broken, min('"' || name || '": ' || fault) AS broken_example
    INTO plans
    FROM (SELECT name, next_fire_at > coming AS is_future,
                 CASE WHEN problem IS NOT NULL THEN problem
                      WHEN coming IS NULL AND NOT recur.can_fire(s)
                      THEN format('cannot plan "%s" in time zone "%s"', cron, time_zone)
                           || coalesce(' with calendar "' || calendar || '"', '')
                 END AS fault
          FROM recur.schedules s, recur.next_occurrence(s, checked_at + grace) coming
          WHERE NOT paused
          OFFSET 0) planned;

    SELECT * INTO calendar_end FROM recur.calendar_health();

    SELECT count(*) OVER () AS count, schedule_name, jobid INTO doubled
    FROM recur.pg_cron_doubles()
    ORDER BY schedule_name LIMIT 1;

    SELECT sum(schedules) OVER () AS count, example, handler, recur.handler_problem(handler, owner) AS problem
    INTO uncallable
    FROM (SELECT used.handler, recur.role_oid(owner) AS owner, count(*) AS schedules, min(name) AS example
          FROM recur.schedules s, LATERAL (VALUES (s.handler), (s.on_failure)) used (handler)
          WHERE (s.handler IS NOT NULL OR s.on_failure IS NOT NULL) AND used.handler IS NOT NULL
            AND NOT paused AND next_fire_at IS NOT NULL
          GROUP BY 1, 2
          OFFSET 0) uses
    WHERE recur.handler_problem(handler, owner) IS NOT NULL
    ORDER BY example LIMIT 1;

    SELECT count(*) OVER () AS count, name, coalesce(work_problem, rows_problem) AS work_problem INTO unstartable
    FROM recur.conditions
    WHERE id = ANY (ARRAY(SELECT id FROM recur.schedules
                          WHERE command IS NOT NULL AND recur.search_path_problem(search_path, recur.role_oid(owner)) IS NOT NULL
                             OR queue LIKE '%:%' AND recur.queue_problem(queue, recur.role_oid(owner)) IS NOT NULL
                             OR new_rows_of IS NOT NULL AND recur.new_rows_problem(id) IS NOT NULL))
      AND has_work_ahead
    ORDER BY name LIMIT 1;

    RETURN QUERY
    SELECT name, ok, value::numeric, detail COLLATE "default", remedy COLLATE "default"
    FROM (VALUES
        ('locked_out_owners', locked_out.count = 0, locked_out.count,
         format('Jobs cannot connect as role "%s".', locked_out.example),
         CASE WHEN locked_out.example LIKE '% (missing)'
              THEN 'The role is gone, and a new one of its name gets nothing. As a superuser, unschedule its work, '
                   'or read the commands and UPDATE the owner in recur.schedules and recur.jobs.'
              ELSE 'Give the role LOGIN and CONNECT, or unschedule its work and schedule it again as another role.'
         END),
        ('future_schedules', plans.future = 0, plans.future,
         format('Schedule "%s" will pass over its coming runs, as after the clock was set back.', plans.future_example),
         'Check the clock. If it is right, unschedule the schedule and create it again; occurrences may then repeat.'),
        ('broken_schedules', plans.broken = 0, plans.broken,
         format('Schedule %s.', plans.broken_example),
         'Mend the cause, or define the schedule again with recur.schedule().'),
        ('calendars', calendar_end.ok, calendar_end.value::numeric, calendar_end.detail, calendar_end.remedy),
        ('pg_cron', doubled.count IS NULL, doubled.count,
         format('Schedule "%s" runs twice, because it is also active in pg_cron as job %s.',
                doubled.schedule_name, doubled.jobid),
         format('Deactivate it with cron.alter_job(%s, active => false), and keep deploys from bringing it back.',
                doubled.jobid)),
        ('missing_handlers', uncallable.count IS NULL, uncallable.count,
         format('Schedule "%s" cannot call handler %s: %s.', uncallable.example, uncallable.handler, uncallable.problem),
         'Create the handler again, grant EXECUTE on it, or name another with recur.alter_schedule().'),
        ('unstartable_schedules', unstartable.count IS NULL, unstartable.count,
         format('The work of schedule "%s" cannot start: %s.', unstartable.name, unstartable.work_problem),
         'Put back what it needs, or define it again with recur.schedule().')
    ) checks (name, ok, value, detail, remedy);
END
$$;
COMMENT ON FUNCTION recur.definition_checks IS 'Internal: the rows of recur.health() on schedules that cannot run as they are defined.';
