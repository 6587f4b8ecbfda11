
-- Follows pg_cron's parser, not its manual: each field is read as far as it makes sense, and the
-- rest of it is dropped, like all that comes after the fifth.
CREATE OR REPLACE FUNCTION recur.translate_pg_cron(schedule text, match_both_days boolean, OUT cron text, OUT notes text[])
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
AS $$
DECLARE
    months constant text[] := '{jan, feb, mar, apr, may, jun, jul, aug, sep, oct, nov, dec}';
    weekdays constant text[] := '{sun, mon, tue, wed, thu, fri, sat}';
    part constant text := '(?:\*|\d+-\d+)(?:/\d+)?|\d+';
    line constant text := btrim(regexp_replace(schedule, '^(\s*#[^\n]*\n)*', ''), E' \t\r\n') COLLATE "C";
    words constant text[] := regexp_split_to_array(line, '\s+');
    seconds constant integer := substring(lower(line COLLATE "C") FROM '^\+?0*(\d\d?)\s*seconds?$');
    fields text[];
    field text;
    known text;
    ignored text[] := '{}';
BEGIN
    notes := '{}';
    IF seconds BETWEEN 1 AND 59 THEN
        cron := format(CASE WHEN 60 % seconds = 0 THEN '*/%s * * * * *' ELSE 'extended every %s seconds' END, seconds);
        notes := '{"The period now follows the clock, not the previous run."}';
        RETURN;
    ELSIF words[1] IN ('@reboot', '@restart') THEN
        RAISE EXCEPTION 'pg_recur has no schedule for the start of the server'
            USING ERRCODE = 'feature_not_supported', HINT = 'Run the command from the script that starts it.';
    ELSIF line LIKE '@%' THEN
        fields := string_to_array(CASE WHEN words[1] IN ('@yearly', '@annually') THEN '0 0 1 1 *'
                                       WHEN words[1] = '@monthly' THEN '0 0 1 * *'
                                       WHEN words[1] = '@weekly' THEN '0 0 * * 0'
                                       WHEN words[1] IN ('@daily', '@midnight') THEN '0 0 * * *'
                                       WHEN words[1] = '@hourly' THEN '0 * * * *' END, ' ') || words[2:];
    ELSE
        fields := words;
    END IF;

    FOR i IN 1..5 LOOP
        field := lower(fields[i] COLLATE "C");
        CONTINUE WHEN i = 3 AND field = '$';
        known := field;
        FOR n IN 1..CASE i WHEN 4 THEN 12 WHEN 5 THEN 7 ELSE 0 END LOOP
            -- Padded to the name's length, so that what is left over can be quoted as it was written.
            known := CASE i WHEN 4 THEN regexp_replace(known, '\m' || months[n] || '\M', lpad(n::text, 3), 'g')
                            ELSE regexp_replace(known, '\m' || weekdays[n] || '\M', lpad((n - 1)::text, 3), 'g') END;
        END LOOP;
        known := left(known, length(substring(replace(known, ' ', '0') FROM format('^(?:%s)(?:,(?:%1$s))*', part))));
        IF length(known) IS NULL OR substr(field, length(known) + 1) ~ '^[,/]'
           OR (known !~ '\*$' AND substr(field, length(known) + 1) ~ '^[a-z]') THEN
            RAISE EXCEPTION 'pg_cron itself cannot read the schedule "%"', schedule
                USING ERRCODE = 'invalid_parameter_value', HINT = 'Mend it with cron.alter_job().';
        END IF;
        IF length(known) < length(field) THEN
            ignored := ignored || substr(fields[i], length(known) + 1);
        END IF;
        IF EXISTS (SELECT FROM regexp_matches(known, '(\d+)- *(\d+)', 'g') ends
                   WHERE ends[1]::numeric > ends[2]::numeric) THEN
            RAISE EXCEPTION 'a range in "%" runs backwards, and pg_cron does not wrap it', fields[i]
                USING ERRCODE = 'invalid_parameter_value',
                      HINT = 'Write it as a list, or schedule it as "extended" text, where ranges wrap.';
        END IF;
        fields[i] := replace(known, ' ', '');
    END LOOP;
    ignored := ignored || nullif(array_to_string(fields[6:], ' '), '');
    notes := ARRAY(SELECT format('pg_cron ignores "%s" in the schedule, so it is left out.', piece)
                   FROM unnest(ignored) piece WHERE piece IS NOT NULL);

    -- Here pg_cron wants both day fields to match, and pg_recur either. They agree only if one
    -- field takes every day, which 31 runs in January 2000 show.
    IF '*' NOT IN (fields[3], fields[5]) AND (match_both_days OR fields[3] LIKE '*%' OR fields[5] LIKE '*%') THEN
        IF (recur.cron_plan('0 0 * * ' || fields[5], '1999-12-31 12:00+00', '2000-01-31+00')).skipped = 31 THEN
            fields[5] := '*';
        ELSIF (recur.cron_plan('0 0 ' || replace(fields[3], '$', '31') || ' * *',
                               '1999-12-31 12:00+00', '2000-01-31+00')).skipped = 31 THEN
            fields[3] := '*';
        ELSE
            RAISE EXCEPTION 'pg_cron runs "%" only on days that match both day fields, and pg_recur would run it on either', line
                USING ERRCODE = 'feature_not_supported',
                      HINT = 'Keep one day field, and test the other in the command.';
        END IF;
    END IF;

    cron := array_to_string(fields[:5], ' ');
    IF fields[3] = '$' THEN
        cron := 'extended ' || replace(cron, '$', 'L');
    END IF;
END
$$;
COMMENT ON FUNCTION recur.translate_pg_cron IS
    'Internal: cron text that fires when pg_cron fires this schedule, or an error that says why there is none.';
