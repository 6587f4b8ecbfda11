\pset format unaligned
\pset tuples_only on
SET timezone = 'UTC';
SET datestyle = 'ISO';

CREATE FUNCTION pg_temp.runs(rule text, count integer = 4, zone text = 'UTC', after timestamptz = '2027-01-01')
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    RETURN (SELECT string_agg(to_char(t, 'YYYY-MM-DD HH24:MI'), ', ')
            FROM recur.cron_upcoming(rule, count, after, zone) AS t);
EXCEPTION WHEN invalid_parameter_value THEN
    GET STACKED DIAGNOSTICS detail = pg_exception_detail, hint = pg_exception_hint;
    RETURN coalesce(nullif(detail, ''), SQLERRM) || ' / ' || hint;
END $$;

-- Text as programs and people write it has one meaning and one canonical form.
SELECT count(*), recur.cron_canonical(rule), pg_temp.runs(rule) FROM unnest(ARRAY[
    'DTSTART;TZID=America/New_York:20270108T090000 RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=FR,MO',
    E'DTSTART;TZID=America/New_York:20270108T090000\r\nRRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR\r\n',
    E'DTSTART;TZID=America/New\r\n _York:20270108T090000\r\nRRULE:FREQ=WEE\r\n KLY;INTERVAL=2;BY\r\n\tDAY=MO,FR',
    E'\n    DTSTART;TZID=America/New_York:20270108T090000\n    RRULE:FREQ=WEEKLY;\n      INTERVAL=2; BYDAY=MO, FR\n',
    'dtstart;tzid=america/new_york:20270108t090000 rrule:freq=weekly;interval=2;byday=mo,fr;',
    'RRULE:BYDAY=MO,FR,MO;WKST=MO;INTERVAL=02;FREQ=WEEKLY DTSTART;VALUE=DATE-TIME;TZID="America/New_York":20270108T090000',
    'DTSTART;TZID=Eastern Standard Time:20270108T090000 FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR']) AS rule
GROUP BY 2, 3;

-- Starts and ends. Berlin is an hour ahead.
SELECT rule || E'\n    ' || coalesce(pg_temp.runs(rule, 4, 'Europe/Berlin'), 'never') FROM unnest(ARRAY[
    'FREQ=DAILY',
    'FREQ=MINUTELY;INTERVAL=15',
    'FREQ=YEARLY;BYMONTHDAY=15',
    'DTSTART:20270108T090000Z RRULE:FREQ=MONTHLY;INTERVAL=3',
    'DTSTART;VALUE=DATE:20270131 RRULE:FREQ=MONTHLY',
    'FREQ=DAILY;DTSTART=20270108T090000Z;COUNT=2',
    'DTSTART:20270107T090000 RRULE:FREQ=WEEKLY;BYDAY=FR;COUNT=2',
    'DTSTART:20261230T090000 RRULE:FREQ=DAILY;COUNT=3',
    'DTSTART:20270108T090000 RRULE:FREQ=DAILY;UNTIL=20270109',
    'DTSTART:20270108T090000 RRULE:FREQ=DAILY;UNTIL=20270109T080000Z',
    'DTSTART:20270108T090000 RRULE:FREQ=DAILY;UNTIL=20270109T080000',
    'DTSTART:20270108T090000 RRULE:FREQ=DAILY;COUNT=5 EXDATE:20270109T090000,20270110T080000Z EXDATE;VALUE=DATE:20270111',
    'DTSTART:20270107T090000 RRULE:FREQ=WEEKLY;BYDAY=MO,WE,FR;BYSETPOS=2',
    'FREQ=MONTHLY;BYDAY=MO,1FR;BYMONTH=2',
    'FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30']) AS rule;

-- A TZID sets the zone, or agrees with it.
SELECT zone, pg_temp.runs('DTSTART;TZID=America/New_York:20270108T090000 RRULE:FREQ=DAILY', 1, zone)
FROM unnest(ARRAY[NULL, 'UTC', 'Etc/UTC', 'Eastern Standard Time', 'Europe/Berlin', 'Berlin']) AS zone;
SELECT pg_temp.runs('DTSTART;TZID=Asia/Calcutta:20270108T090000 RRULE:FREQ=DAILY', 1, 'Asia/Kolkata');

-- The TZID of an EXDATE says which instant that is, and nothing about the rule.
SELECT recur.cron_canonical(rule) || E'\n    ' || recur.cron_describe(rule) || E'\n    ' || pg_temp.runs(rule, 2)
       || E'\n    stable: ' || (recur.cron_canonical(recur.cron_canonical(rule)) = recur.cron_canonical(rule))
