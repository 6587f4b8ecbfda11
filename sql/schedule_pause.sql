\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- Both return whether anything changed, and both can be rolled back.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', starts_at => '2200-01-01');
SELECT recur.resume('s');
BEGIN;
SELECT recur.pause('s');
ROLLBACK;
SELECT recur.pause('s') AS first, recur.pause('s') AS second;
BEGIN;
SELECT recur.resume('s');
ROLLBACK;

-- A paused schedule does not fire. Resuming before its start does not bring the start forward.
SELECT recur.tick('2200-01-05');
TABLE schedules;
SELECT recur.resume('s') AS first, recur.resume('s') AS second;
TABLE schedules;
TABLE skips;
CALL clear();

-- Under skip and coalesce, resume goes on from the next occurrence and counts the rest.
BEGIN;
SELECT policy, recur.schedule(policy, '0 0 * * *', queue => 'q', catch_up => policy, starts_at => '2020-01-01') > 0
       AND recur.pause(policy) AND recur.resume(policy) AS resumed
FROM unnest(ARRAY['skip', 'coalesce']) policy;
SELECT recur.tick(now());
SELECT schedule_name, is_caught_up(schedule_name), first_at, reason FROM skips;
ROLLBACK;

-- Under backfill it catches up.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', starts_at => '2020-01-01');
SELECT recur.pause('s'), recur.tick('2020-01-03');
SELECT recur.resume('s'), recur.tick('2020-01-03');
TABLE jobs;
TABLE skips;

-- A pause holds pending jobs and lets a running one finish.
SELECT recur.pause('s'), start();
SELECT recur.resume('s'), start();
SELECT recur.pause('s'), finish();
SELECT start();
SELECT recur.resume('s'), start();
CALL clear();

-- Under allow it holds them all, and one that fails meanwhile too.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => 'backfill', overlap => 'allow',
                           retry_delay => '0', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-01'), start();
SELECT recur.tick('2020-01-03');
SELECT recur.pause('s'), break();
SELECT start();
SELECT recur.resume('s'), cardinality(start());

:clean_up;
