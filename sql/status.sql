SET recur.enabled = on;
SET client_min_messages = error;
SET client_encoding = 'UTF8';
BEGIN;
DELETE FROM recur.jobs;
DELETE FROM recur.schedules;
CREATE ROLE regress_status_owner LOGIN;
CREATE ROLE regress_status_monitor IN ROLE pg_monitor;
GRANT USAGE ON SCHEMA recur TO regress_status_owner, regress_status_monitor;

CREATE PROCEDURE pg_temp.define(name text, cron text = '0 2 * * *', zone text = 'UTC', attempts int = 1)
LANGUAGE sql AS $$
    SELECT recur.schedule(name, cron, queue => name, time_zone => zone, max_attempts => attempts,
                          starts_at => '2099-01-01 00:00+00')
$$;
-- One job for each letter: s succeeds, f fails, c is cancelled.
CREATE PROCEDURE pg_temp.run(name text, letters text) LANGUAGE plpgsql AS $$
DECLARE
    letter text;
    job bigint;
BEGIN
    FOREACH letter IN ARRAY string_to_array(letters, NULL) LOOP
        job := recur.trigger_now(name);
        IF letter = 'c' THEN
            PERFORM recur.cancel(job);
        ELSE
            PERFORM CASE letter WHEN 's' THEN recur.complete(id, attempt) ELSE recur.fail(id, attempt, 'no') END
            FROM recur.claim(name);
        END IF;
    END LOOP;
END
$$;

-- The next run is on the schedule's own clock, whatever the session's zone and date style.
CALL pg_temp.define('new', '0 2 * * *', 'America/New_York');
CALL pg_temp.define('seconds', '30 0 9 1 7 *', 'Europe/Paris');
CALL pg_temp.define('never', '0 0 30 2 *');
CALL pg_temp.define('paused');
SELECT recur.pause('paused');
SELECT name, next_run, last_outcome, last_duration, recent, verdict FROM recur.status;
SELECT bool_and(description = recur.cron_describe(cron)) FROM recur.status JOIN recur.schedules USING (name);

-- A long description is cut.
CALL pg_temp.define('wordy', '1,2,4,8,16,32 1,2,4,8,16,32 1,2,4,8,16 1,2,4,8,16 1,2,4,8 *');
SELECT length(description), right(description, 3) FROM recur.status WHERE name = 'wordy';
DELETE FROM recur.schedules;

-- Outcomes. The strip has the newest ten, and a cancelled job does not clear a failure.
CALL pg_temp.define('mended');
CALL pg_temp.run('mended', 'ssfs');
CALL pg_temp.define('failed');
CALL pg_temp.run('failed', 'ssf');
CALL pg_temp.define('failed, cancelled');
CALL pg_temp.run('failed, cancelled', 'fc');
CALL pg_temp.define('many');
CALL pg_temp.run('many', 'fffsssssssss');
CALL pg_temp.define('retrying', attempts => 3);
CALL pg_temp.run('retrying', 'sf');
CALL pg_temp.define('expired');
CALL pg_temp.run('expired', 'sc');
UPDATE recur.jobs SET state = 'expired' WHERE schedule_name = 'expired' AND state = 'cancelled';
UPDATE recur.jobs SET started_at = finished_at - interval '1.23456 seconds'
WHERE started_at IS NOT NULL AND finished_at IS NOT NULL;
SET LOCAL intervalstyle = postgres;
SELECT name, last_outcome, last_duration, recent, verdict FROM recur.status;

-- A client that could not show the marks gets plain ones.
SET LOCAL client_encoding = 'LATIN1';
SELECT recent FROM recur.status WHERE name = 'mended';
SET LOCAL client_encoding = 'UTF8';
DELETE FROM recur.schedules;

-- Late: an occurrence or a job that has been due for over a minute.
CALL pg_temp.define('just due');
CALL pg_temp.define('not fired');
CALL pg_temp.define('not started');
CALL pg_temp.define('running');
SELECT count(recur.trigger_now(name)) FROM unnest('{not started, running}'::text[]) name;
SELECT count(*) FROM recur.claim('running');
UPDATE recur.jobs SET run_at = now() - interval '2 minutes' WHERE schedule_name IN ('not started', 'running');
UPDATE recur.schedules SET next_fire_at = now() - interval '2 minutes' WHERE name = 'not fired';
UPDATE recur.schedules SET next_fire_at = clock_timestamp() WHERE name = 'just due';
SELECT name, verdict FROM recur.status;
DELETE FROM recur.schedules;
DELETE FROM recur.jobs;

