-- snooze and fail(retry => false), as an outside worker calls them.
\getenv source PG_ABS_SRCDIR
\i :source/sql/limits.psql
CREATE VIEW job AS
    SELECT state, attempt, max_attempts, (SELECT count(*) FROM recur.job_errors WHERE job_id = id) AS errors,
           lease_expires_at IS NOT NULL AS leased,
           CASE WHEN state = 'pending' THEN round(extract(epoch FROM run_at - now()) / 600) * 10 END AS due_in_minutes
    FROM recur.jobs ORDER BY id DESC LIMIT 1;
CREATE FUNCTION sqlstate_of(call text) RETURNS text RETURN split_part(outcome(call), ':', 1);

SELECT add('a', 'max_attempts => 1'), take(), id_of('a') AS a \gset
SELECT call, sqlstate_of(replace(call, 'id', :'a')) FROM unnest(ARRAY[
    $$snooze('1 hour')$$, $$snooze(NULL, id, 1)$$, $$snooze('-1 second', id, 1)$$, $$snooze('101 years', id, 1)$$,
    $$snooze('1 hour', id)$$, $$snooze('1 hour', NULL, 1)$$, $$snooze('1 hour', id, 2)$$, $$snooze('1 hour', -1, 1)$$]) call;
SELECT outcome($$give_up('no such customer')$$), outcome('give_up(NULL)');

CREATE ROLE regress_eve LOGIN;
GRANT USAGE ON SCHEMA recur, regress TO regress_eve;
SET ROLE regress_eve;
SELECT sqlstate_of(format($$snooze('0', %s, 1)$$, :a));
RESET ROLE;

-- It stands or falls with its transaction, uses up no attempt, and makes the token stale.
BEGIN;
SELECT recur.snooze('0', :a, 1);
ROLLBACK;
TABLE job;
SELECT recur.snooze('0', :a, 1), take();
SELECT sqlstate_of(format('complete(%s, 1)', :a)), sqlstate_of(format($$snooze('0', %s, 1)$$, :a));
SELECT recur.snooze('2 hours', :a, 2), take();
TABLE job;

-- The back-off doubles with failures, and not with snoozes.
SELECT add('b', $$retry_delay => '10 minutes'$$), take();
SELECT recur.snooze('0', id_of('b'), 1), take(), recur.snooze('0', id_of('b'), 2), take();
SELECT recur.fail(id_of('b'), 3, 'broken');
TABLE job;

-- retry => false fails it for good, and NULL means true.
SELECT add('c', $$retry_delay => '0'$$), take(), recur.fail(id_of('c'), 1, 'broken', retry => NULL), take();
SELECT recur.fail(id_of('c'), 2, 'hopeless', retry => false), take();
TABLE job;
SELECT recur.retry(id_of('c')), take();
CALL clear_all();

-- expires_after counts from run_at, and is for the first start only.
SELECT add('a', $$expires_after => '1 hour', run_at => now() - interval '2 hours'$$), add('b', $$expires_after => '1 hour'$$);
SELECT take(), recur.snooze('1 day', id_of('b'), 1), recur.tick(now() + interval '2 hours');
SELECT name_of(j), state FROM recur.jobs j ORDER BY id;
CALL clear_all();

-- A snoozing job keeps its schedule's turn, obeys a pause, and goes with the schedule.
SELECT recur.schedule('s', '0 0 1 * *', queue => 'q', catch_up => 'backfill', max_attempts => 1,
                      starts_at => '2020-01-01') > 0;
SELECT recur.tick('2020-02-02'), take();
SELECT recur.pause('s'), recur.snooze('0', id_of('s 01-01'), 1), take(), line();
SELECT recur.resume('s'), take();
SELECT recur.snooze('1 hour', id_of('s 01-01'), 2), take(), line();
SELECT recur.cancel(id_of('s 01-01')), take();
SELECT recur.unschedule('s'), recur.snooze('0', id_of('s 02-01'), 1), take(), line();

:clean_up;
DROP OWNED BY regress_eve;
DROP ROLE regress_eve;
