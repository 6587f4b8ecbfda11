\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

\pset format unaligned
\pset tuples_only on

-- Exactly one kind of work.
SELECT outcome($$enqueue()$$);
SELECT outcome($$enqueue('SELECT 1', handler => 'jsonb_typeof')$$);
SELECT outcome($$enqueue('SELECT 1', queue => 'q')$$);
SELECT outcome($$enqueue(handler => 'jsonb_typeof', queue => 'q')$$);

-- Commands that could never run, in any position.
SELECT command, outcome(format('enqueue(%L)', command)) FROM unnest(ARRAY[
    '', ' ; ', '-- only a comment', 'selct 1', 'SELECT 1; selct 2', 'SELECT (1',
    'COPY (SELECT 1) TO STDOUT', 'copy t from stdin', 'SELECT 1; COPY t TO STDOUT; SELECT 2',
    $$BEGIN; PREPARE TRANSACTION 'x'$$]) command;

-- Other arguments.
SELECT argument, outcome(format($$enqueue('SELECT 1', %s)$$, argument)) FROM unnest(ARRAY[
    $$run_at => 'infinity'$$, $$run_at => '-infinity'$$, $$max_attempts => 0$$,
    $$retry_delay => '-1 microsecond'$$, $$retry_delay => '100 years 1 second'$$,
    $$retry_delay => '178000000 years'$$, $$timeout => '0'$$, $$timeout => '1 day -25 hours'$$,
    $$timeout => '200 years'$$, $$timeout => '1000000 years -359999999 days'$$,
    $$timeout => '-10000 years 3600001 days'$$]) argument;
SELECT outcome($$cancel(NULL)$$);
SELECT outcome($$retry(NULL)$$);

-- Limits.
SELECT outcome($$enqueue(rpad('SELECT 1', 1024 * 1024 + 1))$$);
SELECT outcome($$enqueue('SELECT 1', payload => to_jsonb(repeat('x', 1024 * 1024)))$$);
SELECT outcome($$enqueue('SELECT 1', unique_key => repeat('k', 2001))$$);

-- They hold for a value that arrives compressed.
CREATE TABLE stored AS SELECT rpad('SELECT 1', 2000000) AS command;
SELECT outcome($$enqueue(command) FROM stored$$);

-- Nothing above was stored.
SELECT count(*) FROM recur.jobs;

-- What is within the limits is stored whole.
SELECT outcome($$enqueue(rpad('SELECT 1', 1024 * 1024), payload => to_jsonb(repeat('x', 1000000)),
                         unique_key => (SELECT left(string_agg(md5(n::text), ''), 2000) FROM generate_series(1, 70) n),
                         max_attempts => 2147483647, retry_delay => '100 years', timeout => '1 microsecond')$$);
SELECT length(command), length(payload #>> '{}'), length(unique_key) FROM recur.jobs;

-- Only the statements count, not words inside them.
SELECT outcome($$enqueue('SELECT ''COPY t TO STDOUT''; PREPARE transaction AS SELECT 1')$$);

:clean_up;
