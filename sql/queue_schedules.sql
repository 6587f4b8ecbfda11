-- Overlap, retries, pause and expiry hold for a schedule that feeds a queue.
SET recur.enabled = on;
SET client_min_messages = error;
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Daily from 2020-01-01, so that ticks in the past make jobs that are due.
CREATE FUNCTION pg_temp.daily(name text, overlap text, catch_up text, expires_after interval = NULL)
RETURNS boolean
    RETURN recur.schedule(name, '0 0 * * *', queue => name, overlap => overlap, catch_up => catch_up,
                          expires_after => expires_after, retry_delay => '0', payload => '{"a": 1}',
                          starts_at => '2020-01-01') IS NOT NULL;
CREATE FUNCTION pg_temp.complete_running(queue_name text) RETURNS bigint
    RETURN (SELECT count(recur.complete(id, attempt)) FROM recur.jobs
            WHERE queue = queue_name AND state = 'running');

-- wait: one at a time, oldest first, and a job that is retrying keeps its place.
SELECT pg_temp.daily('wait', 'wait', 'backfill');
SELECT recur.tick('2020-01-03 12:00');
SELECT schedule_name, scheduled_for, payload, attempt FROM recur.claim('wait', 10);
SELECT scheduled_for FROM recur.claim('wait', 10);
SELECT recur.fail(id, attempt, 'again') FROM recur.jobs WHERE queue = 'wait' AND state = 'running';
SELECT scheduled_for, attempt FROM recur.claim('wait', 10);
SELECT recur.tick('2020-01-04 12:00');
SELECT pg_temp.complete_running('wait');
SELECT scheduled_for FROM recur.claim('wait', 10);

-- pause lets the claimed job finish and holds the next. A triggered job ignores it.
SELECT recur.pause('wait');
SELECT pg_temp.complete_running('wait');
SELECT scheduled_for FROM recur.claim('wait', 10);
SELECT recur.trigger_now('wait') IS NOT NULL AS triggered;
SELECT manual, recur.complete(id, attempt) FROM recur.claim('wait', 10);
SELECT recur.resume('wait');
SELECT scheduled_for, recur.complete(id, attempt) FROM recur.claim('wait', 10);

-- What came due meanwhile is fired once the schedule is free.
SELECT recur.tick('2020-01-06 12:00');
SELECT scheduled_for FROM recur.claim('wait', 10);

-- unschedule lets the claimed job finish and cancels the rest.
SELECT recur.unschedule('wait');
SELECT pg_temp.complete_running('wait');
SELECT scheduled_for FROM recur.claim('wait', 10);
SELECT scheduled_for, state FROM recur.jobs WHERE queue = 'wait' AND NOT manual ORDER BY id;

-- forbid: an occurrence is skipped while a worker has the one before.
SELECT pg_temp.daily('forbid', 'forbid', 'skip');
SELECT recur.tick('2020-01-01 12:00');
SELECT scheduled_for FROM recur.claim('forbid', 10);
SELECT recur.tick('2020-01-02 12:00');
SELECT first_at, count, reason FROM recur.skips WHERE schedule_name = 'forbid';
SELECT pg_temp.complete_running('forbid');
SELECT recur.tick('2020-01-03 12:00');
SELECT scheduled_for FROM recur.claim('forbid', 10);
SELECT recur.unschedule('forbid');

-- allow: all may be claimed at once. A job that fails while paused is held too.
SELECT pg_temp.daily('allow', 'allow', 'backfill');
SELECT recur.tick('2020-01-03 12:00');
SELECT scheduled_for FROM recur.claim('allow', 2);
SELECT recur.pause('allow');
SELECT recur.fail(id, attempt, 'again') FROM recur.jobs WHERE queue = 'allow' AND state = 'running';
SELECT scheduled_for FROM recur.claim('allow', 10);
SELECT recur.resume('allow');
SELECT scheduled_for, attempt FROM recur.claim('allow', 10) ORDER BY 1;
SELECT recur.unschedule('allow');

-- Pending jobs follow a schedule to another queue.
SELECT pg_temp.daily('old', 'allow', 'backfill');
SELECT recur.tick('2020-01-01 12:00');
SELECT recur.schedule('old', '0 0 * * *', queue => 'new', overlap => 'allow', catch_up => 'backfill',
                      starts_at => '2020-01-01') IS NOT NULL AS moved;
SELECT scheduled_for FROM recur.claim('old');
SELECT scheduled_for FROM recur.claim('new');
SELECT recur.unschedule('old');

-- A job past expires_after is never handed out, though no scheduler has expired it yet.
SELECT pg_temp.daily('late', 'allow', 'backfill', expires_after => '1 week');
SELECT recur.tick('2020-01-02 12:00');
SELECT state FROM recur.jobs WHERE queue = 'late';
SELECT scheduled_for FROM recur.claim('late', 10);
SELECT state, attempt FROM recur.jobs WHERE queue = 'late';
SELECT recur.unschedule('late');

DELETE FROM recur.jobs;
DELETE FROM recur.skips;
