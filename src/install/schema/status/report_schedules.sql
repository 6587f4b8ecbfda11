
-- The sections of recur.report(), each as the values that its part of src/report/page.html names. Every list and
-- every text has a bound, which together keep the page small whatever the tables hold.

CREATE FUNCTION recur.report_timeline(schedule bigint, from_at timestamptz, slot interval) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    worst_first constant text[] := '{failed, expired, running, succeeded, cancelled, skipped}';
    until constant timestamptz := statement_timestamp();
    slot_seconds constant double precision := date_part('epoch', slot);
    slots constant integer := round(date_part('epoch', until - from_at) / slot_seconds);
BEGIN
    RETURN (
        WITH events (outcome, began_at, ended_at, count) AS (
            SELECT outcome, coalesce(started_at, ended_at), ended_at, 1::bigint FROM recur.ended_runs
            WHERE schedule_id = schedule AND ended_at > from_at
            UNION ALL
            SELECT DISTINCT 'running', running_since, until, 1 FROM recur.open_work
            WHERE schedule_id = schedule AND running_since IS NOT NULL
            UNION ALL
            SELECT 'skipped', first_at, last_at, count FROM recur.skips
            WHERE schedule_id = schedule AND last_at > from_at
        ), groups AS (
            SELECT least(greatest(floor(date_part('epoch', began_at - from_at) / slot_seconds), 0), slots - 1) AS number,
                   outcome, sum(count) AS count, min(began_at) AS began_at, max(ended_at) AS ended_at,
                   max(ended_at - began_at) > slot AS is_long
            FROM events GROUP BY 1, 2
        ), marks AS (
            SELECT number,
                   round((100 * (number + 0.5) / slots)::numeric, 1) AS x,
                   (array_agg(outcome ORDER BY array_position(worst_first, outcome)))[1] AS outcome,
                   recur.report_time(min(began_at)) AS at,
                   string_agg(recur.report_count(count) || ' ' || outcome, ', ' ORDER BY outcome DESC) AS tally,
                   CASE WHEN bool_or(is_long) THEN round((100.0 / slots * greatest(0,
                       date_part('epoch', least(max(ended_at), until) - from_at) / slot_seconds - number - 0.5))::numeric, 1)
                   END AS length
            FROM groups GROUP BY number
        )
        SELECT jsonb_build_object(
            'marks', (SELECT jsonb_agg(marks ORDER BY number) FROM marks),
            'tally', (SELECT coalesce(string_agg(recur.report_count(count) || ' ' || outcome, ', '
                                                 ORDER BY array_position(worst_first, outcome)), 'no runs in this period')
                      FROM (SELECT outcome, sum(count) AS count FROM groups GROUP BY outcome) totals)));
END
$$;
COMMENT ON FUNCTION recur.report_timeline IS 'Internal: one schedule''s runs and skips, for recur.report().';

CREATE FUNCTION recur.report_durations(schedules bigint[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 20;
    fewest_runs_for_trend constant integer := 6;
    least_factor constant numeric := 1.25;
    -- Smaller differences are noise, however large their ratio.
    least_seconds constant double precision := 0.02;
BEGIN
    RETURN (
        WITH runs AS (
            SELECT s.name, seconds,
                   row_number() OVER (w ORDER BY r.id) AS number, ntile(3) OVER (w ORDER BY r.id) AS third,
                   count(*) OVER w AS runs, max(seconds) OVER w AS longest
            FROM recur.schedules s,
                 LATERAL (SELECT id, greatest(date_part('epoch', ended_at - started_at), 1e-6) AS seconds
                          FROM recur.ended_runs r
                          WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded' AND started_at IS NOT NULL
                          ORDER BY r.schedule_id DESC, r.id DESC LIMIT 100) r
            WHERE s.id = ANY (schedules)
            WINDOW w AS (PARTITION BY s.name)
        ), trends AS (
            SELECT name, runs,
                   percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) AS median,
                   percentile_cont(0.95) WITHIN GROUP (ORDER BY seconds) AS p95,
                   percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) FILTER (WHERE third = 1) AS before,
                   percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) FILTER (WHERE third = 3) AS lately,
                   string_agg(format('%s,%s', round(100.0 * (number - 1) / greatest(runs - 1, 1), 1),
                                     round((27 - 25 * seconds / longest)::numeric, 1)), ' ' ORDER BY number) AS points
            FROM runs GROUP BY name, runs
        ), shown AS (
            SELECT recur.report_excerpt(name, 100) AS name, recur.report_count(runs, 'run') AS runs, points, direction,
                   recur.report_duration(make_interval(secs => median)) AS median,
                   recur.report_duration(make_interval(secs => p95)) AS p95,
                   CASE WHEN direction <> 'steady' THEN round(factor, 1) END AS factor,
                   row_number() OVER (ORDER BY CASE direction WHEN 'slower' THEN factor ELSE 0 END DESC,
                                               median DESC, name) AS place
            FROM trends,
                 LATERAL (SELECT greatest(lately / before, before / lately)::numeric AS factor) ratio,
                 LATERAL (SELECT CASE WHEN runs < fewest_runs_for_trend THEN NULL
                                      WHEN factor < least_factor OR abs(lately - before) < least_seconds THEN 'steady'
                                      WHEN lately > before THEN 'slower' ELSE 'faster' END AS direction) judged
        )
        SELECT jsonb_build_object(
            'any_durations', count(*) > 0,
            'durations', jsonb_agg(shown ORDER BY place) FILTER (WHERE place <= most_rows),
            'durations_left_out', recur.report_count(count(*) FILTER (WHERE place > most_rows), 'schedule'))
        FROM shown);
