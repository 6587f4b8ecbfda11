-- Timing that could be meant in two ways is refused, with the text for each, when it is new or changed.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = error;
BEGIN;
CREATE FUNCTION pg_temp.try(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE 'SELECT recur.' || call;
    RETURN 'ok';
EXCEPTION WHEN invalid_parameter_value THEN
    GET STACKED DIAGNOSTICS hint = pg_exception_hint;
    RETURN SQLERRM || E'\n    ' || hint;
END $$;
CREATE FUNCTION pg_temp.new(cron text, more text = '') RETURNS text
    RETURN pg_temp.try(format('schedule(%L, %L, $$SELECT 1$$ %s)', cron || more, cron, more));

SELECT pg_temp.new(cron) FROM unnest(ARRAY[
    'extended 0 15 10 ? * 2-6', 'extended 0 15 10 ? * 6#3', 'extended 0 15 10 ? * 6L',
    '*/90 * * * *', '*/90 9-17 * * 1-5', '*/120 * * * * *', '30 */36 * * *', '0 9 */45 * *', '0 9 1 */18 *', '0 9 * * 1/14',
    '5,*/70,10/80 * * * *',
    'FREQ=YEARLY;BYMONTHDAY=7', 'DTSTART:20270307T090000 RRULE:FREQ=YEARLY;INTERVAL=2;BYMONTHDAY=7']) AS cron;
SELECT pg_temp.new(cron, more) FROM (VALUES
    ('0 9 * * *', ', ''EST'''), ('0 9 * * *', ', '' mst '''), ('DTSTART;TZID=EST:20270108T090000 RRULE:FREQ=DAILY', ''),
    ('FREQ=DAILY EXDATE;TZID=MST:20270108T000000', '')) AS t (cron, more);

-- These leave no doubt.
SELECT DISTINCT pg_temp.new(cron) FROM unnest(ARRAY[
    'extended 0 15 10 ? * MON-FRI', 'extended 0 15 10 * * 2-6', 'extended 0 15 10 ? * 0-4', 'extended 0 15 10 ? * *',
    'extended 0 15 10 ? * 1-7', 'extended 0 15 10 1 * ?', '*/60 * * * *', '0 */24 * * *',
    'FREQ=YEARLY;BYMONTH=3;BYMONTHDAY=7', 'FREQ=YEARLY;BYMONTHDAY=13;BYDAY=FR']) AS cron;
SELECT pg_temp.new('0 9 * * *', ', ''EST5EDT''');

-- Without "extended", the hint keeps Quartz's week.
SELECT pg_temp.new(cron) FROM unnest(ARRAY['0 0 9 ? * 2-6', '0 0 9 ? * 0-4', '0 0 9 ? * MON-FRI']) AS cron;

-- A calendar needs when_closed where a closed day could cost a week or a month its run.
SELECT recur.set_calendar('bank');
SELECT pg_temp.new('extended 0 18 L * *', ', calendar => ''bank''');
SELECT cron, pg_temp.new(cron, ', calendar => ''bank''') = 'ok', pg_temp.new(cron, ', calendar => ''bank'', when_closed => ''skip''')
FROM unnest(ARRAY[
    '0 9 * * 5', '0 * * * 1', '0 9 1,15 * *', '0 9 1-3 * *', '0 9 * * 6,0', '0 0 29 2 *', 'extended 0 9 * * 5L',
    'DTSTART:20270108T090000 RRULE:FREQ=WEEKLY;INTERVAL=2;COUNT=3',
    '0 9 * * *', '* * * * * *', '0 9 * * 1-5', '0 9 * * 2,4', '0 9 * 6 *', '0 9 1-7 * *', '0 9 */2 * *', 'extended every 168 hours',
    'DTSTART:20270108T090000 RRULE:FREQ=DAILY;COUNT=3', 'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1']) AS cron;

SELECT pg_temp.try($$schedule('s', '0 9 * * *', 'SELECT 1', calendar => 'bank')$$);
SELECT call, split_part(pg_temp.try('alter_schedule(''s'', ' || call || ')'), E'\n', 1) FROM unnest(ARRAY[
    $$'*/90 * * * *'$$, $$time_zone => 'EST'$$, $$'0 9 1 * *'$$, $$'0 9 1 * *', when_closed => 'skip'$$, $$'0 10 1 * *'$$,
    $$when_closed => 'next'$$, $$reset => '{when_closed}'$$, $$reset => '{calendar, when_closed}'$$, $$calendar => 'bank'$$]) AS call;

-- What an earlier version has stored goes on, through a deploy that changes something else too.
UPDATE recur.schedules SET cron = '0 */90 9 1 * *', time_zone = 'EST', calendar = 'bank' WHERE name = 's';
SELECT pg_temp.try($$schedule('s', '*/90  9 1 * *', 'SELECT 2', 'est', calendar => 'bank')$$);
SELECT pg_temp.try($$alter_schedule('s', timeout => '1 hour')$$);
-- Also if the deploy removes it first.
UPDATE recur.schedules SET last_due_at = now() WHERE name = 's';
SELECT recur.unschedule('s'), split_part(pg_temp.try($$schedule('s', '*/80 9 1 * *', 'SELECT 2', 'EST')$$), E'\n', 1);
SELECT pg_temp.try($$schedule('s', '*/90 9 1 * *', 'SELECT 2', 'EST')$$);
SELECT recur.cron_describe('*/90 * * * *'), recur.cron_next('FREQ=YEARLY;BYMONTHDAY=7', '2027-01-08', 'EST') = '2027-02-07 05:00Z';

-- The description says what the calendar does.
SELECT FROM recur.schedule('moves', 'extended 0 18 L * *', 'SELECT 1', calendar => 'bank', when_closed => 'previous');
SELECT recur.describe_schedule(s) FROM recur.schedules s
WHERE name IN ('moves', '*/60 * * * *') OR name ~ '(1-5|BYSETPOS).*''bank''$' ORDER BY name;

-- Counting that would stall the scheduler is refused. A COUNT that has long run out costs nothing.
SELECT pg_temp.new('DTSTART:00010101T000000 RRULE:FREQ=SECONDLY;INTERVAL=67;COUNT=999999999', ', calendar => ''bank'', when_closed => ''next''');
SELECT pg_temp.new('FREQ=SECONDLY;INTERVAL=7;COUNT=40000000', ', starts_at => now(), calendar => ''bank'', when_closed => ''next''');
SELECT pg_temp.new('DTSTART:00010101 RRULE:FREQ=DAILY;COUNT=900000', ', calendar => ''bank'', when_closed => ''next''');
SELECT pg_temp.new('DTSTART:00010101 RRULE:FREQ=YEARLY;BYDAY=MO,TU,WE,TH,FR;COUNT=900000;BYSETPOS=' || string_agg(n::text, ','))
FROM generate_series(1, 60) n;
SELECT pg_temp.new('FREQ=SECONDLY;INTERVAL=67', ', starts_at => ''0002-01-01''');
SELECT pg_temp.new('DTSTART:00010101 RRULE:FREQ=DAILY;COUNT=900000');
SELECT pg_temp.new('DTSTART:19500101 RRULE:FREQ=MONTHLY;COUNT=2400', ', calendar => ''bank'', when_closed => ''next''');
SELECT pg_temp.new('FREQ=MINUTELY;INTERVAL=7;COUNT=50000', ', starts_at => now(), calendar => ''bank'', when_closed => ''next''');
SELECT pg_temp.new('DTSTART:19970902T090000 RRULE:FREQ=MINUTELY;INTERVAL=90;COUNT=4');
SELECT pg_temp.new('DTSTART:00010101T000000 RRULE:FREQ=SECONDLY;INTERVAL=67', ', calendar => ''bank'', when_closed => ''next''');
ROLLBACK;
