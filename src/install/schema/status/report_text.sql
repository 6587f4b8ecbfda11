
-- recur.report() gathers plain values as jsonb, and this puts them into src/report/page.html. Every value
-- is escaped, and there is no way to put one in unescaped.
--
--     {{name}}                the value; an error if the key is absent
--     {{#name}}...{{/name}}   once for each element of an array, or for an object, with that element's keys
--                             in scope; for anything else, once unless it is null or false
--     {{^name}}...{{/name}}   only if the value is null, false or an empty array
--
-- pieces is the template split at the braces: markup, tag, markup, and so on.
CREATE FUNCTION recur.report_fill(pieces text[], scope jsonb) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    filled text := pieces[1];
    place integer := 2;
    tag text;
    key text;
    value jsonb;
    section_end integer;
    element jsonb;
BEGIN
    WHILE place < cardinality(pieces) LOOP
        tag := pieces[place];
        key := ltrim(tag, '#^');
        value := scope -> key;
        IF value IS NULL THEN
            RAISE EXCEPTION 'the report has no value for "%"', key USING ERRCODE = 'internal_error';
        ELSIF tag = key THEN
            filled := filled || regexp_replace(
                replace(replace(replace(replace(replace(coalesce(scope ->> key, '') COLLATE "C",
                    '&', '&amp;'), '<', '&lt;'), '>', '&gt;'), '"', '&quot;'), '''', '&#39;'),
                E'[\\x01-\\x08\\x0b\\x0c\\x0e-\\x1f\\x7f]', '?', 'g');
        ELSE
            section_end := array_position(pieces, '/' || key, place);
            IF (value IN ('null', 'false', '[]')) <> (tag LIKE '^%') THEN
                NULL;
            ELSIF tag LIKE '^%' OR jsonb_typeof(value) NOT IN ('array', 'object') THEN
                filled := filled || recur.report_fill(pieces[place + 1:section_end - 1], scope);
            ELSE
                FOR element IN SELECT jsonb_path_query(value, '$[*]') LOOP
                    filled := filled || recur.report_fill(pieces[place + 1:section_end - 1], element);
                END LOOP;
            END IF;
            place := section_end;
        END IF;
        filled := filled || pieces[place + 1];
        place := place + 2;
    END LOOP;
    RETURN filled;
END
$$;
COMMENT ON FUNCTION recur.report_fill IS 'Internal: fills a template of recur.report() with escaped values.';

-- src/report/report.mk puts each file in the place of the line that names it.
CREATE FUNCTION recur.report_template() RETURNS text LANGUAGE sql IMMUTABLE
RETURN replace(replace(ltrim($template$
@include page.html
$template$, E'\n'), '{{style.css}}', $template$
@include style.css
$template$), '{{failure.html}}', $template$
@include failure.html
$template$);
COMMENT ON FUNCTION recur.report_template IS 'Internal: the markup and style of recur.report().';

CREATE FUNCTION recur.report_excerpt(words text, most integer) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN substr(words, most + 1, 1) = '' THEN words ELSE substr(words, 1, most - 3) || '...' END;
COMMENT ON FUNCTION recur.report_excerpt IS 'Internal: a text, cut to a number of characters.';

CREATE FUNCTION recur.report_count(number numeric, noun text = NULL) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN number <> 0
            THEN concat_ws(' ', to_char(number, 'FM999,999,999,999,999'), noun || CASE number WHEN 1 THEN '' ELSE 's' END)
       END;
COMMENT ON FUNCTION recur.report_count IS 'Internal: a count such as "1,200 jobs"; NULL for none.';

CREATE FUNCTION recur.report_duration(length interval) RETURNS text LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT trim_scale(round(seconds / size, (seconds / size < 10)::integer)) || ' ' || unit
    FROM extract(epoch FROM length) seconds,
         (VALUES (172800, 86400, 'days'), (3600, 3600, 'h'), (60, 60, 'min'), (1, 1, 's'), (NULL, 0.001, 'ms'))
             units (least_seconds, size, unit)
    WHERE seconds >= least_seconds OR least_seconds IS NULL
    ORDER BY size DESC LIMIT 1;
END;
COMMENT ON FUNCTION recur.report_duration IS 'Internal: an interval in one round unit, such as "4.2 min".';

CREATE FUNCTION recur.report_time(instant timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN to_char(instant, 'Mon FMDD, HH24:MI:SS');
COMMENT ON FUNCTION recur.report_time IS 'Internal: an instant as recur.report() shows it.';
