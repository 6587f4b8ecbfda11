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
