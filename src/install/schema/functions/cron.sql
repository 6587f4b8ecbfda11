-- Like AT TIME ZONE, these are immutable for a given release of the zone data. Those that take a
-- zone are not strict, because a null zone means UTC.

CREATE FUNCTION recur.cron_canonical(cron text) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_cron_canonical' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_canonical IS
    'Checks cron text and returns it with six fields and single spaces.';

CREATE FUNCTION recur.cron_describe(cron text) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_cron_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_describe IS 'Says in short, plain English when cron text fires.';

CREATE FUNCTION recur.cron_next(cron text, after timestamptz = now(), time_zone text = 'UTC')
    RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'recur_cron_next' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_next IS
    'The first occurrence strictly after an instant, or null if there is none.';

CREATE FUNCTION recur.cron_prev(cron text, before timestamptz = now(), time_zone text = 'UTC')
    RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'recur_cron_prev' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_prev IS
    'The last occurrence strictly before an instant, or null if there is none.';

CREATE FUNCTION recur.cron_upcoming(
    cron text,
    count integer = 10,
    after timestamptz = now(),
    time_zone text = 'UTC'
) RETURNS SETOF timestamptz
    AS 'MODULE_PATHNAME', 'recur_cron_upcoming' LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 10;
COMMENT ON FUNCTION recur.cron_upcoming IS
    'The next occurrences strictly after an instant, in order.';

CREATE FUNCTION recur.cron_plan(
    cron text,
    due_at timestamptz,
    now timestamptz = now(),
    time_zone text = 'UTC',
    catch_up text = 'skip',
    max_backfill integer = 100,
    OUT occurrences timestamptz[],
    OUT next_fire_at timestamptz,
    OUT skipped bigint
) AS 'MODULE_PATHNAME', 'recur_cron_plan' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION recur.cron_plan IS
    'What the scheduler would enqueue and skip for a schedule that has been due since due_at.';

