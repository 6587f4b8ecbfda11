\pset format unaligned
\pset fieldsep '  =>  '
\pset tuples_only on

-- Times of day.
SELECT cron, recur.cron_describe(cron) FROM unnest(ARRAY[
    '* * * * * *', '*/10 * * * * *', '*/7 * * * * *', '30 * * * * *', '30 */5 * * * *',
    '* 0 * * * *', '*/20 0-4 9 * * *', '15 30 * * * *',
    '* * * * *', '*/15 * * * *', '0,30 * * * *', '5/15 * * * *', '*/7 * * * *', '*/45 * * * *',
    '0-10,30 * * * *', '0 * * * *', '30 * * * *', '*/90 * * * *',
    '0 */2 * * *', '15 */3 * * *', '0 */5 * * *', '0 1-23/2 * * *', '0 9-17 * * *',
    '*/15 9-17 * * 1-5', '*/10 9 * * *', '*/5 8-11,14-17 * * *', '0 0-4,22,23 * * *',
    '0 2 * * *', '30 15 2 * * *', '0 9,17 * * *', '0 */6 * * *']) AS cron;

-- Days and months.
SELECT cron, recur.cron_describe(cron) FROM unnest(ARRAY[
    '0 9 * * 1', '0 9 * * 7', '0 9 * * 1-5', '0 9 * * 0,6', '0 9 * * 0-4', '0 9 * * 1/2',
    '0 9 * * 0-7', '0 0 1 * *', '0 0 2,3,11,22 * *', '0 0 1-7 * *', '0 0 */2 * *', '0 0 13 * 5',
    '0 0 1-31 * 5', '0 0 1 1 *', '0 0 1 */3 *', '0 0 * 6-8 *', '* * * 12 0', '0 0 29 2 *',
    '0 0 30 2 *']) AS cron;

-- Extended text.
SELECT cron, recur.cron_describe('extended ' || cron) FROM unnest(ARRAY[
    '@daily', '@weekly', '@yearly', 'every 90 minutes', 'every 120 minutes', 'every 1 second',
    '0 22-2 * * FRI-MON', '0 9 ? JAN-MAR mon-fri', '0 0 L * *', '0 0 L-2 * *', '0 0 15,L * *',
    '0 9 15W * *', '0 9 LW 12 *', '0 9 * * 5L', '0 9 * * MON#2', '0 9 * * 1#1,1#3,FRI',
    '0 0 31W 4 *']) AS cron;

SELECT recur.cron_describe(NULL) IS NULL;
SELECT recur.cron_describe('@daily');
