
-- The first sections of recur.report(): what goes on being wrong until a person acts.

-- The job that shows best why a run failed: a step's, or else the first.
CREATE FUNCTION recur.report_culprit(run bigint) RETURNS recur.jobs
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
    RETURN coalesce(
        (SELECT j FROM recur.jobs j WHERE run_id = run AND finished_at IS NOT NULL AND state = 'failed'
         ORDER BY finished_at LIMIT 1),
        (SELECT j FROM recur.jobs j WHERE id = run));
END
$$;
COMMENT ON FUNCTION recur.report_culprit IS 'Internal: the job that a run failed for, for recur.report().';

CREATE FUNCTION recur.report_open_failures() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_schedules constant integer := 20;
    most_runs constant integer := 8;
    most_in_detail constant integer := 5;
    most_gaps constant integer := 10;
    most_statements constant integer := 5;
    failures record;
    gaps record;
BEGIN
    -- Under backfill no later run makes up for a failure, so those come first.
    SELECT max(all_runs) - sum(count) AS left_out,
           jsonb_agg(jsonb_build_object(
               'schedule', recur.report_excerpt(name, 100), 'schedule_id', id, 'paused', paused, 'backfills', backfills,
               'count', recur.report_count(count, 'run'),
               'runs', runs.list,
               'runs_left_out', recur.report_count(greatest(count - most_runs, 0), 'earlier run'),
               'newest', CASE WHEN place <= most_in_detail THEN
                   recur.report_failure(recur.report_culprit(runs.newest))
                       || jsonb_build_object('graph', recur.report_graph(runs.newest)) END
           ) ORDER BY place) AS list
    INTO failures
    FROM (SELECT s.id, s.name, s.paused, s.time_zone, s.catch_up = 'backfill' AS backfills, count,
                 sum(count) OVER () AS all_runs, row_number() OVER (ORDER BY s.catch_up <> 'backfill', latest DESC, s.id) AS place
          FROM (SELECT schedule_id, count(*), max(scheduled_for) AS latest FROM recur.jobs WHERE is_open_failure GROUP BY 1) counted
          JOIN recur.schedules s ON s.id = schedule_id
          ORDER BY place LIMIT most_schedules) worst,
         LATERAL (
             SELECT (array_agg(j.id ORDER BY scheduled_for DESC))[1] AS newest,
                    jsonb_agg(jsonb_build_object(
                        'id', j.id,
                        'occurrence', coalesce(recur.local_time(date_trunc('second', scheduled_for), time_zone),
                                               recur.report_time(scheduled_for)),
                        'state', coalesce(outcome, 'being retried'),
                        'has_ended', outcome IS NOT NULL,
                        'step', recur.report_excerpt((recur.report_culprit(j.id)).step, 60),
                        'error', recur.report_excerpt(coalesce(recur.error_of_run(j.id), 'It has not succeeded yet.'), 250)
                    ) ORDER BY scheduled_for) AS list
             FROM (SELECT id, scheduled_for FROM recur.jobs WHERE schedule_id = worst.id AND is_open_failure
                   ORDER BY scheduled_for DESC LIMIT most_runs) j
             LEFT JOIN LATERAL (SELECT outcome FROM recur.ended_runs r WHERE r.id = j.id LIMIT 1) ended ON true) runs;

    SELECT max(all_gaps) - count(*) AS left_out,
           jsonb_agg(jsonb_build_object(
               'schedule', recur.report_excerpt(name, 100),
               'description', recur.describe_gap(id, first_at),
               'statements', statements.list,
               'statements_left_out', recur.report_count(greatest(statements.count - most_statements, 0), 'other range')
           ) ORDER BY first_at DESC) AS list
    INTO gaps
    FROM (SELECT s.id, s.name, g.first_at, g AS gap, count(*) OVER () AS all_gaps
          FROM recur.open_gaps g JOIN recur.schedules s ON s.id = g.schedule_id
          ORDER BY g.first_at DESC LIMIT most_gaps) latest,
         LATERAL (SELECT count(*), jsonb_agg(jsonb_build_object('statement', statement)) FILTER (WHERE place <= most_statements) AS list
                  FROM recur.rerun_statements(name, gap) WITH ORDINALITY listed (statement, place)) statements;

    RETURN jsonb_build_object(
        'any_open', failures.list IS NOT NULL OR gaps.list IS NOT NULL,
        'open', failures.list,
        'gaps', gaps.list,
        'open_left_out', nullif(concat_ws(' and ', recur.report_count(failures.left_out, 'open failure'),
                                          recur.report_count(gaps.left_out, 'gap')), ''));
END
$$;
COMMENT ON FUNCTION recur.report_open_failures IS 'Internal: the work that is not done, for recur.report().';

CREATE FUNCTION recur.report_waits() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 10;
    most_holders constant integer := 3;
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'any_waits', count(*) > 0,
            'waits_left_out', recur.report_count(max(jobs) - count(*), 'job'),
            'waits', jsonb_agg(jsonb_build_object(
                'id', job_id, 'schedule', recur.report_excerpt(schedule_name, 100), 'step', recur.report_excerpt(step, 100),
                'waited', recur.report_duration(waited), 'wanted', wanted,
                'holders_left_out', recur.report_count(greatest(cardinality(holders) - most_holders, 0)),
                'holders', (SELECT jsonb_agg(jsonb_build_object(
                                'process', recur.describe_processes(ARRAY[pid]),
                                'age', recur.report_duration(clock_timestamp() - xact_start),
                                'query', CASE WHEN state IS NOT NULL THEN recur.report_excerpt(query, 200) END))
                            FROM unnest(holders[:most_holders]) pid LEFT JOIN pg_stat_activity USING (pid))
            ) ORDER BY waited DESC))
        FROM (SELECT *, count(*) OVER () AS jobs
              FROM (SELECT job_id, waited, wanted, holders FROM recur.lock_waits()
                    UNION ALL
                    SELECT run_id, clock_timestamp() - noted_at, 'the writers of ' || r.new_rows_of, recur.awaited_writers(run_id)
                    FROM recur.ranges r
                    WHERE writers <> '{}' AND EXISTS (SELECT FROM recur.jobs j WHERE j.id = r.run_id AND blocked_by = 'writers')) waits
              ORDER BY waited DESC LIMIT most_rows) longest
        JOIN recur.jobs ON id = job_id);
END
$$;
COMMENT ON FUNCTION recur.report_waits IS 'Internal: the jobs that other sessions hold up, for recur.report().';
