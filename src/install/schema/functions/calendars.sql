CREATE FUNCTION recur.set_calendar(
    name text,
    closed date[] = '{}',
    weekend integer[] = '{6,7}',
    open date[] = '{}',
    valid_until date = NULL
) RETURNS void AS 'MODULE_PATHNAME', 'recur_set_calendar' LANGUAGE c;
COMMENT ON FUNCTION recur.set_calendar IS
    'Creates or replaces a business calendar, and replans the schedules that use it.';

CREATE FUNCTION recur.drop_calendar(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_drop_calendar' LANGUAGE c;
COMMENT ON FUNCTION recur.drop_calendar IS
    'Removes a calendar that no schedule uses. False if there is none.';

-- These take a row of recur.schedules, so row-level security has already decided who may see it.
-- They read no other table than recur.calendars, which every role may read.

CREATE FUNCTION recur.describe_schedule(schedule recur.schedules) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_describe_schedule' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.describe_schedule IS
    'Internal: cron_describe(), and after a semicolon what its calendar does. Null for damaged text.';

CREATE FUNCTION recur.can_fire(schedule recur.schedules) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_can_fire' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.can_fire IS
    'Internal: false if a schedule cannot be planned, as when its zone or calendar has vanished.';

CREATE FUNCTION recur.has_finished(schedule recur.schedules) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_has_finished' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.has_finished IS
    'Internal: whether a schedule has run out, by ends_at, COUNT or UNTIL.';

CREATE FUNCTION recur.next_occurrence(schedule recur.schedules, after timestamptz) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'recur_next_occurrence' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.next_occurrence IS
    'Internal: a schedule''s first occurrence after an instant; NULL if it has none or cannot be planned.';

CREATE FUNCTION recur.list_occurrences(schedule recur.schedules, count integer, after timestamptz)
    RETURNS SETOF timestamptz
    AS 'MODULE_PATHNAME', 'recur_list_occurrences' LANGUAGE c STABLE STRICT ROWS 10;
COMMENT ON FUNCTION recur.list_occurrences IS 'Internal: the work of recur.upcoming().';

CREATE FUNCTION recur.runs_by_slot(schedule recur.schedules, after timestamptz, until timestamptz, edges timestamptz[])
    RETURNS TABLE (number integer, runs bigint)
    AS 'MODULE_PATHNAME', 'recur_runs_by_slot' LANGUAGE c STABLE STRICT ROWS 10;
COMMENT ON FUNCTION recur.runs_by_slot IS
    'Internal: how many of a schedule''s coming runs are due in each slot of recur.forecast().';

CREATE FUNCTION recur.upcoming(name text, count integer = 10, after timestamptz = now())
    RETURNS SETOF timestamptz
    LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    schedule recur.schedules;
BEGIN
    IF upcoming.name IS NULL THEN
        RAISE EXCEPTION 'name must not be null'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give the name of a schedule.';
    END IF;
    SELECT * INTO schedule FROM recur.schedules s WHERE s.name = upcoming.name COLLATE "C";
    IF NOT FOUND THEN
        RAISE EXCEPTION 'schedule "%" does not exist', left(upcoming.name, 255)
            USING ERRCODE = 'undefined_object',
                  HINT = 'Names match exactly; see recur.schedules. For cron text, use recur.cron_upcoming().';
    END IF;
    RETURN QUERY SELECT recur.list_occurrences(schedule, coalesce(count, 10), coalesce(after, now()));
END
$$;
COMMENT ON FUNCTION recur.upcoming IS
    'A schedule''s next occurrences strictly after an instant, with its calendar and bounds applied.';

CREATE FUNCTION recur.calendar_health(OUT ok boolean, OUT value double precision, OUT detail text, OUT remedy text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    notice_days constant integer := 30;
    first_to_end record;
BEGIN
    SELECT name, to_char(valid_until, 'YYYY-MM-DD') AS last_day, valid_until - current_date AS days_left
    INTO first_to_end
    FROM recur.calendars WHERE isfinite(valid_until)
    ORDER BY valid_until, name LIMIT 1;

    value := first_to_end.days_left;
    ok := coalesce(value > notice_days, true);
    detail := CASE WHEN NOT FOUND THEN 'No calendar has a valid_until.'
                   ELSE format('Calendar "%s" %s valid until %s.', first_to_end.name,
                               CASE WHEN value < 0 THEN 'was' ELSE 'is' END, first_to_end.last_day) END;
    IF NOT ok THEN
        remedy := 'Give it the coming holidays and a later valid_until with recur.set_calendar(). '
                  'Until then, its schedules take unknown holidays for working days.';
    END IF;
END
$$;
COMMENT ON FUNCTION recur.calendar_health IS
    'Internal: the calendars row of recur.health(). Its value is the days left of the first calendar to end.';