-- Each fault in turn, as status and health() see it.
CREATE TEMP VIEW seen AS
SELECT name, verdict, reason, date_trunc('hour', limit_wait) AS limit_wait,
       (SELECT string_agg(name, ' ') FROM recur.health()
        WHERE NOT ok AND name NOT IN ('preloaded', 'enabled', 'worker_shortage', 'restore_hold')) AS failing_checks
FROM recur.status;
SAVEPOINT empty;

-- A schedule that has run out.
SELECT recur.schedule('ended', '0 2 * * *', queue => 'q', ends_at => '2020-01-01', expect_every => '1 hour') > 0 AS ended,
       recur.schedule('counted', 'DTSTART:20200101T000000 RRULE:FREQ=DAILY;COUNT=3', queue => 'q') > 0 AS counted;
UPDATE recur.schedules SET watched_since = now() - interval '2 hours';
TABLE seen;
ROLLBACK TO empty;

-- A schedule that cannot succeed shows before it is due. Its name means what it would to an executor.
CREATE SCHEMA "Status Handlers";
GRANT USAGE ON SCHEMA "Status Handlers" TO regress_status_owner;
CREATE FUNCTION "Status Handlers"."do (it)"(jsonb) RETURNS integer RETURN 1;
CREATE FUNCTION "Status Handlers"."do (it)"(jsonb[]) RETURNS integer RETURN 1;
CREATE FUNCTION "Status Handlers"."do (it)"(integer) RETURNS integer RETURN 1;
SET ROLE regress_status_owner;
SELECT count(recur.schedule(type, '0 2 * * *', handler => format('"Status Handlers"."do (it)"(%s)', type)))
FROM unnest('{jsonb, jsonb[]}'::text[]) type;
SET ROLE regress_status_monitor;
SELECT name, verdict FROM recur.status;
RESET ROLE;
SAVEPOINT defined;
DROP FUNCTION "Status Handlers"."do (it)"(jsonb[]);
TABLE seen;
ROLLBACK TO defined;
DROP FUNCTION "Status Handlers"."do (it)"(jsonb);
TABLE seen;
ROLLBACK TO defined;
REVOKE EXECUTE ON FUNCTION "Status Handlers"."do (it)"(jsonb) FROM PUBLIC;
TABLE seen;
ROLLBACK TO defined;
ALTER ROLE regress_status_owner NOLOGIN;
TABLE seen;
ROLLBACK TO empty;

-- expect_every counts from when it was set, and then from each success.
SELECT recur.schedule('watched', '0 2 * * *', queue => 'watched', expect_every => '1 hour') > 0 AS defined;
TABLE seen;
UPDATE recur.schedules SET watched_since = now() - interval '2 hours';
TABLE seen;
CALL pg_temp.run('watched', 's');
TABLE seen;
UPDATE recur.jobs SET finished_at = now() - interval '61 minutes' WHERE schedule_name = 'watched';
TABLE seen;
SELECT recur.pause('watched');
TABLE seen;
-- The last start that a timestamp can hold leaves no room to add expect_every.
SELECT recur.schedule('distant', '0 2 * * *', queue => 'q', starts_at => '294276-12-31', expect_every => '2 days') > 0 AS defined;
SELECT is_stale FROM recur.conditions WHERE name = 'distant';
SELECT ok FROM recur.health() WHERE name = 'stale_schedules';
ROLLBACK TO empty;

