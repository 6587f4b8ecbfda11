-- spread delays each schedule's jobs by an offset of its own.
\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

CREATE VIEW offsets AS SELECT schedule_name, run_at - scheduled_for AS delay, expires_at - run_at AS patience FROM recur.jobs;

SELECT count(recur.schedule('tenant ' || n, '0 0 * * *', queue => 'q', overlap => 'allow', catch_up => 'backfill',
                            starts_at => '2100-01-01', spread => '1 hour', expires_after => '1 minute'))
FROM generate_series(1, 300) n;
SELECT recur.tick('2100-01-01');
SELECT bool_and(delay > '0' AND delay < '1 hour') AS within, count(DISTINCT extract(minute FROM delay)) > 50 AS spread_out,
       bool_and(patience = '1 minute') AS expiry_follows
FROM offsets;

-- The name alone decides, so it is the same for each occurrence, and after the schedule is made anew.
CREATE TABLE first_offsets AS TABLE offsets;
SELECT recur.unschedule('tenant 1');
SELECT recur.schedule('tenant 1', '0 0 * * *', queue => 'q', starts_at => '2100-01-02', spread => '1 hour') > 0;
SELECT recur.tick('2100-01-02');
SELECT count(*) FROM offsets JOIN first_offsets USING (schedule_name, delay);

-- A pending job follows a change, and one that is asked for by hand does not wait.
SELECT recur.alter_schedule('tenant 1', reset => '{spread}') > 0, recur.trigger_now('tenant 2') > 0;
SELECT schedule_name, run_at - scheduled_for AS delay FROM recur.jobs
WHERE state = 'pending' AND (manual OR schedule_name = 'tenant 1') ORDER BY 1;

SELECT outcome($$schedule('s', '0 0 * * *', queue => 'q', spread => '-1 second')$$);
:clean_up;