END
$$;
COMMENT ON FUNCTION recur.report_durations IS 'Internal: durations and their trend, for recur.report().';

-- troubled are the schedules with a failure in the period, which come first among those of one verdict.
CREATE FUNCTION recur.report_schedules(from_at timestamptz, troubled bigint[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 100;
    worst_first constant text[] := '{failing, late, never fires, ok, paused, finished}';
    period constant interval := make_interval(secs => date_part('epoch', statement_timestamp() - from_at));
    slot constant interval := period / 48;
    -- An object, because a key is found at once however many there are.
    troubled_names constant jsonb := (SELECT coalesce(jsonb_object_agg(name, true), '{}')
                                      FROM recur.schedules WHERE id = ANY (troubled));
    names text[];
    verdicts jsonb;
    left_out text;
BEGIN
    WITH ranked AS MATERIALIZED (
        SELECT name, verdict,
               row_number() OVER (ORDER BY array_position(worst_first, verdict), troubled_names ? name DESC, name) AS place
        FROM recur.status
    ), counted AS (
        SELECT verdict, count(*) AS count, count(*) FILTER (WHERE place > most_rows) AS unshown
        FROM ranked GROUP BY verdict
    )
    SELECT ARRAY(SELECT name FROM ranked WHERE place <= most_rows ORDER BY place),
           coalesce(jsonb_object_agg(verdict, count), '{}'),
           recur.report_count(sum(unshown), 'schedule') || ' ('
               || string_agg(recur.report_count(unshown) || ' ' || verdict, ', ' ORDER BY array_position(worst_first, verdict))
               || ')'
    INTO names, verdicts, left_out
    FROM counted;

    RETURN (
        SELECT jsonb_build_object(
                   'verdicts', verdicts,
                   'any_schedules', count(*) > 0,
                   'schedules_left_out', left_out,
                   'failing_ids', coalesce(jsonb_agg(s.id) FILTER (WHERE verdict = 'failing'), '[]'),
                   'from', recur.report_time(from_at),
                   'midway', recur.report_time(from_at + period / 2),
                   'slot', recur.report_duration(slot),
                   'outcomes', (SELECT jsonb_agg(o)
                                FROM (SELECT unnest('{succeeded, failed, expired, running, cancelled, skipped}'::text[]) AS name) o),
                   'schedules', jsonb_agg(jsonb_build_object(
                       'name', recur.report_excerpt(name, 100),
                       'verdict', verdict,
                       'tone', CASE WHEN verdict IN ('ok', 'failing', 'late') THEN verdict ELSE 'idle' END,
                       'reason', CASE WHEN reason LIKE 'max\_%' THEN reason ELSE upper(left(reason, 1) COLLATE "C") || substr(reason, 2) END,
                       'error', recur.report_excerpt(error, 120),
                       'description', recur.report_excerpt(description, 160),
                       'next_run', next_run
                   ) || recur.report_timeline(s.id, from_at, slot) ORDER BY array_position(names, name))
               ) || recur.report_durations(array_agg(s.id))
        FROM (SELECT * FROM recur.status WHERE name = ANY (names)) status
        JOIN recur.schedules s USING (name));
END
$$;
COMMENT ON FUNCTION recur.report_schedules IS 'Internal: the schedules that are worst off, for recur.report().';

CREATE FUNCTION recur.report_load() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    made_at constant timestamptz := statement_timestamp();
    horizon constant interval := '24 hours';
    first_hour constant timestamptz := date_trunc('hour', made_at);
    chart_height constant integer := 90;
    -- A forecast plans each distinct timing once for each hour.
    most_timings constant integer := 2000;
    is_rough constant boolean := (
        SELECT count(*) > most_timings
        FROM (SELECT DISTINCT cron, time_zone, next_fire_at, starts_at, ends_at, calendar, when_closed,
                              CASE WHEN spread IS NOT NULL THEN id END
              FROM recur.schedules
              WHERE next_fire_at <= made_at + horizon AND NOT paused LIMIT most_timings + 1) timings);
BEGIN
    RETURN jsonb_build_object('load', (
        WITH counts (at, runs) AS (
            SELECT slot_start, runs FROM recur.forecast(horizon, '1 hour', made_at) WHERE NOT is_rough
            UNION ALL
            SELECT date_bin('1 hour', due_at, first_hour), count(*)
            FROM (SELECT next_fire_at FROM recur.schedules WHERE NOT paused AND problem IS NULL
                  UNION ALL
                  SELECT run_at FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NULL
                  UNION ALL
                  SELECT run_at FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NOT NULL) due (due_at)
            WHERE is_rough AND due_at > made_at AND due_at <= made_at + horizon
            GROUP BY 1
        ), hours AS (
            SELECT at, runs, greatest(2, round(chart_height * runs::numeric / max(runs) OVER ())) AS height
            FROM counts WHERE runs > 0
        )
        SELECT jsonb_build_object(
            'is_rough', is_rough,
            'runs', recur.report_count(sum(runs), 'run'),
            'peak', recur.report_count(max(runs)),
            'peak_at', to_char((array_agg(at ORDER BY runs DESC, at))[1], 'HH24:MI'),
            -- The chart is 25 hours wide, since the first and the last are partial.
            'ticks', (SELECT jsonb_agg(jsonb_build_object('at', to_char(first_hour + n * interval '1 hour', 'HH24:MI')))
                      FROM generate_series(0, 25, 5) n),
            'hours', jsonb_agg(jsonb_build_object(
                'x', round(extract(epoch FROM at - first_hour) / 3600 * 100 / 25 + 0.3, 1),
                'y', chart_height - height, 'height', height,
                'at', to_char(at, 'Dy HH24:MI'), 'runs', recur.report_count(runs, 'run')) ORDER BY at))
        FROM hours
        HAVING count(*) > 0));
END
$$;
COMMENT ON FUNCTION recur.report_load IS 'Internal: the runs of the coming day, for recur.report().';

CREATE FUNCTION recur.report_changes(from_at timestamptz) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 15;
    most_values constant integer := 5;
    changes constant bigint := (SELECT count(*) FROM recur.schedule_changes WHERE changed_at > from_at);
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'any_changes', changes > 0,
            'changes_left_out', recur.report_count(changes - count(*), 'earlier change'),
            'changes', jsonb_agg(jsonb_build_object(
                'schedule', recur.report_excerpt(schedule_name, 100),
                'at', recur.report_time(changed_at),
                'by', changed_by,
                'action', CASE action WHEN 'create' THEN 'Created' WHEN 'alter' THEN 'Changed' WHEN 'pause' THEN 'Paused'
                                      WHEN 'resume' THEN 'Resumed' ELSE 'Removed' END,
                'values', v.shown,
                'values_left_out', recur.report_count(v.unshown)) ORDER BY changed_at DESC))
        FROM (SELECT * FROM recur.schedule_changes WHERE changed_at > from_at ORDER BY changed_at DESC LIMIT most_rows) c,
             LATERAL (
                 SELECT jsonb_agg(jsonb_build_object(
                            'name', key,
                            'old', CASE action WHEN 'alter' THEN recur.report_excerpt(coalesce(old_values ->> key, 'none'), 80) END,
                            'new', recur.report_excerpt(coalesce(new_values ->> key, 'none'), 80)
                        )) FILTER (WHERE place <= most_values) AS shown,
                        count(*) FILTER (WHERE place > most_values) AS unshown
                 FROM jsonb_object_keys(old_values || new_values) WITH ORDINALITY keys (key, place)
                 WHERE action = 'alter' OR action = 'create' AND key = 'cron') v);
END
$$;
COMMENT ON FUNCTION recur.report_changes IS 'Internal: the latest changes to schedules, for recur.report().';