FROM unnest(ARRAY[
    'DTSTART:20270305T170000Z RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=FR EXDATE;TZID=America/New_York:20270319T130000',
    'DTSTART:20270305T170000 RRULE:FREQ=DAILY EXDATE;TZID=Tokyo Standard Time:20270307T020000 EXDATE:20270307T170000',
    'DTSTART;TZID=Europe/Berlin:20270108T090000 RRULE:FREQ=DAILY EXDATE;TZID=Asia/Tokyo:20270109T170000 EXDATE:20270110T090000',
    'EXDATE;TZID=europe/berlin:20270109T090000 DTSTART;TZID=Europe/Berlin:20270108T090000 RRULE:FREQ=DAILY',
    'FREQ=DAILY;BYHOUR=9 EXDATE;TZID=Asia/Tokyo;VALUE=DATE:20270102']) AS rule;
SELECT pg_temp.runs('FREQ=DAILY;BYHOUR=2;BYMINUTE=30 EXDATE;TZID=America/New_York:20270314T023000', 2, 'America/New_York', '2027-03-13');

-- With BYWEEKNO, INTERVAL and BYSETPOS count years of whole weeks.
SELECT pg_temp.runs(rule) FROM unnest(ARRAY[
    'DTSTART:20270104 RRULE:FREQ=YEARLY;INTERVAL=2;BYWEEKNO=1;BYDAY=MO',
    'DTSTART:20291231 RRULE:FREQ=YEARLY;INTERVAL=2;BYWEEKNO=1;BYDAY=MO',
    'DTSTART:20290101 RRULE:FREQ=YEARLY;BYWEEKNO=1;BYDAY=MO,FR;BYSETPOS=1']) AS rule;

-- Parameters that change nothing.
SELECT recur.cron_canonical('RRULE;X-FOO=1:FREQ=DAILY'), recur.cron_canonical('rrule;value=recur;x-note="a:b; c":freq=daily');

-- Clock changes follow the cron rules.
SELECT rule, cron, bool_and(pg_temp.runs(rule, 300, 'America/New_York', after) = pg_temp.runs(cron, 300, 'America/New_York', after))
FROM (VALUES ('FREQ=DAILY;BYHOUR=1,2;BYMINUTE=30', '30 1,2 * * *'),
             ('FREQ=HOURLY;BYMINUTE=30', '30 * * * *'),
             ('FREQ=HOURLY;INTERVAL=2', '0 */2 * * *'),
             ('FREQ=MINUTELY;INTERVAL=20', '*/20 * * * *'),
             ('FREQ=MINUTELY;INTERVAL=20;BYHOUR=1,2', '*/20 1,2 * * *')) AS twins (rule, cron),
     unnest('{2027-03-13, 2027-11-06}'::timestamptz[]) AS after
GROUP BY 1, 2 ORDER BY 1;
SELECT recur.cron_next('FREQ=DAILY;BYHOUR=2;BYMINUTE=30', '2027-03-14', 'America/New_York') AT TIME ZONE 'America/New_York';

-- Catching up stops where the rule does.
SELECT * FROM recur.cron_plan('DTSTART:20270108T090000 RRULE:FREQ=DAILY;COUNT=5', '2027-01-08 09:00', '2028-01-01', 'UTC', 'backfill', 2);

-- Extremes, from both ends of time.
SELECT rule, recur.cron_next(rule, '2027-04-01', 'America/New_York'), recur.cron_prev(rule, '9999-12-01', 'America/New_York')
FROM unnest(ARRAY[
    'FREQ=SECONDLY;BYMONTH=1,3',
    'FREQ=SECONDLY;INTERVAL=2;BYSECOND=1',
    'FREQ=DAILY;BYHOUR=9;BYSETPOS=2',
    'DTSTART:20270104T000000 RRULE:FREQ=HOURLY;INTERVAL=168;BYDAY=TU',
    'DTSTART:20270108T090000 RRULE:FREQ=SECONDLY;COUNT=999999999',
    'DTSTART:20270108T090000 RRULE:FREQ=DAILY;COUNT=999999999',
    'DTSTART:20270108T090000 RRULE:FREQ=SECONDLY;INTERVAL=999999999',
    'DTSTART:20270108T090000 RRULE:FREQ=YEARLY;INTERVAL=999999999']) AS rule;

