CREATE FUNCTION recur.library_version() RETURNS text
    AS 'MODULE_PATHNAME', 'recur_library_version' LANGUAGE c STABLE PARALLEL SAFE;
COMMENT ON FUNCTION recur.library_version IS 'Internal: the version of the library that the server has loaded.';
