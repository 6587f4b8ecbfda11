CREATE FUNCTION recur.set_limit(name text, max_running integer = NULL, rate integer = NULL, per interval = '1 second')
    RETURNS void AS 'MODULE_PATHNAME', 'recur_set_limit' LANGUAGE c;
COMMENT ON FUNCTION recur.set_limit IS
    'Creates or redefines a limit: the most jobs that run at once, and the most that start in any stretch of per.';

CREATE FUNCTION recur.drop_limit(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_drop_limit' LANGUAGE c;
COMMENT ON FUNCTION recur.drop_limit IS 'Removes a limit that no schedule or unfinished job uses. False for an unknown name.';