SELECT rule || E'\n    ' || recur.cron_describe(rule) FROM unnest(ARRAY[
    'DTSTART:20270108T090000 RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=FR',
    'FREQ=WEEKLY;INTERVAL=2;BYDAY=FR',
    'FREQ=MONTHLY;COUNT=3',
    'FREQ=DAILY;BYHOUR=9,17;UNTIL=20271231',
    'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=3;BYHOUR=9',
    'FREQ=MONTHLY;BYDAY=SA,SU;BYSETPOS=1,-2',
    'FREQ=MONTHLY;BYDAY=-1FR,2MO',
    'FREQ=MONTHLY;BYMONTHDAY=15,-1',
    'FREQ=MONTHLY;BYMONTHDAY=13;BYDAY=FR',
    'FREQ=YEARLY;BYMONTHDAY=1',
    'FREQ=YEARLY;BYMONTH=11;BYDAY=4TH',
    'FREQ=YEARLY;BYWEEKNO=20;BYDAY=MO;WKST=SU',
    'FREQ=YEARLY;BYYEARDAY=100',
    'DTSTART;TZID=Europe/Berlin:20270704T120000 RRULE:FREQ=YEARLY;COUNT=3 EXDATE:20280704',
    'FREQ=MINUTELY;INTERVAL=15;BYHOUR=9,10,11;BYDAY=MO,TU,WE,TH,FR',
    'DTSTART:20270108T093000Z RRULE:FREQ=HOURLY;INTERVAL=5',
    'FREQ=WEEKLY;BYDAY=SA;BYHOUR=8,9,10;BYMINUTE=0,20,40',
    'FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30']) AS rule;

-- Refusals.
SELECT recur.cron_next('FREQ=WEEKLY;BYMONTHDAY=1');
\echo :LAST_ERROR_SQLSTATE
SELECT rule || E'\n    ' || pg_temp.runs(rule) FROM unnest(ARRAY[
    'FREQ=WEEKLY;INTERVAL=2;BYDAY=FR', 'FREQ=MONTHLY', 'FREQ=DAILY;COUNT=3',
    'RRULE:', 'BYDAY=MO', 'DTSTART:20270108', 'FREQ=FORTNIGHTLY', 'FREQ=DAILY;FREQ=DAILY', 'FREQ=DAILY BYHOUR=9',
    'FREQ=DAILY;INTERVAL=0', 'FREQ=DAILY;COUNT=99999999999', 'FREQ=DAILY;BYSECOND=60', 'FREQ=DAILY;BYHOUR=',
    'FREQ=MONTHLY;BYMONTHDAY=0', 'FREQ=WEEKLY;BYDAY=MON', 'FREQ=YEARLY;BYWEEKNO=20', 'FREQ=MONTHLY;BYSETPOS=1',
    'FREQ=DAILY;BYEASTER=0', 'RSCALE=HEBREW;FREQ=YEARLY', 'FREQ=DAILY RDATE:20270108', 'FREQ=DAILY EXRULE:FREQ=WEEKLY',
    'RRULE:FREQ=DAILY RRULE:FREQ=HOURLY', 'BEGIN:VEVENT RRULE:FREQ=DAILY', '"FREQ=DAILY"',
    'DTSTART:2027-01-08T09:00:00 RRULE:FREQ=DAILY', 'DTSTART:20270229 RRULE:FREQ=DAILY',
    'DTSTART;TZID=Europe/Berlin:20270108T090000Z RRULE:FREQ=DAILY',
    'DTSTART;TZID=Europe/Berlim:20270108T090000 RRULE:FREQ=DAILY',
    'DTSTART;TZID=Europe/Berlin:20270108T090000 RRULE:FREQ=DAILY EXDATE;TZID=Asia/Tokio:20270109T090000',
    'FREQ=DAILY EXDATE;TZID=Europe/Berlin:20270108T090000 EXDATE;TZID=Asia/Tokyo:20270109T090000',
    'RRULE;FREQ=DAILY', 'RRULE;TZID=UTC:FREQ=DAILY',
    'DTSTART;VALUE=DATE:20270108 RRULE:FREQ=DAILY;BYHOUR=9']) AS rule;
SELECT pg_temp.runs(rule) ~ 'keep only the event''s DTSTART, RRULE and EXDATE' FROM unnest(ARRAY[
    E'BEGIN:VEVENT\r\nSUMMARY:Caf\u00E9\r\nDTSTART:20270108T090000\r\nRRULE:FREQ=DAILY\r\nEND:VEVENT\r\n',
    E'DTSTART:20270108T090000\nSUMMARY:Caf\u00E9\nRRULE:FREQ=DAILY',
    E'BEGIN:VEVENT\nDESCRIPTION:' || repeat('x', 4000) || E'\nRRULE:FREQ=DAILY']) AS rule;
SELECT pg_temp.runs(U&'FREQ=DAILY;\00A0BYHOUR=9') ~ 'not ASCII';
SELECT pg_temp.runs('FREQ=DAILY EXDATE:20270108' || repeat(',20270108', 200));
SELECT pg_temp.runs('FREQ=DAILY' || repeat(';', 4000));

-- English is refused, with the rule that means it.
SELECT phrase || '  =>  ' || split_part(pg_temp.runs(phrase), ' / ', 2) FROM unnest(ARRAY[
    'every 2 weeks', 'every 14 days', 'extended every 14 days', 'rate(14 days)', 'every day at 9am',
    'Every other Friday at 5:30 PM', 'weekdays at noon', 'every Monday and Thursday', 'every 3 months', '@fortnightly',
    'every day', 'weekly', 'every day at 25', 'every other weekday']) AS phrase;
