-- recur.alter_schedule(), and the log of changes.
\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

CREATE ROLE regress_alice LOGIN;
CREATE ROLE regress_bob LOGIN;
CREATE ROLE regress_group NOLOGIN;
GRANT USAGE ON SCHEMA recur, regress TO PUBLIC;
CREATE FUNCTION work(jsonb) RETURNS void BEGIN ATOMIC END;
CREATE VIEW changes AS
    SELECT schedule_name, action, changed_by = session_user AS by_me, old_values, new_values
    FROM recur.schedule_changes ORDER BY changed_at;
CREATE VIEW definition AS
    SELECT name, cron, time_zone, command, handler, queue, max_attempts, timeout, priority, owner::text LIKE 'regress%' AS given_away
    FROM recur.schedules;
DELETE FROM recur.schedule_changes;

-- Only what is given changes. A call that changes nothing is not logged.
SELECT recur.schedule('s', '0 0 * * *', queue => 'q', time_zone => 'Asia/Tokyo', max_attempts => 5,
                      timeout => '1 hour', catch_up => 'backfill', starts_at => '2020-01-01') AS id \gset
SELECT recur.alter_schedule('s', priority => 1) = :id, recur.alter_schedule('s', priority => 1) = :id,
       recur.alter_schedule('s') = :id, recur.alter_schedule('s', timeout => NULL, reset => NULL) = :id;
TABLE definition;
SELECT next_fire_at FROM recur.schedules;

-- Pending jobs follow, and a running one keeps what it started with.
SELECT recur.tick('2020-01-04'), start();
SELECT recur.alter_schedule('s', priority => 2, reset => '{" Timeout ", max_attempts}') = :id;
SELECT state, priority, max_attempts, timeout FROM recur.jobs ORDER BY id;

-- A rename takes the history along, and a running job when it ends.
SELECT finish(), start();
SELECT recur.alter_schedule('s', new_name => 't') = :id;
TABLE jobs;
SELECT finish();
TABLE jobs;

-- One kind of work replaces another.
SELECT recur.alter_schedule('t', handler => 'work') = :id;
TABLE definition;
SELECT recur.alter_schedule('t', queue => 'q', cron => '0 1  * * *', time_zone => 'utc', reset => '{catch_up}') = :id;
SELECT recur.pause('t'), recur.pause('t'), recur.resume('t');
TABLE changes;

\a\t
SELECT recur.schedule('other', '0 0 * * *', 'SELECT 1') > 0;
SELECT call, outcome('alter_schedule(' || call || ')') FROM unnest(ARRAY[
    $$'s', priority => 1$$, $$NULL$$, $$'t', new_name => 'other'$$, $$'t', new_name => ' '$$,
    $$'t', reset => '{cron}'$$, $$'t', reset => '{colour}'$$, $$'t', reset => '{NULL}'$$, $$'t', reset => '{queue}'$$,
    $$'t', reset => '{timeout}', timeout => '1 hour'$$, $$'t', priority => 6$$, $$'t', cron => 'often'$$,
    $$'t', command => 'SELECT 1', queue => 'q'$$, $$'t', overlap => 'forbid', catch_up => 'backfill'$$,
    $$'t', limit_key => 'k'$$, $$'t', limit_name => 'none'$$, $$'t', owner => 'nobody at all'$$,
    $$'t', owner => 'regress_group'$$]) call;
\a\t

-- A new owner gets the history too, and takes the right to become it.
SELECT recur.alter_schedule('t', owner => 'regress_alice') = :id;
SET SESSION AUTHORIZATION regress_alice;
SELECT (SELECT count(*) FROM recur.jobs) > 0 AS sees_jobs, count(*) > 1 AS sees_changes, count(DISTINCT schedule_id)
FROM recur.schedule_changes;
SELECT split_part(outcome($$alter_schedule('t', owner => 'regress_bob')$$), ':', 1);
SELECT outcome($$alter_schedule('other', priority => 1)$$);
SELECT recur.alter_schedule('t', priority => 4) = :id;
RESET SESSION AUTHORIZATION;
SELECT count(*) AS left_behind FROM recur.jobs WHERE owner <> 'regress_alice';
SELECT changed_by = 'regress_alice' AS by_alice, new_values FROM recur.schedule_changes ORDER BY changed_at DESC LIMIT 2;

-- NULL means the default, so this is no change.
SELECT recur.schedule('other', '0 0 * * *', 'SELECT 1', time_zone => NULL, catch_up => NULL, max_backfill => NULL,
                      overlap => NULL, payload => NULL, max_attempts => NULL, retry_delay => NULL, priority => NULL,
                      when_closed => NULL) > 0;
SELECT count(*) FROM changes WHERE schedule_name = 'other';

-- The log outlives the schedule, and goes with its owner.
SELECT recur.unschedule('t');
SELECT action, old_values, new_values FROM recur.schedule_changes ORDER BY changed_at DESC LIMIT 1;
DROP OWNED BY regress_alice;
SELECT DISTINCT schedule_name FROM changes;

REVOKE USAGE ON SCHEMA recur FROM PUBLIC;
DROP ROLE regress_alice, regress_bob, regress_group;
:clean_up;
