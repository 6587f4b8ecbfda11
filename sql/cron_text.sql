\pset format unaligned
\pset tuples_only on

-- The canonical form adds the seconds and tidies the spaces, and rewrites nothing else.
SELECT recur.cron_canonical(cron) FROM unnest(ARRAY[
    '*/15 1-5 * * 7', '5 4 3 2 1 0', E' \t00  09\r\n* *\t*\n', '*/90 * * * *',
    'EXTENDED  0 9 ? JAN-MAR mon-fri', 'Extended 0 0 0 L * *', ' extended   @Daily ',
    E'extended Every\t90  minutes']) AS cron;
SELECT recur.cron_canonical(NULL) IS NULL;

-- The limit is 1,024 bytes. The canonical form of such text is longer, and is still read.
SELECT repeat('1,', 507) || '11 * * * *' AS longest \gset
SELECT length(:'longest'), length(recur.cron_canonical(recur.cron_canonical(:'longest')));
SELECT recur.cron_canonical('0' || :'longest');
SELECT recur.cron_canonical(rpad('0 0 0 * * *', 1025));

-- A message is cut between characters.
SELECT recur.cron_canonical('x' || repeat(U&'\00E9', 600));

-- Refusals of strict text.
SELECT recur.cron_canonical('');
\echo :LAST_ERROR_SQLSTATE
SELECT recur.cron_canonical(E' \n');
SELECT recur.cron_canonical('*');
SELECT recur.cron_canonical('* * * *');
SELECT recur.cron_canonical('* * * * * * *');
SELECT recur.cron_canonical('60 * * * * *');
SELECT recur.cron_canonical('1,60 * * * *');
SELECT recur.cron_canonical('* 20-24 * * *');
SELECT recur.cron_canonical('* * 0 * *');
SELECT recur.cron_canonical('* * 32 * *');
SELECT recur.cron_canonical('* * * 0 *');
SELECT recur.cron_canonical('* * * 13 *');
SELECT recur.cron_canonical('* * * * 8');
SELECT recur.cron_canonical('4294967297 * * * *');
SELECT recur.cron_canonical('* 5-1 * * *');
SELECT recur.cron_canonical('*/0 * * * *');
SELECT recur.cron_canonical('1,,2 * * * *');
SELECT recur.cron_canonical('-1 * * * *');
SELECT recur.cron_canonical('1-2-3 * * * *');
SELECT recur.cron_canonical('*/ * * * *');
SELECT recur.cron_canonical('0 9 * * MON-FRI');
SELECT recur.cron_canonical('0 9 * JAN *');
SELECT recur.cron_canonical('0 9 ? * *');
SELECT recur.cron_canonical('0 9 L * *');
SELECT recur.cron_canonical('0 9 $ * *');
SELECT recur.cron_canonical('0 9 15W * *');
SELECT recur.cron_canonical('0 9 * * 1#2');
SELECT recur.cron_canonical('@daily');
SELECT recur.cron_canonical('0 0 1 * * Asia/Tokyo');

-- Refusals of extended text.
SELECT recur.cron_canonical('extended');
SELECT recur.cron_canonical('extended @reboot');
SELECT recur.cron_canonical('extended ? * * * *');
SELECT recur.cron_canonical('extended 0 9 * MON *');
SELECT recur.cron_canonical('extended 0 9 * * 8L');
SELECT recur.cron_canonical('extended 0 9 32W * *');
SELECT recur.cron_canonical('extended 0 9 1-5W * *');
SELECT recur.cron_canonical('extended 0 9 L-31 * *');
SELECT recur.cron_canonical('extended 0 9 * * 1#6');
SELECT recur.cron_canonical('extended every 0 seconds');
SELECT recur.cron_canonical('extended every 1.5 hours');
SELECT recur.cron_canonical('extended every 1000000000 hours');

-- Builders.
SELECT recur.cron_every_minute(), recur.cron_every_minutes(1), recur.cron_every_minutes(59);
SELECT recur.cron_hourly(), recur.cron_hourly(at_minute => 59);
SELECT recur.cron_daily(0), recur.cron_daily(hour => 23, minute => 30);
SELECT recur.cron_weekly(0, 9), recur.cron_weekly(day_of_week => 7, hour => 9, minute => 5);
SELECT recur.cron_monthly(1, 6), recur.cron_monthly(day_of_month => 31, hour => 6, minute => 45);
SELECT recur.cron_daily(NULL) IS NULL;
SELECT recur.cron_every_minutes(0);
\echo :LAST_ERROR_SQLSTATE
SELECT recur.cron_every_minutes(60);
SELECT recur.cron_hourly(60);
SELECT recur.cron_daily(24);
SELECT recur.cron_daily(0, -1);
SELECT recur.cron_weekly(8, 0);
SELECT recur.cron_monthly(0, 0);
SELECT recur.cron_monthly(32, 0);

-- All of them can stand in an index or a parallel query, and say what they do.
SELECT count(*), bool_and(provolatile = 'i' AND proparallel = 's'),
       bool_and(obj_description(oid, 'pg_proc') IS NOT NULL)
FROM pg_proc WHERE pronamespace = 'recur'::regnamespace AND prosrc LIKE 'recur\_cron\_%';
