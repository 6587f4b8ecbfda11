
-- Follows pg_cron's parser, not its manual: each field is read as far as it makes sense, and the
-- rest of it is dropped, like all that comes after the fifth. It names nothing in schema recur, so
-- it also serves a caller who has no USAGE there.
CREATE FUNCTION recur.translate_pg_cron(schedule text, match_both_days boolean, OUT cron text, OUT notes text[])
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
AS $$
DECLARE
    months constant text[] := '{jan, feb, mar, apr, may, jun, jul, aug, sep, oct, nov, dec}';
    weekdays constant text[] := '{sun, mon, tue, wed, thu, fri, sat}';
    lowest constant integer[] := '{0, 0, 1, 1, 0}';
    highest constant integer[] := '{59, 23, 31, 12, 7}';
    part constant text := '(?:\*|\d+-\d+)(?:/\d+)?|\d+';
    -- pg_cron reads no text of 1,000 bytes or more.
    line constant text := CASE WHEN octet_length(schedule) < 1000
                               THEN btrim(regexp_replace(schedule, '^(\s*#[^\n]*\n)*', ''), E' \t\r\n') END COLLATE "C";
    words constant text[] := regexp_split_to_array(line, '\s+');
    seconds constant integer := substring(lower(line COLLATE "C") FROM '^\+?0*(\d\d?)\s*seconds?$');
    fields text[];
    field text;
    known text;
    ignored text[] := '{}';
    is_readable boolean;
    piece record;
    chosen integer[];
    lists text[];        -- the values of each field, as a recurrence rule writes them
    is_full boolean[];   -- whether the field takes every value
