
-- The library in memory is the one that the server started with, and may be the old one.
DO $$
BEGIN
    CREATE FUNCTION recur.begin_update(version text) RETURNS void
        AS 'MODULE_PATHNAME', 'recur_begin_update' LANGUAGE c STRICT;
EXCEPTION WHEN undefined_function THEN
    RAISE EXCEPTION 'the server is still running an earlier library than that of pg_recur @VERSION@'
        USING ERRCODE = 'object_not_in_prerequisite_state',
              HINT = 'Restart the server. The update then happens by itself.';
END
$$;
SELECT recur.begin_update('@VERSION@');
DROP FUNCTION recur.begin_update(text);

