
-- The functions and views, as in the install script. src/update/redefine.h says what becomes of the old ones.
CREATE FUNCTION recur.redefine(suffix text, script text) RETURNS oid[]
    AS 'MODULE_PATHNAME', 'recur_redefine' LANGUAGE c STRICT;
SELECT set_config('pg_recur.defined', recur.redefine('@SUFFIX@', $definitions$
