\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

\pset format unaligned
\pset tuples_only on

-- Names.
SELECT outcome($$schedule(NULL, '* * * * *', 'SELECT 1')$$);
SELECT outcome($$schedule('', '* * * * *', 'SELECT 1')$$);
SELECT outcome($$schedule('  ', '* * * * *', 'SELECT 1')$$);
SELECT outcome($$schedule(repeat('n', 256), '* * * * *', 'SELECT 1')$$);
SELECT outcome($$schedule(repeat('é', 128), '* * * * *', 'SELECT 1')$$);

-- Cron and zone.
SELECT outcome($$schedule('s', NULL, 'SELECT 1')$$);
SELECT left(outcome($$schedule('s', '0 9 * * MON-FRI', 'SELECT 1')$$), 5);
SELECT left(outcome($$schedule('s', '0 0 1 * * Asia/Tokyo', 'SELECT 1')$$), 5);
SELECT left(outcome($$schedule('s', '* * * * *', 'SELECT 1', 'America/New_Yrok')$$), 5);
SELECT left(outcome($$schedule('s', '* * * * *', 'SELECT 1', 'UTC+3')$$), 5);

-- The work.
SELECT outcome($$schedule('s', '* * * * *')$$);
SELECT outcome($$schedule('s', '* * * * *', 'SELECT 1', queue => 'q')$$);
SELECT outcome($$schedule('s', '* * * * *', 'SELECT 1', handler => 'jsonb_typeof')$$);
SELECT outcome($$schedule('s', '* * * * *', 'selct 1')$$);
SELECT outcome($$schedule('s', '* * * * *', 'COPY (SELECT 1) TO STDOUT')$$);
SELECT outcome($$schedule('s', '* * * * *', handler => 'missing')$$);
SELECT outcome($$schedule('s', '* * * * *', rpad('SELECT 1', 1024 * 1024 + 1))$$);
SELECT outcome($$schedule('s', '* * * * *', 'SELECT 1', payload => to_jsonb(repeat('x', 1024 * 1024)))$$);

-- Policies and numbers.
SELECT argument, outcome(format($$schedule('s', '* * * * *', 'SELECT 1', %s)$$, argument)) FROM unnest(ARRAY[
    $$catch_up => 'all'$$, $$overlap => 'skip'$$,
    $$catch_up => 'Backfill', overlap => 'Forbid'$$,
    $$max_backfill => 0$$, $$max_backfill => 10001$$,
    $$max_attempts => 0$$, $$retry_delay => '-1 second'$$, $$timeout => '0'$$,
    $$expires_after => '0'$$, $$expires_after => '200 years'$$,
    $$starts_at => 'infinity'$$, $$starts_at => '-infinity'$$]) argument;

-- An unknown or null name.
SELECT call, outcome(call) FROM unnest(ARRAY[
    $$pause('s')$$, $$resume('s')$$, $$trigger_now('s')$$,
    $$pause(NULL)$$, $$resume(NULL)$$, $$trigger_now(NULL)$$, $$unschedule(NULL)$$]) call;

SELECT outcome($$tick('infinity')$$);

-- Nothing above was stored.
SELECT count(*) FROM recur.schedules;

-- The limits themselves are accepted.
SELECT outcome($$schedule(repeat('n', 255), '* * * * *', 'SELECT 1', max_backfill => 10000)$$);
SELECT outcome($$schedule('s', '* * * * *', rpad('SELECT 1', 1024 * 1024), max_backfill => 1, max_attempts => 1)$$);

-- Nothing writes in a read-only transaction.
BEGIN READ ONLY;
SELECT outcome(call) FROM unnest(ARRAY[
    $$schedule('s', '* * * * *', 'SELECT 1')$$, $$pause('s')$$, $$resume('s')$$, $$trigger_now('s')$$,
    $$unschedule('s')$$, $$tick()$$, $$enqueue('SELECT 1')$$, $$cancel(1)$$, $$retry(1)$$]) call;
COMMIT;

-- Only a superuser may tick.
BEGIN;
CREATE ROLE regress_ticker LOGIN;
GRANT USAGE ON SCHEMA recur, regress TO regress_ticker;
SET ROLE regress_ticker;
SELECT outcome($$tick()$$);
ROLLBACK;

-- Hints say what works, and a syntax error points into the command.
SELECT recur.schedule('s', '* * * * *', 'SELECT 1', catch_up => 'all');
SELECT recur.schedule('s', '* * * * *', 'SELECT 1', catch_up => 'backfill', overlap => 'forbid');
SELECT recur.schedule('s', '* * * * *', 'SELECT 1; selct 2');
SELECT recur.schedule('0 2 * * *', 'VACUUM');
SELECT recur.pause('S');

:clean_up;
