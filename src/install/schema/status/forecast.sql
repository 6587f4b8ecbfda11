
CREATE FUNCTION recur.forecast(horizon interval = '1 day', slot interval = NULL, after timestamptz = now())
    RETURNS TABLE (slot_start timestamptz, runs bigint, bar text)
    LANGUAGE plpgsql STABLE ROWS 25 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    most_slots constant integer := 10000;
    bar_width constant integer := 40;
    first_edge timestamptz;
    until timestamptz;
    edges timestamptz[];
BEGIN
    IF (horizon BETWEEN '1 second' AND '10 years') IS NOT TRUE THEN
        RAISE EXCEPTION 'horizon is out of range'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give an interval from 1 second to 10 years.';
    END IF;
    IF (after BETWEEN '0001-01-01+00' AND '9999-12-31+00') IS NOT TRUE THEN
        RAISE EXCEPTION 'after is out of range'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give a date and time, or leave the argument out.';
    END IF;
    slot := coalesce(slot, (
        SELECT min(width)
        FROM unnest('{1s, 5s, 15s, 1min, 5min, 15min, 1h, 6h, 1day, 7days, 1mon, 1year}'::interval[]) width
        WHERE horizon <= width * 60));
    IF slot NOT BETWEEN greatest('1 second', horizon / most_slots) AND '10 years'
       OR least(date_trunc('month', slot), date_trunc('day', slot) - date_trunc('month', slot),
                slot - date_trunc('day', slot)) < '0' THEN
        RAISE EXCEPTION 'slot is out of range'
            USING ERRCODE = 'invalid_parameter_value',
                  HINT = format('Give an interval from 1 second to 10 years that makes at most %s slots.', most_slots);
    END IF;

    -- Slots follow the session's calendar, so a slot of a day starts at midnight all year.
    until := after + horizon;
    first_edge := CASE WHEN date_trunc('month', slot) > '0' THEN date_trunc('month', after)
                       WHEN slot >= '1 day' THEN date_trunc('day', after)
                       ELSE date_bin(slot, after, date_trunc('day', after)) END;
    edges := ARRAY(SELECT generate_series(first_edge, until, slot));

    RETURN QUERY
    -- Schedules that fire together are counted once. With spread, each name has its own offset.
    WITH alike AS (
        SELECT min(id) AS id, count(*) AS schedules
        FROM recur.schedules
        WHERE next_fire_at <= until AND NOT paused AND problem IS NULL
        GROUP BY cron, time_zone, next_fire_at, starts_at, ends_at, calendar, when_closed,
                 CASE WHEN spread IS NOT NULL THEN id END
    ), totals AS (
        SELECT number, sum(each.runs)::bigint AS total
        FROM (SELECT counted.number, alike.schedules * counted.runs AS runs
              FROM alike JOIN recur.schedules s USING (id), recur.runs_by_slot(s, forecast.after, until, edges) counted
              UNION ALL
              SELECT width_bucket(run_at, edges), 1 FROM recur.jobs
              WHERE state = 'pending' AND NOT held AND queue IS NULL AND run_at > after AND run_at <= until
              UNION ALL
              SELECT width_bucket(run_at, edges), 1 FROM recur.jobs
              WHERE state = 'pending' AND NOT held AND queue IS NOT NULL AND run_at > after AND run_at <= until
             ) each
        GROUP BY number
    )
    SELECT edges[number], coalesce(total, 0),
           coalesce(repeat('#', ceil(bar_width * total::numeric / max(total) OVER ())::integer), '')
    FROM generate_subscripts(edges, 1) number
    LEFT JOIN totals USING (number)
    ORDER BY number;
END
$$;
COMMENT ON FUNCTION recur.forecast IS
    'Counts the coming occurrences and pending jobs in each time slot, with a bar. The slot defaults to a round length.';
