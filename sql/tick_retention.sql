\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

-- Without preloading, the setting exists once the library is loaded.
LOAD 'pg_recur';
SHOW recur.retention;

-- A schedule with twelve jobs that failed and were marked done, twelve skips, and one-off jobs in three states.
SELECT FROM recur.schedule('s', '0 0 * * *', queue => 'q', max_attempts => 1, starts_at => '2020-01-01');
CREATE PROCEDURE run_two_days(first_day date, times int) LANGUAGE plpgsql AS $$
BEGIN
    FOR n IN 0 .. times - 1 LOOP
        PERFORM recur.tick(first_day + 2 * n + 1);
        PERFORM start();
        PERFORM break();
        PERFORM recur.mark_done(id) FROM recur.jobs WHERE state = 'failed';
    END LOOP;
END $$;
CALL run_two_days('2020-01-01', 12);
SELECT recur.cancel(recur.enqueue('SELECT 1', '2019-01-01'));
SELECT FROM recur.enqueue('SELECT 1', '2019-01-02');
SELECT FROM recur.enqueue(queue => 'other', run_at => '2019-01-03');
SELECT state FROM recur.claim('other', lease => '100 years');

CREATE VIEW history AS SELECT
    (SELECT count(*) FROM jobs WHERE schedule_name = 's') AS jobs,
    (SELECT min(scheduled_for)::date FROM jobs WHERE schedule_name = 's') AS oldest_job,
    (SELECT count(*) FROM recur.job_errors) AS errors,
    (SELECT count(*) FROM skips) AS skips,
    (SELECT min(first_at)::date FROM skips) AS oldest_skip,
    ARRAY(SELECT state FROM jobs WHERE schedule_name IS NULL) AS one_offs;
\set prune 'SELECT FROM recur.tick(''2019-01-01'') \\; TABLE history'

-- Age counts from when a job finished, not from its occurrence.
UPDATE recur.jobs SET finished_at = now() - interval '29 days' WHERE finished_at IS NOT NULL;
:prune;

-- -1 keeps all.
UPDATE recur.jobs SET finished_at = now() - interval '31 days' WHERE finished_at IS NOT NULL;
SET recur.retention = -1;
:prune;

-- Old jobs go with their errors, except the schedule's newest ten. Unfinished jobs stay.
RESET recur.retention;
:prune;
SET recur.retention = 0;
:prune;

-- As new ones come, those that were kept go.
CALL run_two_days('2020-01-25', 3);
:prune;

-- What was pruned is not enqueued again.
UPDATE recur.schedules SET next_fire_at = '2020-01-01';
SELECT recur.tick('2020-01-30');

-- A schedule that is gone keeps nothing.
SELECT recur.unschedule('s');
:prune;
CALL clear();

-- One tick prunes more than a batch.
SELECT count(*) FILTER (WHERE recur.cancel(recur.enqueue('SELECT 1'))) FROM generate_series(1, 1000);
:prune;

-- Trying out a far-off tick destroys no history.
RESET recur.retention;
SELECT recur.cancel(recur.enqueue('SELECT 1'));
SELECT recur.tick('2200-01-01');
TABLE history;

\set VERBOSITY sqlstate
SET recur.retention = -2;

:clean_up;
