-- The order in which recur.claim() hands out jobs of different priorities.
\getenv source PG_ABS_SRCDIR
\i :source/sql/limits.psql

-- By priority, then oldest first. A job that is not due stands in nobody's way.
SELECT add('p5', 'priority => 5'), add('p3a p3b'), add('p4', 'priority => 4'), add('p1', 'priority => 1'),
       add('p2', 'priority => 2'), add('p3-old', $$run_at => now() - interval '10 seconds'$$),
       add('later', $$priority => 1, run_at => now() + interval '1 day'$$);
SELECT take(2), add('new', 'priority => 1'), take();

-- A job keeps its priority through a failure and a snooze, and a schedule's jobs have the schedule's.
SELECT add('a', 'priority => 4'), add('b', $$priority => 2, retry_delay => '0'$$), take(1);
SELECT recur.fail(id_of('b'), 1, 'broken'), take(1), recur.snooze('0', id_of('b'), 2), take(1);
SELECT recur.schedule('s', '0 0 1 1 *', queue => 'q', priority => 2) > 0, recur.trigger_now('s') > 0;
SELECT recur.alter_schedule('s', priority => 1) > 0;
SELECT schedule_name, priority FROM recur.claim('q', 10);
CALL clear_all();

-- Every 20th start goes to the job that has been due longest, but only after a minute.
SELECT add('young', $$priority => 5, run_at => now() - interval '1 second'$$), add(repeat('high ', 199) || 'high', 'priority => 1');
SELECT count(*) FROM recur.claim('q', 40) WHERE priority = 1;
SELECT add('old', $$priority => 2, run_at => now() - interval '2 minutes'$$),
       add('oldest older', $$priority => 4, run_at => now() - interval '3 minutes'$$);
SELECT name, n - lag(n) OVER (ORDER BY n)
FROM string_to_table(take(60), ' ') WITH ORDINALITY AS starts (name, n) WHERE name <> 'high';
CALL clear_all();

-- A priority does not put one owner ahead of another.
CREATE ROLE regress_alice LOGIN;
GRANT USAGE ON SCHEMA recur, regress TO regress_alice;
SELECT add('mine', 'priority => 5');
SET ROLE regress_alice;
SELECT add('hers', 'priority => 1');
RESET ROLE;
SELECT take();

:clean_up;
DROP OWNED BY regress_alice;
DROP ROLE regress_alice;
