\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- A change of timing drops nothing that is already due: the old due set goes through catch_up.
CREATE PROCEDURE retime(policy text, paused boolean) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM recur.schedule('s', '0 0 * * *', queue => 'q', catch_up => policy, max_backfill => 3,
                           starts_at => '2020-01-01');
    PERFORM recur.pause('s') WHERE paused;
    -- The same occurrences in other words, so that is_caught_up() can count them.
    PERFORM recur.schedule('s', '0 0 * 1-12 *', queue => 'q', catch_up => policy, max_backfill => 3,
                           starts_at => '2020-01-01');
END $$;
\set summary 'SELECT is_caught_up(''s''), first_at, reason FROM skips'

BEGIN;
CALL retime('skip', paused => false);
TABLE jobs;
:summary;
SELECT start();
ROLLBACK;

BEGIN;
CALL retime('coalesce', paused => false);
SELECT scheduled_for = next_fire_at - interval '1 day' AS is_newest FROM jobs, schedules;
:summary;
ROLLBACK;

-- Its jobs run one at a time.
BEGIN;
CALL retime('backfill', paused => false);
TABLE jobs;
:summary;
SELECT start(), finish();
SELECT start();
ROLLBACK;

-- Paused, it is as at resume: only backfill catches up, and its jobs are held.
BEGIN;
CALL retime('skip', paused => true);
TABLE jobs;
:summary;
ROLLBACK;

BEGIN;
CALL retime('backfill', paused => true);
TABLE jobs;
:summary;
SELECT start();
SELECT recur.resume('s');
SELECT start();
ROLLBACK;

-- Its job waits for one that is running, and has the new definition.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-01'), start();
SELECT FROM recur.schedule('s', '0 5 * * *', queue => 'q', starts_at => '2200-01-01', payload => '"new"');
SELECT start();
SELECT finish(), start();
SELECT scheduled_for, payload FROM recur.jobs ORDER BY 1;
TABLE schedules;
CALL clear();

-- No occurrence is enqueued twice when the clock has stepped back, even with its job gone.
SELECT FROM recur.schedule('s', '0 0 * * *', 'SELECT 1', catch_up => 'backfill', starts_at => '2200-01-01');
SELECT recur.tick('2200-01-03');
DELETE FROM recur.jobs;
SELECT FROM recur.schedule('s', '0 0,12 * * *', 'SELECT 1', catch_up => 'backfill', starts_at => '2200-01-01');
SELECT recur.tick('2200-01-04');
TABLE jobs;

:clean_up;
