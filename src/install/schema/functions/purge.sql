CREATE FUNCTION recur.purge(payload jsonb) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_purge' LANGUAGE c STRICT;
COMMENT ON FUNCTION recur.purge IS
    'A handler that deletes old rows in short transactions. Its payload has table_name, column_name and keep, and may have only_where and stop_after.';

CREATE FUNCTION recur.purge_check_payload(payload jsonb) RETURNS jsonb
    AS 'MODULE_PATHNAME', 'recur_purge_check_payload' LANGUAGE c STRICT;
COMMENT ON FUNCTION recur.purge_check_payload IS
    'Raises for a payload that recur.purge cannot use. Returns it with a schema for each name.';
