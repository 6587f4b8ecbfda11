-- What is refused at the call, for new_rows_of and for recur.purge.
\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- A refusal with no hint would show.
CREATE FUNCTION refusal(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE 'SELECT recur.' || call;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN SQLSTATE || ': ' || SQLERRM || CASE WHEN hint = '' THEN ' (no hint)' ELSE '' END;
END $$;

CREATE TABLE events (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at timestamptz, "Due Day" date, kind text);
CREATE TABLE "Odd; Name" (id serial, at timestamp);
CREATE TABLE plain (id bigint);
CREATE TABLE twice (id serial, other serial);
CREATE TABLE cached (id int GENERATED ALWAYS AS IDENTITY (CACHE 20));
CREATE TABLE cycling (id int GENERATED ALWAYS AS IDENTITY (CYCLE));
CREATE TABLE striding (id int GENERATED ALWAYS AS IDENTITY (INCREMENT 2));
CREATE TABLE split (id serial) PARTITION BY RANGE (id);
CREATE TABLE own_ids (id serial);
ALTER TABLE split ATTACH PARTITION own_ids DEFAULT;
CREATE TEMP TABLE passing (id serial, at date);
CREATE VIEW recent AS TABLE events;
CREATE FUNCTION many(jsonb[]) RETURNS void LANGUAGE sql AS '';
\pset format unaligned
\pset tuples_only on

SELECT name, refusal(format($$schedule('s', '0 0 1 1 *', 'SELECT', new_rows_of => %L)$$, name))
FROM unnest(ARRAY['events', ' Regress . EVENTS ', '"Odd; Name"', 'Odd; Name', 'missing', '', 'events; SELECT', 'a.b.c',
                  'recent', 'passing', 'plain', 'twice', 'cached', 'cycling', 'striding', 'split']) name;
SELECT new_rows_of, bookmark FROM recur.schedules;

SELECT refusal(call) FROM unnest(ARRAY[
    $$alter_schedule('s', overlap => 'allow')$$, $$alter_schedule('s', queue => 'q')$$,
    $$alter_schedule('s', handler => 'many')$$, $$rerun('s', '2020-01-01')$$,
    $$set_bookmark('s', NULL)$$, $$set_bookmark('s', 1)$$, $$set_bookmark('missing', 0)$$]) call;

-- A deploy that repeats the definition keeps the bookmark. Another table has its own.
INSERT INTO events (at) VALUES (now()), (now());
SELECT recur.alter_schedule('s', new_rows_of => 'events') > 0, recur.set_bookmark('s', 2);
SELECT recur.schedule('s', '0 0 1 1 *', 'SELECT 2', new_rows_of => 'events') > 0;
SELECT bookmark FROM recur.schedules;
SELECT recur.alter_schedule('s', reset => '{new_rows_of}') > 0;
SELECT bookmark IS NULL, refusal($$set_bookmark('s', 0)$$) FROM recur.schedules;

-- It starts before the first row, also one that the sequence could not have given out.
INSERT INTO "Odd; Name" VALUES (-5), (9);
SELECT recur.alter_schedule('s', new_rows_of => 'Odd; Name') > 0;
SELECT bookmark FROM recur.schedules;

CREATE FUNCTION purge_with(more jsonb) RETURNS text RETURN refusal(format(
    $$enqueue(handler => 'recur.purge', payload => %L)$$,
    '{"table_name": "events", "column_name": "at", "keep": "90 days"}' || more));

SELECT more, purge_with(more) FROM jsonb_array_elements($$[
    {"table_name": "missing"}, {"table_name": "recent"}, {"table_name": "passing"}, {"table_name": null},
    {"table_name": "events WHERE true; --"}, {"column_name": "kind"}, {"column_name": "ctid"},
    {"column_name": "at OR true"}, {"keep": 90}, {"keep": "90"}, {"keep": " 90 "}, {"keep": "1 day 90"}, {"keep": ""},
    {"keep": "-1 day"}, {"keep": "1 day ago"}, {"keep": "90 dais"}, {"keep": "100000 years"},
    {"keep": "3M"}, {"keep": "1y 6 m 2d"},
    {"stop_after": "2"}, {"stop_after": "0 s"}, {"kept": "1 day"},
    {"only_where": null}, {"only_where": true}, {"only_where": "kind"}, {"only_where": "missing = 1"},
    {"only_where": "true) OR (true"}, {"only_where": "true; DELETE FROM events"}, {"only_where": "true RETURNING *"},
    {"only_where": "true UNION SELECT"}, {"only_where": "true /*"}, {"only_where": "at > $1"},
    {"only_where": "count(*) > 0"}, {"only_where": " "}
]$$) more;
SELECT refusal($$enqueue(handler => 'recur.purge')$$), refusal($$enqueue(handler => 'recur.purge', payload => '[]')$$);

-- Names are stored so that they mean the same to the job.
SELECT purge_with(more) FROM jsonb_array_elements($$[
    {"table_name": " EVENTS", "column_name": "AT ", "keep": "P3M", "stop_after": "02:00"},
    {"keep": "PT3M"}, {"keep": "3 mon", "stop_after": "30m"},
    {"table_name": "Odd; Name", "keep": "0 days", "stop_after": null},
    {"column_name": "Due Day", "only_where": "kind = 'a' OR kind IS NULL -- or unknown"},
    {"only_where": "NOT EXISTS (SELECT FROM plain WHERE plain.id = events.id)"}
]$$) more;
SELECT payload FROM recur.jobs ORDER BY id;

CREATE ROLE regress_purger LOGIN;
GRANT USAGE ON SCHEMA recur, regress TO regress_purger;
GRANT SELECT ON events TO regress_purger;
SELECT recur.schedule('p', '0 0 1 1 *', handler => 'recur.purge',
                      payload => '{"table_name": "events", "column_name": "at", "keep": "1 day"}') > 0;
SELECT payload, refusal($$alter_schedule('p', owner => 'regress_purger')$$) FROM recur.schedules WHERE name = 'p';
SELECT refusal($$alter_schedule('s', owner => 'regress_purger')$$);

-- Any handler can have such a check, but not one that another role has put beside it.
CREATE FUNCTION greet(jsonb) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION greet_check_payload(jsonb) RETURNS jsonb RETURN $1 || '{"checked": true}';
SELECT recur.enqueue(handler => 'greet') > 0;
ALTER FUNCTION greet_check_payload OWNER TO regress_purger;
SELECT recur.enqueue(handler => 'greet') > 0;
SELECT payload FROM recur.jobs WHERE handler = 'regress.greet' ORDER BY id;

DROP OWNED BY regress_purger;
DROP ROLE regress_purger;
:clean_up;
