-- Who may see, use, change and drop a limit, and what becomes of it with its owner.
\getenv source PG_ABS_SRCDIR
\i :source/sql/limits.psql
\set l '$$limit_name => ''l''$$'
CREATE ROLE regress_team;
CREATE ROLE regress_alice LOGIN IN ROLE regress_team;
CREATE ROLE regress_bob LOGIN IN ROLE regress_team;
CREATE ROLE regress_eve LOGIN;
GRANT USAGE ON SCHEMA recur, regress TO regress_team, regress_eve;
CREATE VIEW visible WITH (security_invoker) AS
    SELECT (SELECT count(*) FROM recur.limits) AS limits, (SELECT count(*) FROM recur.limit_starts) AS starts;
GRANT SELECT ON visible TO PUBLIC;

-- A role that cannot log in may own a limit for its members, who then share the places.
SET ROLE regress_team;
SELECT recur.set_limit('l', 1, 100, '1 day');
SET ROLE regress_alice;
SELECT add('a1 a2', :l), take();
SET ROLE regress_bob;
SELECT add('b1', :l), take(), line();
TABLE visible;

SET ROLE regress_eve;
TABLE visible;
SELECT call, outcome(call) FROM unnest(ARRAY[
    $$set_limit('l', 5)$$, $$set_limit('l', 1, 100, '1 day')$$, $$drop_limit('l')$$,
    $$enqueue('SELECT 1', limit_name => 'l')$$, $$schedule('s', '0 0 * * *', 'SELECT 1', limit_name => 'l')$$]) call;
SELECT recur.schedule('s', '0 0 1 1 *', 'SELECT 1') > 0, outcome($$alter_schedule('s', limit_name => 'l')$$);
SET ROLE regress_team;
UPDATE recur.limits SET max_running = 5;
DELETE FROM recur.limit_starts;

-- A change leaves the owner as it is. A superuser who is no member does not take the name by chance.
SELECT recur.set_limit('l', 1);
RESET ROLE;
SELECT recur.set_limit('l', 5);
SELECT owner FROM recur.limits;

-- The end of one member's job releases another's.
SET ROLE regress_alice;
SELECT recur.cancel(id_of('a2')), finish('a1');
SET ROLE regress_bob;
SELECT line(), take();

-- A role that has left the team cannot come back through a retry.
RESET ROLE;
REVOKE regress_team FROM regress_alice;
GRANT USAGE ON SCHEMA recur, regress TO regress_alice;
SET ROLE regress_alice;
SELECT outcome(format('retry(%s)', id_of('a2')));
RESET ROLE;
GRANT regress_team TO regress_alice;

-- DROP OWNED frees the places of the role's jobs.
SET ROLE regress_alice;
SELECT add('a3 a4', :l), line();
RESET ROLE;
DROP OWNED BY regress_bob;
SELECT line();

-- It takes a limit that others use only with CASCADE, and their jobs then run without one.
DROP OWNED BY regress_team;
DROP OWNED BY regress_team CASCADE;
SELECT line(), * FROM visible;

-- Those jobs still name it. A stranger must not get a hold on them by taking the name.
SET ROLE regress_eve;
SELECT outcome($$set_limit('l', 0)$$);
SET ROLE regress_alice;
SELECT outcome($$set_limit('l', 1, 5)$$), take(), line();

-- REASSIGN OWNED hands it over, and DROP OWNED takes it together with its owner's jobs.
RESET ROLE;
REASSIGN OWNED BY regress_alice TO regress_eve;
SELECT name, owner, max_running, rate FROM recur.limits;
SET ROLE regress_eve;
SELECT add('e1 e2', :l), take();
RESET ROLE;
DROP OWNED BY regress_eve, regress_alice;
TABLE visible;

:clean_up;
DROP ROLE regress_alice, regress_bob, regress_eve, regress_team;
