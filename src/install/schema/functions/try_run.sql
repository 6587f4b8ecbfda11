CREATE FUNCTION recur.try_run(name text, as_of timestamptz = now())
    RETURNS TABLE (step text, payload jsonb, result text, output jsonb)
    AS 'MODULE_PATHNAME', 'recur_try_run' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION recur.try_run IS
    'For tests: runs a schedule''s latest occurrence and its steps in this transaction, which can then only roll back.';
