\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

\set first 'SELECT recur.schedule(''s'', ''0 0 * * *'', ''SELECT 1'', ''UTC'', ''backfill'', 7, ''allow'', NULL, ''[1]'', 5, ''1 minute'', ''1 hour'', ''2 days'', ''2020-01-01'')'
:first AS id \gset

-- An identical call writes nothing, and takes no transaction id, so it does not even lock.
BEGIN;
:first = :id AS same_id;
SELECT recur.schedule('s', '0  0 0 * * *', 'SELECT 1', 'utc', 'BACKFILL', 7, 'Allow', NULL, '[ 1 ]', 5,
                      '60 seconds', '60 minutes', '2 days', '2020-01-01 01:00+01') = :id AS same_id;
SELECT pg_current_xact_id_if_assigned() IS NULL AS wrote_nothing;
COMMIT;

-- An omitted argument takes its default. The id, paused and the due run survive.
SELECT recur.pause('s');
SELECT recur.schedule('s', '0 0 * * *', 'SELECT 2', starts_at => '2020-01-01') = :id AS same_id;
SELECT command, catch_up, max_backfill, overlap, payload, max_attempts, retry_delay, timeout, expires_after,
       paused, next_fire_at
FROM recur.schedules \gx

-- They survive a change of timing too, and a rollback undoes it.
BEGIN;
SELECT recur.schedule('s', '0 5 * * *', 'SELECT 2', starts_at => '2200-01-01') = :id AS same_id;
TABLE schedules;
ROLLBACK;
TABLE schedules;
TABLE skips;
CALL clear();

-- Values that are stored compressed or out of line count as identical too.
CREATE FUNCTION schedule_large() RETURNS bigint RETURN recur.schedule('large', '0 0 * * *',
    'SELECT 1 --' || repeat('x', 100000),
    payload => (SELECT jsonb_agg(md5(n::text) ORDER BY n) FROM generate_series(1, 2000) n));
SELECT FROM schedule_large();
BEGIN;
SELECT FROM schedule_large();
SELECT pg_current_xact_id_if_assigned() IS NULL AS wrote_nothing;
COMMIT;
CALL clear();

-- Pending jobs take the new definition. Finished and running jobs keep theirs.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-04');
SELECT start(), finish();
SELECT start();
SELECT FROM recur.schedule('s', '0 0 * * *', 'SELECT 2', catch_up => 'backfill', starts_at => '2020-01-01',
                           payload => '{"v": 2}', max_attempts => 9);
\set definitions 'SELECT scheduled_for, state, queue, command, payload, max_attempts FROM recur.jobs ORDER BY 1'
:definitions;

-- A running job takes it when it becomes pending again.
SELECT break();
:definitions;
CALL clear();

-- Lowering max_attempts leaves a pending job the attempt it is waiting for.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', starts_at => '2020-01-01', retry_delay => '0');
SELECT recur.tick('2020-01-01');
SELECT start(), break();
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', starts_at => '2020-01-01', max_attempts => 1);
SELECT start(), break();
TABLE jobs;
CALL clear();

-- Each of cron, zone and starts_at recomputes next_fire_at.
SELECT FROM recur.schedule('s', '0 9 * * *', 'SELECT 1', starts_at => '2200-01-01');
SELECT FROM recur.schedule('s', '0 10 * * *', 'SELECT 1', starts_at => '2200-01-01');
TABLE schedules;
SELECT FROM recur.schedule('s', '0 10 * * *', 'SELECT 1', 'Asia/Tokyo', starts_at => '2200-01-01');
TABLE schedules;
SELECT FROM recur.schedule('s', '0 10 * * *', 'SELECT 1', 'Asia/Tokyo', starts_at => '2150-06-01');
TABLE schedules;

-- A past starts_at makes history due at creation only.
BEGIN;
SELECT FROM recur.schedule('s', '0 10 * * *', 'SELECT 1', catch_up => 'backfill', starts_at => '2020-01-01');
SELECT next_fire_at BETWEEN recur.cron_next(cron) AND recur.cron_next(cron, clock_timestamp()) AS is_next
FROM recur.schedules;
SELECT recur.tick(now());
COMMIT;

-- A schedule can stop firing, and start again.
SELECT FROM recur.schedule('s', '0 0 30 2 *', 'SELECT 1', starts_at => '2200-01-01');
TABLE schedules;
SELECT FROM recur.schedule('s', '0 0 28 2 *', 'SELECT 1', starts_at => '2200-01-01');
TABLE schedules;

:clean_up;
