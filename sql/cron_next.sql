\pset format unaligned
\pset tuples_only on
\pset null '(null)'
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Strictly after and strictly before, to the microsecond, on both sides of 2000 and of 1970.
SELECT t, recur.cron_prev('* * * * * *', t), recur.cron_next('* * * * * *', t)
FROM unnest('{2026-01-01 00:00, 2026-01-01 00:00:00.000001, 2025-12-31 23:59:59.999999,
              1999-12-31 23:59:59.5, 1969-12-31 23:59:59.5}'::timestamptz[]) AS t;
SELECT recur.cron_prev('* * * * *') < now(), recur.cron_next('* * * * *') > now();

-- The first four occurrences of 2026.
CREATE FUNCTION pg_temp.first_four(cron text, format text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(to_char(t, format), ', ')
    FROM recur.cron_upcoming(cron, 4, '2025-12-31 23:59:59') AS t
$$;
SELECT cron, pg_temp.first_four(cron, 'HH24:MI:SS') FROM unnest(ARRAY[
    '58/1 * * * *', '*/90 * * * *', '*/99999999999999999999 * * * *', '10-40/20 * * * * *',
    'extended 0 22-2/2 * * *', 'extended every 90 minutes', 'extended every 7 seconds']) AS cron;
SELECT cron, pg_temp.first_four(cron, 'Dy MM-DD') FROM unnest(ARRAY[
    '0 0 * * 1/2', '0 0 13 * 5', '0 0 */2 * 1', '0 0 1-31 * 1', '0 0 31 * *',
    'extended 0 0 ? * FRI-MON', 'extended 0 0 L * *', 'extended 0 0 $ * *', 'extended 0 0 L-30 * *',
    'extended 0 0 1W * *', 'extended 0 0 31W * *', 'extended 0 0 LW * *', 'extended 0 0 * * 5L',
    'extended 0 0 * * MON#2', 'extended 0 0 * * 4#5', 'extended 0 0 15W,L * 1#1']) AS cron;

-- Rare is not never.
SELECT recur.cron_next('0 0 29 2 *', '2096-03-01'), recur.cron_prev('0 0 29 2 *', '2104-02-29');
SELECT recur.cron_next('extended 0 0 * 2 SUN#5', '2088-03-01', 'America/New_York');
SELECT recur.cron_next(cron, '2026-01-01', zone), recur.cron_prev(cron, '2026-01-01', zone)
FROM (VALUES ('0 0 30 2 *', 'UTC'), ('* * 31 2,4,6,9,11 *', 'Europe/Paris')) AS v (cron, zone);

-- The years 1 to 9999.
SELECT t, recur.cron_prev('0 0 1 1 *', t), recur.cron_next('0 0 1 1 *', t)
FROM unnest('{4713-01-01 BC, 0001-12-31 BC, 0001-01-01, 0001-01-02, 9998-12-31, 9999-12-31,
              10000-01-01, 10001-06-01, 294276-12-31}'::timestamptz[]) AS t;
SELECT recur.cron_next('* * * * * *', '9999-12-31 23:59:58'),
       recur.cron_next('extended every 1 second', '9999-12-31 23:59:59');

-- Nulls and infinities.
SELECT recur.cron_next(NULL), recur.cron_next('* * * * *', NULL),
       recur.cron_prev(NULL), recur.cron_prev('* * * * *', NULL);
SELECT recur.cron_next('* * * * *', 'infinity');
\echo :LAST_ERROR_SQLSTATE
SELECT recur.cron_prev('* * * * *', '-infinity');

-- cron_upcoming.
SELECT count(*) FROM recur.cron_upcoming('* * * * *');
SELECT recur.cron_upcoming('0 9 * * *', count => 2, after => '2026-03-07', time_zone => 'America/New_York');
SELECT count(*) FROM recur.cron_upcoming('0 0 1 1 *', 10, '9996-06-01');
SELECT count(*) FROM recur.cron_upcoming('* * * * *', 0);
SELECT count(*) FROM recur.cron_upcoming('0 0 30 2 *');
SELECT count(*) FROM recur.cron_upcoming(NULL);
SELECT count(*) FROM recur.cron_upcoming('* * * * *', 1, NULL);
SELECT recur.cron_upcoming('* * * * *', -1);
SELECT recur.cron_upcoming('* * * * *', NULL);
SELECT recur.cron_upcoming('* * * * *', 1, 'infinity');

-- A huge count is made row by row, and can be cancelled.
SELECT recur.cron_upcoming('* * * * * *', 2147483647, '2026-01-01') LIMIT 1;
SET statement_timeout = '50ms';
SELECT count(*) FROM recur.cron_upcoming('* * * * * *', 2147483647);
