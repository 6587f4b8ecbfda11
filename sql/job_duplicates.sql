-- What enqueue does with a unique_key that is taken, under each on_duplicate.
\getenv source PG_ABS_SRCDIR
\i :source/sql/limits.psql
\set keep '$$unique_key => ''k''$$'
\set follow '$$unique_key => ''k'', on_duplicate => ''Follow''$$'
\set replace '$$unique_key => ''k'', on_duplicate => ''REPLACE''$$'

-- follow uses a pending job. Behind a running one it adds one job, which later calls share.
SELECT add('a b', :follow), line();
SELECT take(), add('c', :keep), line();
SELECT add('d e', :follow), add('f', :keep), take(), line();

-- The follower waits through the holder's snooze and retry, and starts however that ends.
SELECT recur.snooze('0', id_of('a'), 1), line(), take();
SELECT recur.fail(id_of('a'), 2, 'broken'), take(), line();
SELECT recur.cancel(id_of('a')), take();
SELECT add('g', :follow), recur.fail(id_of('d'), 1, 'broken', retry => false), take();
SELECT add('h', :follow), finish('g'), line();
SELECT left(outcome(format('retry(%s)', id_of('d'))), 5);

-- A follower that is cancelled stands for nobody.
SELECT take(), add('i', :follow), recur.cancel(id_of('i')), add('j', :follow), line();
CALL clear_all();

-- replace gives the pending job this call's work, settings and time, and keeps its id.
SELECT add('a', :replace || $$, run_at => now() + interval '1 day', priority => 1, timeout => '1 hour'$$), id_of('a') AS a \gset
SELECT recur.enqueue('SELECT 1', '2100-01-01', unique_key => 'k', on_duplicate => 'replace', expires_after => '1 day') = :a;
SELECT command, queue, payload, priority, timeout, run_at, expires_at FROM recur.jobs;
SELECT add('b', :replace || ', max_attempts => 2'), id_of('b') = :a, take();

-- A running job is left alone, and one in back-off gets all the attempts of the new call.
SELECT add('c d', :replace), line();
SELECT recur.cancel(id_of('d')), recur.fail(:a, 1, 'broken'), add('e', :replace || ', max_attempts => 2');
SELECT id = :a, payload, attempt, max_attempts FROM recur.claim('q');
CALL clear_all();

-- A job that would expire cannot stand for one that must run. Between two deadlines the later holds.
SELECT add('a', :follow || $$, expires_after => '1 hour'$$), add('b', :follow || $$, expires_after => '3 hours'$$),
       add('c', :follow || $$, expires_after => '1 minute'$$);
SELECT recur.tick(now() + interval '2 hours'), line();
SELECT add('d', :follow), line();
SELECT recur.tick(now() + interval '4 hours'), line();
CALL clear_all();

-- The key comes before the limit, and replace can move a job from one limit to another.
SELECT recur.set_limit('l', 1), recur.set_limit('m', 0), add('a', :follow), add('x', $$limit_name => 'l'$$), take();
SELECT add('b', :follow || $$, limit_name => 'l'$$), line();
SELECT finish('a'), add('y', $$limit_name => 'l'$$), line();
SELECT finish('x'), line();
SELECT add('c', :replace || $$, limit_name => 'm'$$), line();
SELECT add('d', :replace), line();
CALL clear_all();

-- Each owner has its own keys, so nobody replaces another's work.
CREATE ROLE regress_eve LOGIN;
GRANT USAGE ON SCHEMA recur, regress TO regress_eve;
SELECT add('mine', :keep);
SET ROLE regress_eve;
SELECT add('hers', :replace);
RESET ROLE;
SELECT line();

:clean_up;
DROP OWNED BY regress_eve;
DROP ROLE regress_eve;
