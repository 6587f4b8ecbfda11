-- The owner columns, used as people would use a column of names.
SET client_min_messages = error;
CREATE EXTENSION IF NOT EXISTS pg_recur;
-- Created out of alphabetical order, so that OIDs and names sort differently.
CREATE ROLE regress_zoe LOGIN;
CREATE ROLE "regress_Mary Ann" LOGIN;
CREATE ROLE regress_bob LOGIN;
GRANT USAGE ON SCHEMA recur TO regress_zoe, "regress_Mary Ann", regress_bob;
SET ROLE regress_zoe;
SELECT recur.schedule('typed z', '0 0 1 1 *', 'SELECT 1') > 0, recur.trigger_now('typed z') > 0;
SELECT recur.schedule('typed y', '0 0 1 1 *', 'SELECT 1') > 0;
SET ROLE "regress_Mary Ann";
SELECT recur.schedule('typed m', '0 0 1 1 *', 'SELECT 1') > 0;
SET ROLE regress_bob;
SELECT recur.schedule('typed b', '0 0 1 1 *', 'SELECT 1') > 0, recur.trigger_now('typed b') > 0;
RESET ROLE;
CREATE TEMP VIEW typed AS SELECT name, owner FROM recur.schedules WHERE name LIKE 'typed %';

CREATE FUNCTION pg_temp.matches(condition text, path text) RETURNS text LANGUAGE plpgsql
SET search_path = public AS $$
DECLARE
    names text;
BEGIN
    PERFORM set_config('search_path', path, true);
    EXECUTE 'SELECT string_agg(right(name, 1), '''' ORDER BY name) FROM typed WHERE ' || condition INTO names;
    RETURN names;
END
$$;

-- A condition means the same whether or not the type's own operators are on the search path.
SELECT condition, pg_temp.matches(condition, 'public') AS matches,
       pg_temp.matches(condition, 'recur') AS with_recur_on_path
FROM unnest(ARRAY[
    $$owner = 'regress_zoe'$$,
    $$'regress_zoe' = owner$$,
    $$owner = 'regress_Mary Ann'$$,
    $$owner = 'regress_nobody'$$,
    $$owner <> 'regress_zoe'$$,
    $$owner = 'regress_zoe'::text$$,
    $$owner = 'regress_zoe'::name$$,
    $$owner = 'regress_zoe'::varchar$$,
    $$owner = 'regress_zoe'::regrole$$,
    $$owner <> current_user$$,
    $$owner IN ('regress_bob', 'regress_zoe')$$,
    $$owner NOT IN ('regress_bob', 'regress_zoe')$$,
    $$owner = ANY ('{regress_bob}')$$,
    $$owner = ANY (ARRAY['regress_bob'])$$,
    $$owner IS DISTINCT FROM 'regress_bob'$$,
    $$owner::text > 'regress_x'$$,
    $$owner LIKE '%zo_'$$,
    $$owner ILIKE '%mary%'$$,
    $$owner ~ 'b$'$$,
    $$owner IN (SELECT rolname FROM pg_roles WHERE rolname ~ 'bob')$$,
    $$owner IN (SELECT oid FROM pg_roles WHERE rolname ~ 'bob')$$,
    $$owner IN (SELECT owner FROM recur.jobs)$$,
    $$pg_has_role('regress_bob', owner, 'USAGE')$$]) condition;

-- Like regrole it sorts by OID, which a rename cannot change. Its text sorts by name.
SELECT owner, name FROM typed WHERE owner <> 'regress_Mary Ann' ORDER BY owner, name;
SELECT owner, count(*) FROM typed GROUP BY owner ORDER BY owner::text COLLATE "C";
SELECT count(DISTINCT owner), max(owner::text COLLATE "C") FROM typed;
SELECT name, count(*) OVER (PARTITION BY owner) FROM typed ORDER BY name;
SELECT name, rolcanlogin FROM typed JOIN pg_roles ON rolname = owner ORDER BY name;
SELECT name, rolname FROM typed JOIN pg_roles ON pg_roles.oid = owner ORDER BY name;
SELECT name, schedule_name FROM typed JOIN recur.jobs USING (owner) ORDER BY name;
SELECT owner::text, owner::name, owner::regrole, pg_get_userbyid(owner), upper(owner), owner || '!' AS joined,
       format('%I', owner), to_jsonb(typed)
FROM typed WHERE name = 'typed m';

-- A FULL JOIN needs an operator that can merge or hash. With recur on the path, that is the type's own.
CREATE TEMP VIEW counted AS SELECT owner, count(*) AS jobs FROM recur.jobs WHERE schedule_name LIKE 'typed %' GROUP BY owner;
SELECT name, jobs FROM typed FULL JOIN counted USING (owner) ORDER BY name;
SET search_path = recur;
SET enable_hashjoin = off;
SELECT name, jobs FROM typed FULL JOIN counted USING (owner) ORDER BY name;
RESET enable_hashjoin;
SET enable_mergejoin = off;
SELECT name, jobs FROM typed FULL JOIN counted ON typed.owner = counted.owner ORDER BY name;
RESET enable_mergejoin;
RESET search_path;

-- A name that is no role's is kept, marked, and stays marked when such a role appears.
CREATE TEMP TABLE kept (owner recur.role);
INSERT INTO kept VALUES ('regress_ghost'), ('regress_ghost (missing)'), ('regress_other'), ('regress_bob');
CREATE ROLE regress_ghost;
SELECT owner, owner::oid = 0 AS has_no_oid, owner::text::recur.role AS read_again, count(*)
FROM kept GROUP BY owner ORDER BY owner::text;

ALTER ROLE regress_bob RENAME TO regress_robert;
SELECT name, owner FROM typed WHERE owner = 'regress_robert';

DISCARD TEMP;
DROP OWNED BY regress_zoe, "regress_Mary Ann", regress_robert;
DROP ROLE regress_zoe, "regress_Mary Ann", regress_robert, regress_ghost;
