\getenv source PG_ABS_SRCDIR
\i :source/sql/jobs.psql

\pset format unaligned
\pset tuples_only on

CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE item AS (sku text, quantity positive);
CREATE TYPE invoice AS (tenant int, due date, lines item[], "Note" text);
CREATE TABLE tenant (id int, dropped int);
ALTER TABLE tenant DROP COLUMN dropped;

CREATE FUNCTION takes_jsonb(jsonb) RETURNS int RETURN 1;
CREATE FUNCTION bill(invoice) RETURNS int RETURN 1;
CREATE PROCEDURE takes_row(tenant) BEGIN ATOMIC END;
CREATE FUNCTION "Odd name"(jsonb) RETURNS int RETURN 1;
CREATE FUNCTION twice(jsonb) RETURNS int RETURN 1;
CREATE FUNCTION twice(invoice) RETURNS int RETURN 1;
-- An overload that could not be a handler does not count.
CREATE FUNCTION bill(int) RETURNS int RETURN 1;

CREATE FUNCTION stored_as(name text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    job bigint = recur.enqueue(handler => name);
BEGIN
    RETURN (SELECT handler FROM recur.jobs WHERE id = job);
END $$;

-- A handler is resolved at the call, as SQL would, and stored schema-qualified.
SELECT name, stored_as(name) FROM unnest(ARRAY[
    'takes_jsonb', ' Takes_JSONB ', 'regress.takes_jsonb', 'takes_jsonb(jsonb)', 'bill', 'takes_row',
    '"Odd name"', 'twice(jsonb)', 'twice( invoice )']) name;
SELECT FROM recur.schedule('s', '0 0 1 * *', handler => 'bill', payload => '{"tenant": 7}', starts_at => '2020-01-01');
SELECT recur.tick('2020-01-01');
SELECT s.handler, j.handler, j.payload, j.command IS NULL FROM recur.schedules s JOIN recur.jobs j ON schedule_id = s.id;

-- The first one in search_path wins.
BEGIN;
CREATE SCHEMA regress_first;
CREATE FUNCTION regress_first.takes_jsonb(jsonb) RETURNS int RETURN 2;
SET search_path = regress_first, regress;
SELECT stored_as('takes_jsonb');
ROLLBACK;
CALL clear();

-- Wrong names and signatures.
CREATE FUNCTION takes_nothing() RETURNS int RETURN 1;
CREATE FUNCTION takes_json(json) RETURNS int RETURN 1;
CREATE FUNCTION takes_two(jsonb, jsonb) RETURNS int RETURN 1;
CREATE PROCEDURE has_output(jsonb, OUT int) BEGIN ATOMIC SELECT 1; END;
CREATE AGGREGATE aggregates(jsonb) (sfunc = jsonb_concat, stype = jsonb);
CREATE FUNCTION pg_temp.fleeting(jsonb) RETURNS int RETURN 1;
SELECT name, outcome(format('enqueue(handler => %L)', name)) FROM unnest(ARRAY[
    'missing', 'public.bill', 'no_schema.bill', 'takes_nothing', 'takes_json', 'takes_two', 'has_output',
    'aggregates', 'bill(int)', 'twice', 'pg_temp.fleeting']) name;

-- Text that is no name at all. The messages are PostgreSQL's.
SELECT name, left(outcome(format('enqueue(handler => %L)', name)), 5) FROM unnest(ARRAY[
    '', 'Odd name', 'bill()', 'bill; SELECT 1']) name;

SELECT recur.enqueue(handler => 'select bill');
SELECT recur.enqueue(handler => 'bill()');

-- The caller must be allowed to run it.
BEGIN;
CREATE ROLE regress_caller LOGIN;
GRANT USAGE ON SCHEMA recur, regress TO regress_caller;
REVOKE EXECUTE ON FUNCTION takes_jsonb FROM PUBLIC;
SET ROLE regress_caller;
SELECT outcome($$enqueue(handler => 'takes_jsonb')$$);
ROLLBACK;

-- Payloads that do not fit the type.
SELECT recur.enqueue(handler => 'bill', payload => '{"tenant": 7.5}');
SELECT payload, outcome(format($$enqueue(handler => 'bill', payload => %L)$$, payload)) FROM unnest(ARRAY[
    '{"tenat": 7}', '{"Tenant": 7}', '{"note": ""}', '{"lines": [{"sku": "a"}, {"skew": "b"}]}',
    '{"tenant": "seven"}', '{"tenant": 1.5}', '{"tenant": 3000000000}', '{"due": "2020-02-30"}',
    '{"lines": 1}', '{"lines": [{"quantity": 0}]}', '[]', '7', 'null']) payload;
SELECT outcome($$enqueue(handler => 'takes_row', payload => '{"dropped": 1}')$$);
SELECT outcome($$enqueue(handler => 'takes_row', payload => '{"xmin": 1}')$$);
SELECT outcome($$schedule('s', '0 0 1 * *', handler => 'bill', payload => '{"tenat": 7}')$$);

-- Nothing above was stored.
SELECT count(*) FROM recur.jobs;

-- Payloads that fit. A jsonb handler takes any.
SELECT payload, outcome(format($$enqueue(handler => 'bill', payload => %L)$$, payload)) FROM unnest(ARRAY[
    '{}', '{"tenant": null}', '{"tenant": "7", "Note": {"free": "form"}}',
    '{"due": "2020-02-29", "lines": [{"sku": "a", "quantity": 2}]}']) payload;
SELECT payload, outcome(format($$enqueue(handler => 'takes_jsonb', payload => %L)$$, payload))
FROM unnest(ARRAY['[]', '7', 'null']) payload;

:clean_up;
