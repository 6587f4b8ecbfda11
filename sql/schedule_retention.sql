-- A schedule's own retention, and what expect_every keeps.
\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

CREATE VIEW history AS SELECT schedule_name, count(*), min(scheduled_for)::date AS oldest FROM recur.jobs GROUP BY 1 ORDER BY 1;
CREATE PROCEDURE backdate(days interval) BEGIN ATOMIC
    UPDATE recur.jobs SET finished_at = finished_at - days;
END;

-- Fifteen runs each, of which the second and third succeed. A short retention is for those alone.
SELECT count(recur.schedule(name, '0 0 * * *', queue => 'q', overlap => 'allow', catch_up => 'backfill', max_attempts => 1,
                            starts_at => '2020-01-01', retention => retention, expect_every => expect_every))
FROM (VALUES ('default', NULL::interval, NULL::interval), ('long', '100 days', NULL), ('short', '1 day', NULL),
             ('watched', '1 day', '60 days')) s (name, retention, expect_every);
SELECT recur.tick('2020-01-15'), cardinality(start());
SELECT count(recur.complete(id, attempt)) FROM recur.jobs WHERE scheduled_for IN ('2020-01-02', '2020-01-03');
SELECT count(recur.cancel(id)) FROM recur.jobs WHERE state = 'running';
SELECT recur.tick('2020-01-15');
TABLE history;

CALL backdate('2 days');
SELECT recur.tick('2020-01-15');
TABLE history;

CALL backdate('40 days');
SELECT recur.tick('2020-01-15');
TABLE history;

-- It applies where the setting keeps everything, too.
BEGIN;
SET LOCAL recur.retention = -1;
CALL backdate('60 days');
SELECT recur.tick('2020-01-15');
TABLE history;
ROLLBACK;

-- Without it, the setting decides again.
SELECT count(recur.alter_schedule(name, reset => '{retention, expect_every}')) FROM recur.schedules;
SELECT recur.tick('2020-01-15');
TABLE history;

:clean_up;
