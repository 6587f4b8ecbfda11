CREATE FUNCTION recur.cron_every_minute() RETURNS text
    AS 'MODULE_PATHNAME', 'recur_cron_every_minute' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_every_minute IS
    'Cron text for every minute.';

CREATE FUNCTION recur.cron_every_minutes(minutes integer) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_cron_every_minutes' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_every_minutes IS
    'Cron text for every so many minutes (1 to 59), counted from the start of each hour.';

CREATE FUNCTION recur.cron_hourly(at_minute integer = 0) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_cron_hourly' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_hourly IS
    'Cron text for once an hour.';

CREATE FUNCTION recur.cron_daily(hour integer, minute integer = 0) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_cron_daily' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_daily IS
    'Cron text for once a day.';

CREATE FUNCTION recur.cron_weekly(day_of_week integer, hour integer, minute integer = 0)
    RETURNS text
    AS 'MODULE_PATHNAME', 'recur_cron_weekly' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_weekly IS
    'Cron text for once a week. Sunday is 0 or 7.';

CREATE FUNCTION recur.cron_monthly(day_of_month integer, hour integer, minute integer = 0)
    RETURNS text
    AS 'MODULE_PATHNAME', 'recur_cron_monthly' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_monthly IS
    'Cron text for once a month. A month without that day has no run.';

