-- A server that does not preload pg_recur adds a warning to each call: see schedule_warnings_1.out.
\pset format unaligned
\pset tuples_only on

-- A schedule stores the canonical text and the IANA id, and warns about a step wider than its field.
BEGIN;
SELECT count(recur.schedule(zone, cron, 'SELECT 1', zone)) FROM (VALUES
    ('*/90  * * * *', 'america/new_york'),
    ('0 0 5/45 * *', 'India Standard Time'),
    ('*/60 */24 * * *', 'utc+12')) AS v (cron, zone);
SELECT cron, time_zone FROM recur.schedules WHERE name IN ('america/new_york', 'India Standard Time', 'utc+12')
ORDER BY id;

-- A schedule that will never fire says why, and so does a call in pg_cron's form without a name.
SELECT FROM recur.schedule('no date', '0 0 30 2 *', 'SELECT 1');
SELECT FROM recur.schedule('late start', '0 2 * * *', 'SELECT 1', starts_at => '20270-01-01');
SELECT recur.schedule('0 2 * * *', 'VACUUM');
ROLLBACK;
