-- set_limit and drop_limit, and the arguments that name a priority or a limit.
\getenv source PG_ABS_SRCDIR
\i :source/sql/limits.psql
CREATE VIEW limits AS SELECT name, max_running, rate, per FROM recur.limits ORDER BY 1;

-- A second call redefines the limit. What it leaves out, or gives as NULL, takes its default.
SELECT recur.set_limit('l', 2, 10, '1 minute');
TABLE limits;
SELECT recur.set_limit('l', rate => 5);
TABLE limits;
SELECT recur.set_limit('l', NULL, NULL, NULL);
TABLE limits;

SELECT call, outcome(call) FROM unnest(ARRAY[
    $$set_limit(NULL, 1)$$, $$set_limit('', 1)$$, $$set_limit(repeat('x', 1000), 1)$$,
    $$set_limit('l', -1)$$, $$set_limit('l', rate => 0)$$,
    $$set_limit('l', rate => 1, per => '0')$$, $$set_limit('l', rate => 1, per => '-1 day')$$,
    $$set_limit('l', rate => 1, per => '101 years')$$, $$drop_limit(NULL)$$,
    $$enqueue('SELECT 1', priority => 0)$$, $$enqueue('SELECT 1', priority => 6)$$,
    $$enqueue('SELECT 1', limit_name => 'L')$$, $$enqueue('SELECT 1', limit_key => 'k')$$,
    $$enqueue('SELECT 1', limit_name => 'l', limit_key => repeat('x', 1001))$$,
    $$enqueue('SELECT 1', expires_after => '0')$$,
    $$enqueue('SELECT 1', unique_key => 'k', on_duplicate => 'merge')$$,
    $$enqueue('SELECT 1', on_duplicate => 'follow')$$,
    $$schedule('s', '0 0 * * *', 'SELECT 1', priority => 6)$$,
    $$schedule('s', '0 0 * * *', 'SELECT 1', limit_name => 'other')$$,
    $$schedule('s', '0 0 * * *', 'SELECT 1', limit_key => 'k')$$]) call;
BEGIN READ ONLY;
SELECT outcome($$set_limit('l', 1)$$), outcome($$drop_limit('l')$$);
COMMIT;
TABLE limits;

SELECT add('a', 'priority => NULL, limit_name => NULL, limit_key => NULL, expires_after => NULL, on_duplicate => NULL');
SELECT priority, limit_name, limit_key, expires_at, blocked_by FROM recur.jobs;
CALL clear_all();

-- The extremes work, also names and keys of the greatest length that do not compress.
SELECT recur.set_limit('l', 2147483647, 2147483647, '100 years'), add('a b', $$limit_name => 'l'$$);
SELECT take();
SELECT left(string_agg(md5(n::text), ''), 1000) AS key, left(string_agg(md5((-n)::text), ''), 255) AS name
FROM generate_series(1, 40) n \gset
SELECT recur.set_limit(:'name', 1, 5), add('c d', format('limit_name => %L, limit_key => %L', :'name', :'key'), :'name');
SELECT take(queue => :'name');
CALL clear_all();

-- A limit stays while a schedule or an unfinished job uses it, and its record of starts goes with it.
SELECT recur.drop_limit('l');
SELECT recur.set_limit('l', 1, 5), add('a b', $$limit_name => 'l'$$);
SELECT outcome($$drop_limit('l')$$);
SELECT recur.cancel(id_of('b')), take();
SELECT outcome($$drop_limit('l')$$);
SELECT finish('a'), recur.schedule('s', '0 0 1 1 *', 'SELECT 1', limit_name => 'l') > 0;
SELECT outcome($$drop_limit('l')$$);
SELECT recur.unschedule('s'), count(*) FROM recur.limit_starts;
SELECT recur.drop_limit('l');
SELECT count(*) FROM recur.limit_starts;

-- A job that is retried after its limit has gone runs without one.
SELECT recur.retry(id_of('b')), take();

:clean_up;