-- Under forbid, a run counts as hung once it costs occurrences and takes far longer than others have.
SELECT recur.schedule('hung', '* * * * * *', queue => 'hung', overlap => 'forbid') > 0 AS defined;
CALL pg_temp.run('hung', 's');
SELECT recur.trigger_now('hung') > 0 AS triggered;
SELECT count(*) FROM recur.claim('hung');
SELECT recur.tick(next_fire_at + interval '2 seconds') FROM recur.schedules;
UPDATE recur.jobs SET started_at = now() - interval '1 minute' WHERE state = 'running';
TABLE seen;
SELECT recur.tick(next_fire_at + interval '43 seconds') FROM recur.schedules;
TABLE seen;
SELECT regexp_replace(detail, '\d\d:.*', '') FROM recur.health() WHERE name = 'hung_runs';
UPDATE recur.jobs SET started_at = finished_at - interval '10 minutes' WHERE state = 'succeeded';
TABLE seen;
ROLLBACK TO empty;

-- Waiting for a full limit is not lateness, nor for the schedule behind the job. With a free place it is.
SELECT recur.set_limit('closed', max_running => 0);
SELECT recur.schedule('limited', '0 * * * *', queue => 'limited', limit_name => 'closed') > 0 AS defined;
UPDATE recur.schedules SET next_fire_at = date_trunc('hour', now()) - interval '3 hours';
SELECT recur.tick(next_fire_at) FROM recur.schedules;
SELECT recur.tick();
SELECT waiting, blocked_by FROM recur.schedules, recur.jobs WHERE schedule_name = 'limited';
TABLE seen;
SELECT floor(value / 3600) AS hours FROM recur.health() WHERE name = 'limit_wait';
SELECT recur.set_limit('closed', max_running => 1);
TABLE seen;
SELECT count(*) FROM recur.claim('limited');
TABLE seen;
UPDATE recur.jobs SET started_at = now() - interval '5 minutes' WHERE state = 'running';
TABLE seen;
ROLLBACK TO empty;

-- Nor is a spread, though it makes the next occurrence wait.
SELECT recur.schedule('spread', '* * * * *', queue => 'spread', spread => '300 days') > 0 AS defined;
UPDATE recur.schedules SET next_fire_at = date_trunc('minute', now()) - interval '10 minutes';
SELECT recur.tick(next_fire_at) FROM recur.schedules;
SELECT recur.tick();
SELECT waiting FROM recur.schedules;
TABLE seen;
ROLLBACK TO empty;

-- stats. The successes take 1 to 5 seconds, and a cancelled run does not end a row of failures.
CALL pg_temp.define('new');
CALL pg_temp.define('counted');
CALL pg_temp.run('counted', 'sfssssfcf');
UPDATE recur.jobs SET started_at = finished_at - place * interval '1 second'
FROM (SELECT id, row_number() OVER (ORDER BY id) AS place FROM recur.jobs
      WHERE schedule_name = 'counted' AND state = 'succeeded') placed
WHERE jobs.id = placed.id;
SELECT recur.trigger_now('counted') > 0 AS triggered;
SELECT count(*) FROM recur.claim('counted');
SELECT name, next_fire_at = '2099-01-01 02:00+00' AS next, failures_in_a_row, median_duration, p95_duration, last_error,
       last_success_at = (SELECT max(finished_at) FROM recur.jobs WHERE state = 'succeeded') AS success,
       last_failure_at = (SELECT max(finished_at) FROM recur.jobs WHERE state = 'failed') AS failure,
       running_since = (SELECT started_at FROM recur.jobs WHERE state = 'running') AS running
FROM recur.stats ORDER BY name;
SET ROLE regress_status_owner;
SELECT count(*) FROM recur.stats;
ROLLBACK TO empty;

-- A row that cannot be planned does not fail the view.
CALL pg_temp.define('lost zone');
CALL pg_temp.define('bad cron');
UPDATE recur.schedules SET time_zone = 'Atlantis/Capital' WHERE name = 'lost zone';
UPDATE recur.schedules SET cron = 'whenever' WHERE name = 'bad cron';
SELECT name, description = 'whenever' AS as_stored, next_run, verdict FROM recur.status;

-- A role sees its own schedules, and pg_monitor all.
SET ROLE regress_status_owner;
CALL pg_temp.define('own');
CALL pg_temp.run('own', 'sf');
SELECT name, recent FROM recur.status;
SET ROLE regress_status_monitor;
SELECT name, recent FROM recur.status;
ROLLBACK;
