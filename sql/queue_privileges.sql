-- The calls of outside workers act only on jobs whose owner's privileges the caller has.
SET recur.enabled = on;
SET client_min_messages = error;
\set VERBOSITY sqlstate

CREATE ROLE regress_queue_shop LOGIN;
CREATE ROLE regress_queue_blog LOGIN;
CREATE ROLE regress_queue_worker IN ROLE regress_queue_shop;
CREATE ROLE regress_queue_noinherit NOINHERIT IN ROLE regress_queue_shop;
CREATE ROLE regress_queue_monitor IN ROLE pg_monitor;
CREATE ROLE regress_queue_outsider;
GRANT USAGE ON SCHEMA recur
    TO regress_queue_shop, regress_queue_blog, regress_queue_noinherit, regress_queue_monitor;

SET ROLE regress_queue_blog;
SELECT recur.enqueue(queue => 'mail', run_at => '2020-01-01') AS blog_job \gset
SET ROLE regress_queue_shop;
SELECT count(recur.enqueue(queue => 'mail')) FROM generate_series(1, 4);

-- The queue's name is shared, but an older job of another role is passed over.
SELECT id AS shop_job, owner FROM recur.claim('mail') \gset
\echo :owner

-- A member claims for the owner, who stays the owner.
SET ROLE regress_queue_worker;
SELECT owner, recur.complete(id, attempt) FROM recur.claim('mail');

-- Neither membership without the privileges nor the right to read is enough.
SET ROLE regress_queue_noinherit;
SELECT owner FROM recur.claim('mail');
SELECT recur.complete(:shop_job, 1);
SET ROLE regress_queue_monitor;
SELECT owner FROM recur.claim('mail');
SELECT recur.complete(:shop_job, 1);
SET ROLE regress_queue_outsider;
SELECT owner FROM recur.claim('mail');

-- A good token is no use to another role.
SET ROLE regress_queue_blog;
SELECT recur.complete(:shop_job, 1);
SELECT recur.fail(:shop_job, 1, 'not mine');
SELECT recur.extend_lease(:shop_job, 1, '1 microsecond');
SET ROLE regress_queue_worker;
SELECT recur.extend_lease(:shop_job, 1, '1 hour'), recur.complete(:shop_job, 1);

-- A superuser serves every owner.
RESET ROLE;
SELECT owner, recur.complete(id, attempt) FROM recur.claim('mail', 2);

-- The job of an owner who is locked out is not handed out, and fails with the reason.
ALTER ROLE regress_queue_shop NOLOGIN;
SET ROLE regress_queue_worker;
SELECT owner FROM recur.claim('mail');
SELECT attempt, sqlstate, message FROM recur.job_errors;

RESET ROLE;
DROP OWNED BY regress_queue_shop, regress_queue_blog, regress_queue_noinherit, regress_queue_monitor;
DROP ROLE regress_queue_shop, regress_queue_blog, regress_queue_worker, regress_queue_noinherit,
    regress_queue_monitor, regress_queue_outsider;
