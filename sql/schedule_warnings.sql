-- What recur.schedule() accepts with a warning. The second expected file is for a server that does
-- not preload pg_recur, where each call also warns of that.
\pset format unaligned
\pset tuples_only on
-- Calendars and bounds.
BEGIN;
SELECT recur.set_calendar('bank');
SELECT recur.set_calendar('shut', weekend => '{1,2,3,4,5,6,7}');
SELECT FROM recur.schedule('shut', '* * * * * *', 'SELECT 1', calendar => 'shut', when_closed => 'next');
SELECT FROM recur.schedule('sunday', '0 9 * * 0', 'SELECT 1', calendar => 'bank', when_closed => 'skip');
SELECT FROM recur.schedule('over', 'DTSTART:20200101 RRULE:FREQ=DAILY;COUNT=3', 'SELECT 1');
SELECT FROM recur.schedule('never', '0 0 30 2 *', 'SELECT 1', ends_at => '2427-01-01');
SELECT FROM recur.schedule('no calendar', '0 9 * * *', 'SELECT 1', when_closed => 'next');
SELECT name FROM recur.schedules s WHERE recur.has_finished(s);
ROLLBACK;
-- The jobs that unschedule has cancelled are named.
BEGIN;
SET LOCAL timezone = 'UTC';
SET LOCAL client_min_messages = error;
PREPARE deploy AS SELECT FROM recur.schedule('bill', '0 2 * * *', queue => 'q', catch_up => 'backfill', starts_at => '2020-01-01');
EXECUTE deploy;
SELECT recur.tick('2020-01-03 12:00');
SET LOCAL recur.enabled = on;
SELECT recur.complete(id, attempt) FROM recur.claim('q');
SELECT recur.unschedule('bill');
SET LOCAL client_min_messages = warning;
EXECUTE deploy;
ROLLBACK;