BEGIN
    notes := '{}';
    IF seconds BETWEEN 1 AND 59 THEN
        cron := format(CASE WHEN 60 % seconds = 0 THEN '*/%s * * * * *' ELSE 'extended every %s seconds' END, seconds);
        notes := '{"The period now follows the clock, not the previous run."}';
        RETURN;
    ELSIF words[1] IN ('@reboot', '@restart') THEN
        cron := 'DTSTART:19700101T000000Z RRULE:FREQ=DAILY;COUNT=1';
        notes := '{"It runs when the server starts, while pg_cron or pg_recur_cron is there, and reads as finished."}';
        RETURN;
    ELSIF line LIKE '@%' THEN
        fields := string_to_array(CASE WHEN words[1] IN ('@yearly', '@annually') THEN '0 0 1 1 *'
                                       WHEN words[1] = '@monthly' THEN '0 0 1 * *'
                                       WHEN words[1] = '@weekly' THEN '0 0 * * 0'
                                       WHEN words[1] IN ('@daily', '@midnight') THEN '0 0 * * *'
                                       WHEN words[1] = '@hourly' THEN '0 * * * *' END, ' ') || words[2:];
        IF words[1] IN ('@yearly', '@annually') THEN
            notes := ARRAY[format('pg_cron 1.6 never fires "%s", and the schedule fires on 1 January.', words[1])];
        END IF;
    ELSE
        fields := words;
    END IF;

    FOR i IN 1..5 LOOP
        field := lower(fields[i] COLLATE "C");
        IF i = 3 AND field = '$' THEN
            lists[i] := '-1';
            is_full[i] := false;
            CONTINUE;
        END IF;
        known := field;
        FOR n IN 1..CASE i WHEN 4 THEN 12 WHEN 5 THEN 7 ELSE 0 END LOOP
            -- Padded to the name's length, so that what is left over can be quoted as it was written.
            known := CASE i WHEN 4 THEN regexp_replace(known, '\m' || months[n] || '\M', lpad(n::text, 3), 'g')
                            ELSE regexp_replace(known, '\m' || weekdays[n] || '\M', lpad((n - 1)::text, 3), 'g') END;
        END LOOP;
        known := left(known, length(substring(replace(known, ' ', '0') FROM format('^(?:%s)(?:,(?:%1$s))*', part))));
        is_readable := known IS NOT NULL AND substr(field, length(known) + 1) !~ '^[,/]'
                       AND (known ~ '\*$' OR substr(field, length(known) + 1) !~ '^[a-z]')
                       AND NOT (known ~ '(^|,) *\d+$' AND substr(field, length(known) + 1) ~ '^-');
        chosen := '{}';
        FOR piece IN SELECT coalesce(m[1]::numeric, lowest[i]) AS first, coalesce(m[3]::numeric, 1) AS step,
                            coalesce(m[2]::numeric, m[1]::numeric, highest[i]) AS last
                     FROM regexp_matches(replace(known, ' ', ''), '(?:\*|(\d+)(?:-(\d+))?)(?:/(\d+))?', 'g') m
        LOOP
            is_readable := is_readable AND piece.step BETWEEN 1 AND 2 ^ 31 - 1 AND least(piece.first, piece.last) >= lowest[i]
                           AND greatest(piece.first, piece.last) <= highest[i];
            EXIT WHEN NOT is_readable;
            IF piece.first > piece.last THEN
                RAISE EXCEPTION 'a range in "%" runs backwards, which pg_cron does not support',
                    regexp_replace(fields[i], '^(.{100}).+', '\1...')
                    USING ERRCODE = 'invalid_parameter_value',
                          HINT = 'Write it as a list, such as 22-23,0-2 for 22-2.';
            END IF;
            chosen := chosen || ARRAY(SELECT generate_series(piece.first, piece.last, piece.step)::integer);
        END LOOP;
        EXIT WHEN NOT is_readable;
        chosen := ARRAY(SELECT DISTINCT CASE i WHEN 5 THEN n % 7 ELSE n END FROM unnest(chosen) n ORDER BY 1);
        is_full[i] := cardinality(chosen) = CASE i WHEN 5 THEN 7 ELSE highest[i] - lowest[i] + 1 END;
        lists[i] := (SELECT string_agg(CASE i WHEN 5 THEN upper(left(weekdays[n + 1], 2) COLLATE "C") ELSE n::text END, ',')
                     FROM unnest(chosen) n);
        ignored := ignored || nullif(substr(fields[i], length(known) + 1), '');
        fields[i] := replace(known, ' ', '');
    END LOOP;
    IF NOT is_readable THEN
        RAISE EXCEPTION 'invalid schedule: %', regexp_replace(left(schedule, 101), '^(.{100}).', '\1...')
            USING ERRCODE = 'invalid_parameter_value', DETAIL = 'pg_cron itself cannot read it.',
                  HINT = 'Give five cron fields, such as "5 4 * * *", or 1 to 59 seconds, such as "30 seconds".';
    END IF;
    ignored := ignored || nullif(array_to_string(fields[6:], ' '), '');
    notes := notes || ARRAY(SELECT format('pg_cron ignores "%s" in the schedule, so it is left out.', rest)
                            FROM unnest(ignored) rest WHERE rest IS NOT NULL);

    -- Here pg_cron wants both day fields to match, where cron text takes either. Unless one of them
    -- takes every day, only a recurrence rule can say that.
    IF '*' NOT IN (fields[3], fields[5]) AND (match_both_days OR fields[3] LIKE '*%' OR fields[5] LIKE '*%') THEN
        IF is_full[5] THEN
            fields[5] := '*';
        ELSIF is_full[3] THEN
            fields[3] := '*';
        ELSE
            cron := concat_ws(';', CASE WHEN is_full[2] THEN 'FREQ=HOURLY' ELSE 'FREQ=DAILY;BYHOUR=' || lists[2] END,
                              CASE WHEN NOT is_full[4] THEN 'BYMONTH=' || lists[4] END, 'BYMONTHDAY=' || lists[3],
                              'BYDAY=' || lists[5], 'BYMINUTE=' || lists[1], 'BYSECOND=0');
            notes := notes || text 'pg_cron wants both day fields to match, so it becomes a recurrence rule.';
            RETURN;
        END IF;
    END IF;

    cron := array_to_string(fields[:5], ' ');
    IF fields[3] = '$' THEN
        cron := 'extended ' || replace(cron, '$', 'L');
    END IF;
END
$$;
COMMENT ON FUNCTION recur.translate_pg_cron IS
    'Internal: cron text or a rule that fires when pg_cron fires this schedule, or an error that says why there is none.';

-- Without the extension, cron.job could be anybody's view, and would run as whoever reads it.
CREATE FUNCTION recur.pg_cron_table() RETURNS regclass
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT c.oid FROM pg_class c
    JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e')
    JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'pg_cron'
    WHERE (c.relnamespace, c.relname, c.relkind) = (to_regnamespace('cron')::oid, 'job', 'r')
$$;
COMMENT ON FUNCTION recur.pg_cron_table IS 'Internal: the table cron.job of a real pg_cron, or NULL.';
