-- Leases and fencing: complete, fail and extend_lease. A lease of a microsecond has run out by the
-- next statement.
SET recur.enabled = on;
SET client_min_messages = error;

CREATE TEMP TABLE effects (attempt integer);
CREATE TEMP VIEW job AS
    SELECT state, attempt, last_error, lease_expires_at IS NOT NULL AS leased,
           finished_at IS NOT NULL AS finished
    FROM recur.jobs WHERE queue = 'mail' ORDER BY id DESC LIMIT 1;

-- What each call answers to a token. The messages name ids, so only the SQLSTATE is shown.
CREATE FUNCTION pg_temp.try_token(id bigint, attempt integer, OUT extend_lease boolean,
                                  OUT fail boolean, OUT complete text) AS $$
BEGIN
    extend_lease := recur.extend_lease(id, attempt, '1 hour');
    fail := recur.fail(id, attempt, 'stale');
    BEGIN
        complete := recur.complete(id, attempt);
    EXCEPTION WHEN OTHERS THEN
        complete := SQLSTATE;
    END;
END $$ LANGUAGE plpgsql;

SELECT recur.complete(-1, 1);
SELECT * FROM pg_temp.try_token(-1, 1);

-- No token is good before the claim, and only the attempt's own after it.
SELECT recur.enqueue(queue => 'mail') AS id \gset
SELECT * FROM pg_temp.try_token(:id, 0) UNION ALL SELECT * FROM pg_temp.try_token(:id, 1);
SELECT attempt FROM recur.claim('mail');
SELECT * FROM pg_temp.try_token(:id, 0) UNION ALL SELECT * FROM pg_temp.try_token(:id, 2);

-- complete stands or falls with its transaction, and works once.
BEGIN;
SELECT recur.complete(:id, 1);
ROLLBACK;
TABLE job;
SELECT recur.complete(:id, 1);
TABLE job;
SELECT * FROM pg_temp.try_token(:id, 1);

-- A token is stale once its lease has passed, though nobody has noticed yet. The work rolls back.
SELECT recur.enqueue(queue => 'mail', retry_delay => '0') AS id \gset
SELECT attempt FROM recur.claim('mail', lease => '1 microsecond');
SELECT * FROM pg_temp.try_token(:id, 1);
BEGIN;
INSERT INTO effects VALUES (1);
\set VERBOSITY sqlstate
SELECT recur.complete(:id, 1);
\set VERBOSITY default
COMMIT;
TABLE job;

-- A claim counts the lapse as a failed attempt. The old token cannot touch the new attempt.
SELECT attempt FROM recur.claim('mail');
SELECT attempt, sqlstate, message FROM recur.job_errors WHERE job_id = :id;
SELECT * FROM pg_temp.try_token(:id, 1);
TABLE job;
BEGIN;
INSERT INTO effects VALUES (2);
SELECT recur.complete(:id, 2);
COMMIT;
TABLE effects;

-- extend_lease counts from now. The scheduler ends a lease when it runs out, and no sooner.
SELECT recur.enqueue(queue => 'mail', max_attempts => 1) AS id \gset
SELECT attempt FROM recur.claim('mail', lease => '1 hour');
SELECT recur.extend_lease(:id, 1, '3 hours');
SELECT recur.tick(now() + interval '179 minutes');
TABLE job;
SELECT recur.tick(now() + interval '181 minutes');
TABLE job;
SELECT * FROM pg_temp.try_token(:id, 1);

-- retry hands out a new token. extend_lease can also shorten a lease.
SELECT recur.retry(:id);
SELECT attempt FROM recur.claim('mail');
SELECT recur.extend_lease(:id, 2, '1 microsecond');
SELECT * FROM pg_temp.try_token(:id, 2);
SELECT attempt FROM recur.claim('mail');
TABLE job;

-- No lease outlasts the job's timeout.
SELECT recur.enqueue(queue => 'mail', timeout => '10 minutes', max_attempts => 1) AS id \gset
SELECT lease_expires_at - started_at BETWEEN '9.5 minutes' AND '10 minutes' AS capped
FROM recur.claim('mail', lease => '1 hour');
SELECT recur.extend_lease(:id, 1, '1 day');
SELECT lease_expires_at - started_at = '10 minutes' AS capped FROM recur.jobs WHERE id = :id;
SELECT recur.tick(now() + interval '11 minutes');
TABLE job;

-- fail records the error, and the job backs off.
SELECT recur.enqueue(queue => 'mail', retry_delay => '10 minutes', unique_key => 'k') AS id \gset
SELECT recur.fail(id, attempt, 'it''s down: 100%s') FROM recur.claim('mail');
TABLE job;
SELECT * FROM pg_temp.try_token(:id, 1);
SELECT attempt FROM recur.claim('mail');
CREATE TEMP VIEW back_off AS
    SELECT e.attempt, e.sqlstate, e.message, date_trunc('minute', run_at - failed_at) AS wait
    FROM recur.jobs j JOIN recur.job_errors e ON (e.job_id, e.attempt) = (j.id, j.attempt)
    WHERE j.id = :id;
TABLE back_off;
UPDATE recur.jobs SET run_at = now() WHERE id = :id;
SELECT recur.fail(id, attempt, NULL) FROM recur.claim('mail');
TABLE back_off;

-- A claimed job keeps its unique_key. The last attempt fails it for good; a huge error is cut.
UPDATE recur.jobs SET run_at = now() WHERE id = :id;
SELECT attempt FROM recur.claim('mail');
SELECT recur.enqueue(queue => 'mail', unique_key => 'k') = :id AS same_job;
SELECT recur.fail(:id, 3, repeat('x', 1000000));
SELECT state, attempt, length(last_error) FROM job;

-- cancel takes a pending job from the queue, and the lease from a claimed one.
SELECT recur.cancel(recur.enqueue(queue => 'mail'));
SELECT attempt FROM recur.claim('mail');
SELECT recur.enqueue(queue => 'mail') AS id \gset
SELECT recur.cancel(id) FROM recur.claim('mail');
SELECT * FROM pg_temp.try_token(:id, 1);
TABLE job;

DELETE FROM recur.jobs;
