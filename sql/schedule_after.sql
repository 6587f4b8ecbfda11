-- One schedule after another. A job goes by its schedule and day, as in 'daily 01-02'.
\getenv source PG_ABS_SRCDIR
\i :source/sql/limits.psql

CREATE FUNCTION define(name text, cron text, after text[] = NULL) RETURNS boolean
    RETURN recur.schedule(name, cron, queue => 'q', catch_up => 'backfill', max_attempts => 1, starts_at => '2427-01-01',
                          after => after) > 0;
CREATE VIEW waits AS SELECT name_of(j), awaits FROM recur.jobs j WHERE awaits IS NOT NULL ORDER BY id;
-- recur.claim() goes by the real clock.
CREATE FUNCTION tick(now timestamptz) RETURNS text BEGIN ATOMIC
    SELECT recur.tick(now);
    UPDATE recur.jobs SET run_at = '2020-01-01' WHERE state = 'pending';
    SELECT line();
END;

-- After an outage, a job starts only when the other schedule has caught up with it.
SELECT define('load', '0 0 * * *'), define('sum', '0 0 2,4 * *', '{load}'), define('mail', '0 0 4 * *', '{sum, load, sum}');
SELECT after FROM recur.schedules WHERE name = 'mail';
SELECT tick('2427-01-04');
TABLE waits;
SELECT take(), finish('load 01-01'), line();
SELECT take(), finish('load 01-02'), line();
SELECT take(), finish('load 01-03'), finish('sum 01-02'), line();

-- An open failure holds it back until it is dealt with. Then it waits for the next name.
SELECT take(), recur.fail(id_of('load 01-04'), 1, 'broken'), line();
SELECT recur.mark_done(id_of('load 01-04')), line();
TABLE waits;

-- A rename is followed.
SELECT recur.alter_schedule('sum', new_name => 'total') > 0;
SELECT after FROM recur.schedules WHERE name = 'mail';
TABLE waits;

-- A missing schedule holds it back, and one that is made again lets it go.
SELECT recur.unschedule('total'), line();
SELECT define('total', '0 0 2,4 * *'), line();
SELECT take(), finish('mail 01-04');

-- What is due and has not fired counts, as under a pause. trigger_now does not wait.
SELECT recur.pause('load'), tick('2427-02-04');
SELECT recur.trigger_now('mail') AS manual \gset
SELECT blocked_by FROM recur.jobs WHERE id = :manual;
SELECT recur.cancel(:manual), line();

-- A change of the list reaches a job that is there already.
SELECT recur.alter_schedule('mail', after => '{}') > 0, line();
SELECT after FROM recur.schedules WHERE name = 'mail';
SELECT recur.alter_schedule('mail', after => '{load}') > 0, line();

-- Refusals.
SELECT call, outcome(call) FROM unnest(ARRAY[
    $$alter_schedule('load', after => '{load}')$$,
    $$alter_schedule('load', after => '{total, mail}')$$,
    $$schedule('new', '0 0 * * *', 'SELECT 1', after => '{new}')$$,
    $$schedule('new', '0 0 * * *', 'SELECT 1', after => '{Load}')$$,
    $$schedule('new', '0 0 * * *', 'SELECT 1', after => '{NULL}')$$,
    $$schedule('new', '0 0 * * *', 'SELECT 1', after => array_fill('load'::text, '{101}'))$$]) call;

-- A name that has come free can close a cycle too, by a new schedule or by a rename.
SELECT recur.unschedule('load'), recur.alter_schedule('total', after => '{mail}') > 0;
SELECT outcome($$schedule('load', '0 0 * * *', 'SELECT 1', after => '{total}')$$);
SELECT outcome($$alter_schedule('total', new_name => 'load')$$);

-- An occurrence that is skipped lets it go, though no job ends.
CALL clear_all();
SELECT recur.schedule('latest', '0 0 * * *', queue => 'q', catch_up => 'coalesce', starts_at => '2020-01-01') > 0;
SELECT recur.schedule('day', '0 0 * * *', queue => 'q', after => '{latest}') > 0;
SELECT count(*), line() FROM recur.rerun_days('day', '2020-01-02');
SELECT tick('2020-01-05');

-- Naming a schedule takes its owner's privileges, and whoever takes a free name steers nothing.
CREATE ROLE regress_alice LOGIN;
CREATE ROLE regress_eve LOGIN;
GRANT USAGE ON SCHEMA recur, regress TO regress_alice, regress_eve;
CALL clear_all();
SET ROLE regress_alice;
SELECT define('first', '0 0 1 6 *'), define('second', '0 0 1 1 *', '{first}'), recur.unschedule('first');
SET ROLE regress_eve;
SELECT outcome($$schedule('spy', '0 0 * * *', 'SELECT 1', after => '{second}')$$);
SELECT define('first', '0 0 1 6 *');
RESET ROLE;
SELECT tick('2427-01-01');

:clean_up;
DROP OWNED BY regress_alice, regress_eve;
DROP ROLE regress_alice, regress_eve;
