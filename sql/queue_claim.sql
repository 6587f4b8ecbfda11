-- recur.claim(): which jobs it takes, in which order, and what it refuses.
SET recur.enabled = on;
SET client_min_messages = error;

SELECT count(recur.enqueue(queue => queue, run_at => run_at, payload => to_jsonb(label)))
FROM (VALUES
    ('third', timestamptz '2020-01-02 00:00Z', 'mail'),
    ('first', '2020-01-01 00:00Z', 'mail'),
    ('second, by id', '2020-01-01 00:00Z', 'mail'),
    ('fourth', NULL, 'mail'),
    ('not due', now() + interval '1 day', 'mail'),
    ('other queue', '2019-01-01 00:00Z', 'mail2'),
    ('other case', '2019-01-01 00:00Z', 'Mail')) AS job (label, run_at, queue);
SELECT recur.enqueue('SELECT 1', '2019-01-01 00:00Z', payload => '"in the server"') AS in_server \gset

-- A claim that is rolled back costs nothing.
BEGIN;
SELECT payload FROM recur.claim('mail', 100);
ROLLBACK;
SELECT state, attempt, count(*) FROM recur.jobs WHERE finished_at IS NULL GROUP BY 1, 2;

-- By default: one job, the oldest, for five minutes. The row is the job as it now stands.
CREATE TEMP TABLE claimed AS SELECT * FROM recur.claim('mail');
SELECT payload, state, attempt, owner = current_user AS mine,
       lease_expires_at - started_at BETWEEN '4.5 minutes' AND '5 minutes' AS five_minutes
FROM claimed;
SELECT claimed::text = jobs::text AS as_stored FROM claimed JOIN recur.jobs USING (id);

SELECT payload, lease_expires_at - started_at BETWEEN '59 minutes' AND '1 hour' AS one_hour
FROM recur.claim('mail', max_jobs => 2, lease => '1 hour');
SELECT payload FROM recur.claim('mail', 2147483647);
SELECT payload FROM recur.claim('mail');
SELECT payload FROM recur.claim('unknown');
SELECT payload FROM recur.jobs WHERE state = 'pending' ORDER BY id;

-- A job can be claimed by the transaction that enqueues it, and a large payload arrives whole.
BEGIN;
CREATE TEMP TABLE large AS SELECT jsonb_agg(md5(n::text)) AS payload FROM generate_series(1, 10000) n;
SELECT count(recur.enqueue(queue => 'large', payload => payload)) FROM large;
SELECT payload = (TABLE large) AS whole FROM recur.claim('large');
ROLLBACK;

-- Claim and complete fit in one statement.
SELECT payload, recur.complete(id, attempt) FROM recur.claim('mail2');

-- A job in the server has no lease to give back.
SELECT recur.fail(:in_server, 0, 'no'), recur.extend_lease(:in_server, 0, '1 minute');

SELECT recur.claim(NULL);
\echo :SQLSTATE
SELECT recur.claim(' ');
\echo :SQLSTATE
SELECT recur.claim(repeat('q', 256));
\echo :SQLSTATE
SELECT recur.claim('mail', 0);
\echo :SQLSTATE
SELECT recur.claim('mail', lease => '0');
\echo :SQLSTATE
SELECT recur.claim('mail', lease => '-1 minute');
SELECT recur.claim('mail', lease => '200 years');
SELECT recur.complete(NULL, 1);
SELECT recur.complete(1, NULL);
SELECT recur.fail(NULL, 1, 'error');
SELECT recur.extend_lease(1, 1, NULL);
SELECT recur.extend_lease(1, 1, '0');
SELECT recur.enqueue(queue => '');
SELECT recur.enqueue('SELECT 1', queue => 'mail');
SELECT recur.schedule('both', '* * * * *', 'SELECT 1', queue => 'mail');

SET default_transaction_read_only = on;
SELECT recur.claim('mail');
\echo :SQLSTATE
RESET default_transaction_read_only;

DELETE FROM recur.jobs;
