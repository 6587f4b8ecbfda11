\pset format unaligned
\pset tuples_only on
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Cases that other schedulers have got wrong.
SELECT recur.cron_next('0 2 * * *', '2025-03-09 09:00Z', 'America/Los_Angeles');
SELECT recur.cron_next('0 1 * * *', '2014-11-02 08:00Z', 'America/Los_Angeles');
SELECT recur.cron_next('* * * * *', '2016-10-30 00:59Z', 'Europe/London');
SELECT recur.cron_next('0 9 * * *', '2026-07-01 00:00Z', 'America/Mexico_City');

-- Skipped time: named hours fire once after the gap, and all 24 make nothing up.
SELECT cron, ARRAY(SELECT to_char(t, 'DD HH24:MI') FROM recur.cron_upcoming(cron, 3, '2025-03-09 06:20Z', 'America/New_York') t)
FROM unnest(ARRAY['30 2 * * *', '*/15 2 * * *', '0 2,3 * * *', '30 * * * *', '30 0-23 * * *']) AS cron;

-- Repeated time: named hours fire in the first pass, and all 24 in both.
SELECT cron, ARRAY(SELECT to_char(t, 'DD HH24:MI') FROM recur.cron_upcoming(cron, 3, '2025-11-02 05:00Z', 'America/New_York') t)
FROM unnest(ARRAY['30 1 * * *', '30 0-22 * * *', '30 * * * *', '30 0-23 * * *']) AS cron;
SELECT recur.cron_prev('30 1 * * *', '2025-11-02 06:45Z', 'America/New_York');

-- A make-up run can land on a day that does not match. Samoa skipped a whole Friday.
SELECT recur.cron_next('30 23 * * 6', '2025-03-29', 'America/Nuuk') AT TIME ZONE 'America/Nuuk';
SELECT recur.cron_next('0 9 * * 5', '2011-12-28', 'Pacific/Apia') AT TIME ZONE 'Pacific/Apia';

-- Noon stays noon where the stored transitions end and PostgreSQL starts to repeat them.
SELECT count(*), count(*) FILTER (WHERE (t AT TIME ZONE 'America/New_York')::time <> '12:00')
FROM recur.cron_upcoming('0 12 1 1,7 *', 20000, '1999-12-01', 'America/New_York') AS t;

-- Names. 09:00 on 2025-07-01 in each zone:
SELECT zone, recur.cron_next('0 9 1 7 *', '2025-01-01', zone) FROM unnest(ARRAY[
    NULL, 'UTC', 'utc', 'GMT', 'america/new_york', ' ASIA/KOLKATA ', 'Asia/Calcutta',
    'America/Port-au-Prince', 'Etc/GMT-14', 'etc/gmt+12', 'EST5EDT',
    'Eastern Standard Time', 'eastern standard time', 'India Standard Time', 'FLE Standard Time',
    'Nepal Standard Time', 'Central Standard Time (Mexico)', 'UTC+12', 'utc-11', 'UTC-02']) AS zone;

-- The session's zone plays no part.
SET timezone = 'Asia/Tokyo';
SELECT recur.cron_next('0 9 1 7 *', '2025-01-01');
RESET timezone;

-- Every zone that the server lists is taken, and agrees with its own conversion.
SELECT count(*) > 300, array_agg(name) FILTER (WHERE
           recur.cron_next('0 12 1 7 *', '2025-01-01Z', name) <> ('2025-07-01 12:00 ' || name)::timestamptz)
FROM pg_timezone_names WHERE name LIKE '%/%' AND name !~ '^(posix|right)/|\d';

-- AT TIME ZONE reads some ids as abbreviations. What a schedule stores must agree with its runs.
BEGIN;
SET LOCAL client_min_messages = error;
SELECT count(recur.schedule(zone, '0 0 1 * *', 'SELECT 1', time_zone => zone))
FROM unnest(ARRAY['CET', 'eet', 'MET', 'WET', 'HST', 'GMT', 'UCT', 'Zulu']) AS zone;
SELECT name, recur.cron_next(cron, '2027-06-15', time_zone) AT TIME ZONE time_zone
FROM recur.schedules ORDER BY id;
ROLLBACK;

-- Older releases of ICU map these to cities that have left the zone: they are +06 and -07.
SELECT zone, recur.cron_next('0 9 1 7 *', '2027-01-01', zone)
FROM unnest(ARRAY['Central Asia Standard Time', 'mountain standard time (mexico)']) AS zone;

-- Refusals.
SELECT recur.cron_next('* * * * *', now(), 'America/New_Yrok');
\echo :LAST_ERROR_SQLSTATE
CREATE FUNCTION pg_temp.hint(zone text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    RETURN 'accepted: ' || recur.cron_next('* * * * *', now(), zone);
EXCEPTION WHEN invalid_parameter_value THEN
    GET STACKED DIAGNOSTICS hint = pg_exception_hint;
    RETURN hint;
END $$;
SELECT zone, pg_temp.hint(zone) FROM unnest(ARRAY[
    'America/New York', 'Tokyo', 'Asia/Berlin', U&'America/S\00E3o_Paulo', 'Europe/Paris1',
    'Eastern Standart Time', 'UTC+3', 'GMT-5', '+03:00', '-0800', '+05:30', 'UTC+0', 'PDT',
    'localtime', 'posixrules', 'Factory', 'right/UTC', 'posix/Europe/Paris', 'Etc/GMT+13',
    'CET-1CEST', 'Europe', 'Mars/Olympus_Mons', '']) AS zone;
SELECT recur.cron_next('* * * * *', now(), repeat('Europe/', 1000));

-- Another place with a similar name is not suggested.
SELECT zone, substring(pg_temp.hint(zone) FROM '^(?:Perhaps|That).*') FROM unnest(ARRAY[
    'Asia/Mumbai', 'Asia/Delhi', 'America/San Francisco', 'Asia/Bali', 'Asia/Iraq', 'Asia/Oman',
    'America/San_Diego', 'America/San_Jose', 'America/Austin', 'Europe/Central', 'Europe/Bern',
    'Western Standard Time', 'Iraq Standard Time', 'Amercia/Los_Angles', 'America/NewYork',
    'Asia/Kolkatta', 'Tokio', 'Indian Standard Time']) AS zone;
