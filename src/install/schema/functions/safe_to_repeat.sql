CREATE FUNCTION recur.safe_to_repeat() RETURNS void
    AS 'MODULE_PATHNAME', 'recur_safe_to_repeat' LANGUAGE c;
COMMENT ON FUNCTION recur.safe_to_repeat IS
    'Inside a job, says that a later attempt may start from the top, whatever this one has committed.';
