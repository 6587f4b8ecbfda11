\pset format unaligned
\pset tuples_only on
\pset null '(null)'
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Each policy.
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00', '2026-01-05 12:00');
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00', '2026-01-04 12:00', catch_up => 'backfill');
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00', '2026-01-05 12:00', NULL, 'BackFill', 2);
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00', '2026-01-05 12:00', 'UTC', ' COALESCE ');

-- The due set includes now, and holds due_at even if that is no occurrence.
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00', '2026-01-01 02:00');
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00', '2026-01-02 02:00');
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00', '2026-01-02 01:59:59.999999');
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00:00.25', '2026-01-02 03:00', 'UTC', 'backfill');
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 07:00', '2026-01-01 08:00', 'UTC', 'coalesce');
SELECT * FROM recur.cron_plan('0 0 30 2 *', '2026-01-01', '2027-01-01', 'UTC', 'coalesce');

-- Nothing is due.
SELECT * FROM recur.cron_plan('0 2 * * *', '2026-01-01 02:00', '2026-01-01 01:59:59.999999');
SELECT * FROM recur.cron_plan('0 2 * * *', NULL);
SELECT recur.cron_plan(NULL, '2026-01-01'), recur.cron_plan('0 2 * * *', '2026-01-01', NULL);

-- Far behind: two weeks of five seconds, ten years of seconds, and all the years.
SELECT policy, cardinality(occurrences), occurrences[1], next_fire_at, skipped
FROM unnest(ARRAY['skip', 'backfill', 'coalesce']) AS policy,
     recur.cron_plan('*/5 * * * * *', '2026-01-01', '2026-01-15', 'UTC', policy);
SELECT skipped, skipped = extract(epoch FROM timestamptz '2026-01-01' - '2016-01-01')
FROM recur.cron_plan('* * * * * *', '2016-01-01', '2026-01-01', 'America/New_York');
SELECT cardinality(occurrences), occurrences[10000], skipped
FROM recur.cron_plan('extended every 1 hour', '2020-01-01', '2026-01-01', 'UTC', 'backfill', 10000);
SELECT policy, p.* FROM unnest(ARRAY['backfill', 'coalesce']) AS policy,
     recur.cron_plan('0 0 1 1 *', '4713-01-01 BC', '294276-01-01', 'UTC', policy, 2) AS p;

-- Through both clock changes.
SELECT * FROM recur.cron_plan('0,30 2 * * *', '2026-03-07 07:30', '2026-03-09 06:00', 'America/New_York', 'backfill');
SELECT * FROM recur.cron_plan('30 1 * * *', '2026-10-31 05:30', '2026-11-01 07:00', 'America/New_York', 'coalesce');

-- Refusals.
SELECT recur.cron_plan('* * * * *', now(), catch_up => 'none');
\echo :LAST_ERROR_SQLSTATE
SELECT recur.cron_plan('* * * * *', now(), catch_up => NULL);
SELECT recur.cron_plan('* * * * *', now(), max_backfill => 0);
SELECT recur.cron_plan('* * * * *', now(), max_backfill => 10001);
SELECT recur.cron_plan('* * * * *', now(), max_backfill => NULL);
SELECT recur.cron_plan('* * * * *', '-infinity');
SELECT recur.cron_plan('* * * * *', now(), 'infinity');
SELECT recur.cron_plan('* * * *', NULL);
