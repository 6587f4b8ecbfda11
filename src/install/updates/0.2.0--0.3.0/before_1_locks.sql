
-- The library in memory is the one that the server started with, and that of 0.1.0 cannot work with
-- the new tables. It also lacks this function.
DO $$
BEGIN
    CREATE FUNCTION recur.lock_for_update() RETURNS void AS 'MODULE_PATHNAME', 'recur_lock_for_update' LANGUAGE c;
EXCEPTION WHEN undefined_function THEN
    RAISE EXCEPTION 'the server is still running the library of pg_recur 0.1.0'
        USING ERRCODE = 'object_not_in_prerequisite_state',
              HINT = 'Restart the server, then run ALTER EXTENSION pg_recur UPDATE again.';
END
$$;

-- Workers lock the extension before any table, but a job's own SQL may hold a table and ask for the
-- extension later. So take all the locks or none, and let go before a deadlock check could cancel a job.
DO $$
DECLARE
    patience constant text := current_setting('lock_timeout');
    started_at constant timestamptz := clock_timestamp();
    wait_ms constant integer := (SELECT least(setting::integer / 10 + 1, 200) FROM pg_settings WHERE name = 'deadlock_timeout');
BEGIN
    LOOP
        BEGIN
            PERFORM set_config('lock_timeout', wait_ms::text, true);
            PERFORM recur.lock_for_update();
            LOCK recur.schedules, recur.jobs, recur.job_errors, recur.skips, recur.requests, recur.status;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF patience <> '0' AND clock_timestamp() - started_at > patience::interval THEN
                RAISE;
            END IF;
            PERFORM pg_sleep(wait_ms / 1000.0);
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', patience, true);
END
$$;
DROP FUNCTION recur.lock_for_update();
