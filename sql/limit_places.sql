-- Which of a limit's jobs may start, alone and beside the other reasons to wait.
\getenv source PG_ABS_SRCDIR
\i :source/sql/limits.psql
\set l '$$limit_name => ''l''$$'

-- Each way in which an attempt ends frees its place. Waiting costs no attempt.
SELECT recur.set_limit('l', 2), add('a b c d e f g', :l);
SELECT line();
SELECT take(), take(), line();
SELECT finish('a'), take();
SELECT recur.fail(id_of('b'), 1, 'broken'), take();
SELECT recur.cancel(id_of('c')), take();
SELECT recur.snooze('1 hour', id_of('d'), 1), take();
SELECT recur.extend_lease(id_of('e'), 1, '1 microsecond');
SELECT take(), line();
SELECT max(attempt) FROM recur.jobs;
CALL clear_all();

-- By priority, then oldest first. Each key counts on its own, and so do the jobs with none.
SELECT recur.set_limit('l', 1), add('a1 a2', :l || $$, limit_key => 'a'$$), add('b1 b2', :l || $$, limit_key => 'b'$$),
       add('n1 n2', :l), add('free');
SELECT take();
SELECT add('a-low', :l || $$, limit_key => 'a', priority => 5$$), add('a-high', :l || $$, limit_key => 'a', priority => 1$$),
       add('a-old', :l || $$, limit_key => 'a', run_at => now() - interval '10 seconds'$$);
SELECT finish('a1'), take(), finish('a-high'), take(), finish('a-old'), take(), finish('a2'), take();
SELECT line();
CALL clear_all();

-- An urgent job overtakes one that is ready.
SELECT recur.set_limit('l', 1), add('a', :l), add('urgent', :l || ', priority => 1');
SELECT take(), line();
CALL clear_all();

-- A job that is not due takes no place. One that is cancelled or expires hands its turn on.
SELECT recur.set_limit('l', 1), add('later', :l || $$, run_at => now() + interval '1 day'$$),
       add('a', :l), add('b c', :l || $$, expires_after => '1 hour'$$), add('d', :l);
SELECT recur.cancel(id_of('a')), line();
SELECT recur.tick(now() + interval '2 hours'), line();
SELECT name_of(j), state, attempt FROM recur.jobs j WHERE state = 'expired' ORDER BY id;

-- A job that is retried needs a place again.
SELECT take(), recur.retry(id_of('b')), take(), line();
SELECT finish('d'), take();
CALL clear_all();

-- A change stands or falls with its transaction, and interrupts nothing.
SELECT recur.set_limit('l', 0), add('a b c d e f', :l), take(), line();
BEGIN;
SELECT recur.set_limit('l', 3), line();
ROLLBACK;
SELECT take();
SELECT recur.set_limit('l', 3), take(2);
SELECT recur.set_limit('l', 1), take(), line();
SELECT finish('a'), take(), finish('b'), take();
SELECT recur.set_limit('l'), take();
CALL clear_all();

-- A rate counts the starts of attempts, however they end, and for each key.
SELECT recur.set_limit('l', rate => 3, per => '1 day'), add('a b c', :l || $$, retry_delay => '0'$$),
       add('k', :l || $$, limit_key => 'k'$$);
SELECT take(1), recur.fail(id_of('a'), 1, 'broken');
SELECT take(), finish(), take(), line();
SELECT recur.set_limit('l', rate => 4, per => '1 day'), take(), add('d e', :l), take();
SELECT recur.set_limit('l', rate => 4, per => '1 microsecond'), take();
CALL clear_all();

-- Both at once.
SELECT recur.set_limit('l', 2, 3, '1 day'), add('a b c d', :l), take(), finish(), take(), finish(), take(), line();
CALL clear_all();

-- The places are shared between queues, and jobs that nobody comes for keep none of them.
SELECT recur.set_limit('l', 1), add('x1 x2', :l, 'unserved'), add('a b', :l);
SELECT take(), take(queue => 'unserved'), line();
SELECT finish('a'), line();
SELECT pg_sleep(0.1), take(), line();
CALL clear_all();

-- A large enqueue is blocked as it comes in, so that no worker has to step through it.
SELECT recur.set_limit('l', rate => 300, per => '1 day');
SELECT count(recur.enqueue(queue => 'q', limit_name => 'l')) FROM generate_series(1, 1500);
SELECT count(*) BETWEEN 300 AND 500 FROM recur.jobs WHERE NOT held;
SELECT count(*) FROM recur.claim('q', 1000);
CALL clear_all();

-- The places of a wide limit are all there for the next claim.
SELECT recur.set_limit('l', 100);
SELECT count(recur.enqueue(queue => 'q', limit_name => 'l')) FROM generate_series(1, 300);
SELECT count(*) FROM recur.claim('q', 1000);
SELECT finish();
SELECT count(*) FROM recur.claim('q', 1000);
CALL clear_all();

-- Each 20th place goes to the job that has been due longest, if that is over a minute.
SELECT recur.set_limit('l', 0), add('low1 low2 low3', :l || $$, priority => 5, run_at => now() - interval '2 minutes'$$),
       add(repeat('high ', 59) || 'high', :l || ', priority => 1');
SELECT recur.set_limit('l', 1);
SELECT string_agg(name, ' ') FILTER (WHERE name <> 'high'), count(name)
FROM (SELECT take() AS name, finish() FROM generate_series(1, 40) OFFSET 0) starts;
CALL clear_all();

-- Overlap comes first: only the job whose turn it is waits for the limit, and it keeps its turn.
SELECT recur.set_limit('l', 1), add('a', :l), take();
SELECT recur.schedule('t', '0 0 1 * *', queue => 'q', limit_name => 'l', catch_up => 'backfill',
                      starts_at => '2020-01-01') > 0;
SELECT recur.tick('2020-03-02'), line();

-- A pause holds it though the place is free, and lets others past.
SELECT add('b', :l), recur.pause('t'), line();
SELECT finish('a'), take(), recur.resume('t'), line();
SELECT finish('b'), recur.pause('t'), add('c', :l), line();
SELECT recur.resume('t'), take(), line();

-- Pending jobs follow their schedule's definition.
SELECT finish(), recur.set_limit('none', 0), recur.alter_schedule('t', limit_name => 'none') > 0, line();
SELECT take(), recur.alter_schedule('t', reset => '{limit_name}') > 0, take();
CALL clear_all();

-- Where overlap is allowed, the limit alone counts.
SELECT recur.set_limit('l', 2);
SELECT recur.schedule('s', '0 0 1 * *', queue => 'q', limit_name => 'l', overlap => 'allow', catch_up => 'backfill',
                      starts_at => '2020-01-01') > 0;
SELECT recur.tick('2020-03-02'), take(), line();
SELECT finish(), take();

:clean_up;
