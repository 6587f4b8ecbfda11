\pset format unaligned
\pset tuples_only on
SET timezone = 'UTC';

CREATE FUNCTION pg_temp.hint(cron text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    RETURN 'accepted as ' || recur.cron_canonical(cron);
EXCEPTION WHEN invalid_parameter_value THEN
    GET STACKED DIAGNOSTICS hint = pg_exception_hint;
    RETURN hint;
END $$;

-- Each form that people bring from elsewhere, with what they mean by it.
CREATE TEMP TABLE brought (cron text, meaning text);
INSERT INTO brought VALUES
    ('0 9 * * MON-FRI', 'extended 0 9 * * MON-FRI'),
    ('0 0 9 * jan,July sun', 'extended 0 0 9 * jan,July sun'),
    ('0 9 * * Tues,Thurs', '0 9 * * 2,4'),
    ('extended 0 9 * Sept *', '0 9 * 9 *'),
    ('0 9 * * FRI-SUN', '0 9 * * 5,6,0'),
    ('0 9 * * FRI-MON', '0 9 * * 5,6,0,1'),
    ('0 9 * * thu-tue/2', '0 9 * * 4,6,1'),
    ('0 22-2 * * *', '0 22,23,0,1,2 * * *'),
    ('0 0 20-5/5 * *', '0 0 20,25,30,4 * *'),
    ('0 9 ? * *', '0 9 * * *'),
    ('0 0 12 * * ?', '0 12 * * *'),
    ('0 0 12 ? * 2', '0 12 * * 1'),
    ('0 0 L * *', 'extended 0 0 L * *'),
    ('0 0 $ * *', 'extended 0 0 L * *'),
    ('0 0 15W * ?', 'extended 0 0 15W * *'),
    ('0 9 * * FRIL', 'extended 0 9 * * 5L'),
    ('0 9 * * MON#2', 'extended 0 9 * * 1#2'),
    ('@yearly', 'extended @yearly'),
    ('@annually', 'extended @annually'),
    ('@monthly', 'extended @monthly'),
    ('@weekly', 'extended @weekly'),
    ('@DAILY', 'extended @daily'),
    ('@midnight', 'extended @midnight'),
    ('@hourly', 'extended @hourly'),
    ('daily', 'extended @daily'),
    ('@minutely', '* * * * *'),
    ('1 second', 'extended every 1 second'),
    ('30 seconds', 'extended every 30 seconds'),
    ('45 seconds', 'extended every 45 seconds'),
    ('every 5 minutes', 'extended every 5 minutes'),
    ('every 90 minutes', 'extended every 90 minutes'),
    ('every hour', 'extended every 1 hour'),
    ('6 hrs', 'extended every 6 hours'),
    ('1 day', 'extended every 24 hours'),
    ('@every 1h30m', 'extended every 90 minutes'),
    ('rate(10 minutes)', 'extended every 10 minutes'),
    ('CRON_TZ=Asia/Tokyo 0 6 * * *', '0 6 * * *'),
    ('TZ=UTC @daily', '0 0 * * *'),
    ('0 0 1 * * Asia/Tokyo', '0 0 1 * *'),
    ('0 0 1 * * MON America/Argentina/Salta', '0 0 1 * * 1'),
    ('"0 9 * * *"', '0 9 * * *'),
    ('''0 9 * * *''', '0 9 * * *'),
    ('\*/5 \* \* \* \*', '*/5 * * * *'),
    ('0 9 * * 1 # weekly', '0 9 * * 1'),
    ('0 9 * * MON#2 #board, "A"', 'extended 0 9 * * 1#2'),
    ('@daily -- clean up', '0 0 * * *'),
    ('0 9, 17 * * *', '0 9,17 * * *'),
    ('0 9,,17, * * *', '0 9,17 * * *'),
    (U&'\201C0 9 * * 1\20135\201D', '0 9 * * 1-5'),
    (U&'0\00A09\00A0*\00A0*\00A0*', '0 9 * * *'),
    (U&'\FEFF0 9 * * *', '0 9 * * *'),
    -- With a year field this is Quartz or Amazon, where Sunday is 1.
    ('0 0 12 * * ? *', '0 12 * * *'),
    ('0 15 10 ? * MON-FRI *', '15 10 * * 1-5'),
    ('0 15 10 ? * 2-6 *', '15 10 * * 1-5'),
    ('0 15 10 ? * 2/2 *', '15 10 * * 1,3,5'),
    ('0 15 10 ? * 6#3 *', 'extended 15 10 * * FRI#3'),
    ('cron(0 18 ? * 1 *)', '0 18 * * 0');

SELECT regexp_replace(cron, '[^ -~]', '~', 'g') || '  =>  ' || pg_temp.hint(cron) FROM brought;

-- The hinted text is accepted and fires at the same instants.
SELECT count(*) AS checked, array_agg(cron) FILTER (WHERE hinted IS DISTINCT FROM meant) AS wrong
FROM brought,
     LATERAL (SELECT array_agg(t) FROM recur.cron_upcoming(
         substring(pg_temp.hint(cron) FROM '"(.*?)"'), 200, '2026-01-01') t) h (hinted),
     LATERAL (SELECT array_agg(t) FROM recur.cron_upcoming(meaning, 200, '2026-01-01') t) m (meant);

-- Where the intent is not plain, nothing is guessed.
SELECT cron || '  =>  ' || pg_temp.hint(cron) FROM unnest(ARRAY[
    '@reboot', '@sometimes', '0 0 12 * * ? 2030', 'H * * * *', '0 9 * * L', '0 24 * * *', '60 * * * *', '0 25 * * *',
    '500 ms', '0 2 * * * /usr/bin/backup', '0 2 * * * VACUUM orders']) AS cron;
