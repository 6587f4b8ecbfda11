\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- The defaults. The first run is the first occurrence after now.
BEGIN;
SELECT recur.schedule('nightly', '0 2 * * *', 'VACUUM') AS id \gset
SELECT id = :id AS returned_id, name, cron, command, time_zone, catch_up, max_backfill, overlap, handler,
       payload, max_attempts, retry_delay, timeout, expires_after, starts_at, queue, paused,
       owner::text = current_user AS owned, next_fire_at = recur.cron_next('0 2 * * *') AS is_next
FROM recur.schedules \gx
SELECT count(*) FROM recur.jobs;

-- A rollback leaves no trace.
ROLLBACK;
TABLE schedules;

-- Every argument by position, typed as people do.
SELECT FROM recur.schedule('Monthly invoices ✓', E' 30  6\t1 * * ', 'SELECT 1', 'america/new_york', 'BackFill',
                           7, ' ALLOW ', NULL, '{"a": 1}', 5, '1 minute', '1 hour', '2 days', '2200-01-01', NULL);
SELECT name, cron, command, time_zone, catch_up, max_backfill, overlap, payload, max_attempts, retry_delay,
       timeout, expires_after, starts_at, next_fire_at
FROM recur.schedules \gx

-- A job carries its schedule's definition.
SELECT recur.tick('2200-01-01 11:30');
SELECT j.schedule_id = s.id AS linked, j.owner = s.owner AS same_owner, schedule_name, state, scheduled_for,
       run_at, manual, attempt, j.max_attempts, j.command, j.payload, started_at, finished_at, result, last_error
FROM recur.jobs j, recur.schedules s \gx
CALL clear();

-- A Windows id is stored as the IANA id, and NULL means UTC.
SELECT FROM recur.schedule('windows', '0 9 * * *', 'SELECT 1', 'Tokyo Standard Time', starts_at => '2200-01-01');
SELECT FROM recur.schedule('null', '0 9 * * *', 'SELECT 1', NULL, starts_at => '2200-01-01');
SELECT name, time_zone, next_fire_at FROM recur.schedules ORDER BY 1;
CALL clear();

-- The canonical text is stored.
SELECT count(recur.schedule(zone, cron, 'SELECT 1', zone)) FROM (VALUES
    ('*/45  * * * *', 'america/new_york'),
    ('0 0 5/30 * *', 'India Standard Time'),
    ('*/60 */24 * * *', 'utc+12')) AS v (cron, zone);
SELECT cron, time_zone FROM recur.schedules ORDER BY id;
CALL clear();

-- The first run is at or after starts_at, whatever the session's zone.
SET timezone = 'Asia/Kathmandu';
SELECT FROM recur.schedule('before', '0 2 * * *', 'SELECT 1', starts_at => '2200-01-01 01:59:59.999999Z');
SELECT FROM recur.schedule('at', '0 2 * * *', 'SELECT 1', starts_at => '2200-01-01 02:00Z');
SELECT FROM recur.schedule('after', '0 2 * * *', 'SELECT 1', starts_at => '2200-01-01 02:00:00.000001Z');
SELECT FROM recur.schedule('past', '0 2 * * *', 'SELECT 1', starts_at => '2020-01-01 00:00Z');
SET timezone = 'UTC';
TABLE schedules;
CALL clear();

-- A cron that never fires is stored, and no tick enqueues it.
SELECT FROM recur.schedule('never', '0 0 30 2 *', 'SELECT 1');
SELECT recur.tick('9999-12-31');
TABLE schedules;
CALL clear();

-- Names match exactly, and only the command's syntax is checked.
SELECT count(DISTINCT recur.schedule(name, '0 2 * * *', 'DELETE FROM not_created_yet'))
FROM unnest(ARRAY['purge', 'Purge', 'purge ', $$it's "odd"; --$$]) name;

:clean_up;
