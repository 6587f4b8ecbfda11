
CREATE FUNCTION recur.schedule(
    name text,
    cron text,
    command text = NULL,
    time_zone text = 'UTC',
    catch_up text = 'skip',
    max_backfill integer = 100,
    overlap text = 'wait',
    handler text = NULL,
    payload jsonb = '{}',
    max_attempts integer = 3,
    retry_delay interval = '10 seconds',
    timeout interval = NULL,
    expires_after interval = NULL,
    starts_at timestamptz = NULL,
    queue text = NULL,
    priority integer = 3,
    limit_name text = NULL,
    limit_key text = NULL,
    on_failure text = NULL,
    calendar text = NULL,
    when_closed text = NULL,
    ends_at timestamptz = NULL,
    spread interval = NULL,
    retention interval = NULL,
    expect_every interval = NULL,
    after text[] = NULL,
    new_rows_of text = NULL
) RETURNS bigint AS 'MODULE_PATHNAME', 'recur_schedule' LANGUAGE c;
COMMENT ON FUNCTION recur.schedule IS
    'Creates or redefines a schedule and returns its id. An omitted argument takes its default.';

CREATE FUNCTION recur.alter_schedule(
    name text,
    cron text = NULL,
    command text = NULL,
    time_zone text = NULL,
    catch_up text = NULL,
    max_backfill integer = NULL,
    overlap text = NULL,
    handler text = NULL,
    payload jsonb = NULL,
    max_attempts integer = NULL,
    retry_delay interval = NULL,
    timeout interval = NULL,
    expires_after interval = NULL,
    starts_at timestamptz = NULL,
    queue text = NULL,
    priority integer = NULL,
    limit_name text = NULL,
    limit_key text = NULL,
    on_failure text = NULL,
    calendar text = NULL,
    when_closed text = NULL,
    ends_at timestamptz = NULL,
    spread interval = NULL,
    retention interval = NULL,
    expect_every interval = NULL,
    new_name text = NULL,
    owner text = NULL,
    reset text[] = '{}',
    after text[] = NULL,
    new_rows_of text = NULL
) RETURNS bigint AS 'MODULE_PATHNAME', 'recur_alter_schedule' LANGUAGE c;
COMMENT ON FUNCTION recur.alter_schedule IS
    'Changes only the arguments that are given, and puts those named in reset back to their defaults. Returns the id.';

CREATE FUNCTION recur.unschedule(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_unschedule' LANGUAGE c;
COMMENT ON FUNCTION recur.unschedule IS
    'Removes a schedule and cancels its pending jobs; history stays. False for an unknown name.';

CREATE FUNCTION recur.pause(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_pause' LANGUAGE c;
COMMENT ON FUNCTION recur.pause IS
    'Stops a schedule from firing and holds its pending jobs. False if it was paused.';

CREATE FUNCTION recur.resume(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_resume' LANGUAGE c;
COMMENT ON FUNCTION recur.resume IS
    'Lets a paused schedule go on. Only backfill catches up. False if it was not paused.';

CREATE FUNCTION recur.trigger_now(name text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'recur_trigger_now' LANGUAGE c;
COMMENT ON FUNCTION recur.trigger_now IS
    'Runs a schedule once more, now, even if it is paused. Returns the job''s id.';

CREATE FUNCTION recur.rerun(name text, first_at timestamptz, last_at timestamptz = NULL) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME', 'recur_rerun' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION recur.rerun IS
    'Adds a job for each past occurrence from first_at to last_at (by default first_at). Returns their ids.';

CREATE FUNCTION recur.rerun_days(name text, first_day date, last_day date = NULL) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME', 'recur_rerun_days' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION recur.rerun_days IS
    'Adds a job for each past occurrence whose day is from first_day to last_day (by default first_day). Returns their ids.';

CREATE FUNCTION recur.occurrence(OUT day date, OUT period_start timestamptz, OUT period_end timestamptz, OUT time_zone text)
    AS 'MODULE_PATHNAME', 'recur_occurrence' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.occurrence IS
    'Inside a schedule''s job or one of its steps, the day and the period that it is for.';

CREATE FUNCTION recur.tick(now timestamptz = clock_timestamp()) RETURNS bigint
    AS 'MODULE_PATHNAME', 'recur_tick' LANGUAGE c;
COMMENT ON FUNCTION recur.tick IS
    'The scheduler''s step by hand, for superusers. Returns the number of jobs enqueued.';
