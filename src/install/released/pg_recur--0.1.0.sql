\echo Use "CREATE EXTENSION pg_recur" to load this file. \quit

-- A schema's owner can replace what is in it, and with that run jobs as anyone.
DO $$
BEGIN
    IF NOT (SELECT r.rolsuper
            FROM pg_catalog.pg_namespace n
            JOIN pg_catalog.pg_roles r ON r.oid OPERATOR(pg_catalog.=) n.nspowner
            WHERE n.nspname OPERATOR(pg_catalog.=) 'recur') THEN
        RAISE EXCEPTION 'schema "recur" exists and is not owned by a superuser'
            USING ERRCODE = 'insufficient_privilege',
                  HINT = 'Drop or rename the schema, then create the extension again.';
    END IF;
END
$$;

COMMENT ON SCHEMA recur IS 'Recurring and one-off jobs (pg_recur). USAGE is the one grant a role needs.';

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

-- The type of the owner columns. Like regrole it follows a rename, but it also takes the name of a
-- role that does not exist, so that one missing role cannot fail a restore, and it never dumps as
-- a bare number that another cluster could give to another role.
CREATE TYPE recur.role;

CREATE FUNCTION recur.role_in(cstring) RETURNS recur.role
    AS 'MODULE_PATHNAME', 'recur_role_in' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_out(recur.role) RETURNS cstring
    AS 'MODULE_PATHNAME', 'recur_role_out' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_recv(internal) RETURNS recur.role
    AS 'MODULE_PATHNAME', 'recur_role_recv' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_send(recur.role) RETURNS bytea
    AS 'MODULE_PATHNAME', 'recur_role_send' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE TYPE recur.role (
    INPUT = recur.role_in,
    OUTPUT = recur.role_out,
    RECEIVE = recur.role_recv,
    SEND = recur.role_send,
    STORAGE = main,
    CATEGORY = 'S'
);

CREATE FUNCTION recur.role_oid(recur.role) RETURNS oid
    AS 'MODULE_PATHNAME', 'recur_role_oid' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_regrole(recur.role) RETURNS regrole
    AS 'MODULE_PATHNAME', 'recur_role_oid' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- With these, owner = 'alice', owner = current_user and owner = 'alice'::regrole all work.
CREATE CAST (recur.role AS text) WITH INOUT AS IMPLICIT;
CREATE CAST (recur.role AS oid) WITH FUNCTION recur.role_oid AS IMPLICIT;
CREATE CAST (recur.role AS regrole) WITH FUNCTION recur.role_regrole AS ASSIGNMENT;

CREATE FUNCTION recur.role_cmp(recur.role, recur.role) RETURNS integer
    AS 'MODULE_PATHNAME', 'recur_role_cmp' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_lt(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_lt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_le(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_le' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_eq(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_eq' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_ge(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_ge' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION recur.role_gt(recur.role, recur.role) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_gt' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR recur.< (FUNCTION = recur.role_lt, LEFTARG = recur.role, RIGHTARG = recur.role);
CREATE OPERATOR recur.<= (FUNCTION = recur.role_le, LEFTARG = recur.role, RIGHTARG = recur.role);
CREATE OPERATOR recur.= (FUNCTION = recur.role_eq, LEFTARG = recur.role, RIGHTARG = recur.role,
                         COMMUTATOR = OPERATOR(recur.=), RESTRICT = eqsel, JOIN = eqjoinsel);
CREATE OPERATOR recur.>= (FUNCTION = recur.role_ge, LEFTARG = recur.role, RIGHTARG = recur.role);
CREATE OPERATOR recur.> (FUNCTION = recur.role_gt, LEFTARG = recur.role, RIGHTARG = recur.role);

CREATE OPERATOR CLASS recur.role_ops DEFAULT FOR TYPE recur.role USING btree AS
    OPERATOR 1 recur.<,
    OPERATOR 2 recur.<=,
    OPERATOR 3 recur.=,
    OPERATOR 4 recur.>=,
    OPERATOR 5 recur.>,
    FUNCTION 1 recur.role_cmp(recur.role, recur.role);

COMMENT ON TYPE recur.role IS 'A role that reads as its name, follows renames and survives a restore without it.';
COMMENT ON FUNCTION recur.role_in IS 'Text input of recur.role.';
COMMENT ON FUNCTION recur.role_out IS 'Text output of recur.role.';
COMMENT ON FUNCTION recur.role_recv IS 'Binary input of recur.role.';
COMMENT ON FUNCTION recur.role_send IS 'Binary output of recur.role.';
COMMENT ON FUNCTION recur.role_oid IS 'The role''s OID; 0 if it was missing at a restore.';
COMMENT ON FUNCTION recur.role_regrole IS 'The role as a regrole.';
COMMENT ON FUNCTION recur.role_cmp IS 'B-tree comparison of recur.role, by OID.';
COMMENT ON FUNCTION recur.role_lt IS 'Implements < for recur.role.';
COMMENT ON FUNCTION recur.role_le IS 'Implements <= for recur.role.';
COMMENT ON FUNCTION recur.role_eq IS 'Implements = for recur.role.';
COMMENT ON FUNCTION recur.role_ge IS 'Implements >= for recur.role.';
COMMENT ON FUNCTION recur.role_gt IS 'Implements > for recur.role.';
COMMENT ON OPERATOR recur.< (recur.role, recur.role) IS 'Less than, by OID.';
COMMENT ON OPERATOR recur.<= (recur.role, recur.role) IS 'Less than or equal, by OID.';
COMMENT ON OPERATOR recur.= (recur.role, recur.role) IS 'The same role.';
COMMENT ON OPERATOR recur.>= (recur.role, recur.role) IS 'Greater than or equal, by OID.';
COMMENT ON OPERATOR recur.> (recur.role, recur.role) IS 'Greater than, by OID.';
COMMENT ON OPERATOR CLASS recur.role_ops USING btree IS 'Orders recur.role by OID.';
COMMENT ON OPERATOR FAMILY recur.role_ops USING btree IS 'Orders recur.role by OID.';
COMMENT ON CAST (recur.role AS text) IS 'The role''s name.';
COMMENT ON CAST (recur.role AS oid) IS 'The role''s OID.';
COMMENT ON CAST (recur.role AS regrole) IS 'The role as a regrole.';

-- src/store/schema.h names these columns by position and these indexes by name.

CREATE TABLE recur.schedules (
    id bigserial PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    cron text NOT NULL,
    time_zone text NOT NULL,
    next_fire_at timestamptz,
    paused boolean NOT NULL DEFAULT false,
    owner recur.role NOT NULL,
    command text,
    handler text,
    queue text COLLATE "C",
    payload jsonb NOT NULL DEFAULT '{}',
    catch_up text NOT NULL DEFAULT 'skip' CHECK (catch_up IN ('skip', 'backfill', 'coalesce')),
    max_backfill integer NOT NULL DEFAULT 100 CHECK (max_backfill BETWEEN 1 AND 10000),
    overlap text NOT NULL DEFAULT 'wait' CHECK (overlap IN ('wait', 'forbid', 'allow')),
    max_attempts integer NOT NULL DEFAULT 3 CHECK (max_attempts >= 1),
    retry_delay interval NOT NULL DEFAULT '10 seconds',
    timeout interval,
    expires_after interval,
    starts_at timestamptz,
    last_due_at timestamptz,
    waiting boolean NOT NULL DEFAULT false,
    problem text,
    CONSTRAINT schedules_one_kind_check CHECK (num_nonnulls(command, handler, queue) = 1),
    CONSTRAINT schedules_forbid_check CHECK (overlap <> 'forbid' OR catch_up <> 'backfill')
);

CREATE INDEX schedules_due ON recur.schedules (next_fire_at, id)
    WHERE next_fire_at IS NOT NULL AND NOT paused AND NOT waiting AND problem IS NULL;
CREATE INDEX schedules_broken ON recur.schedules (id) WHERE problem IS NOT NULL;

CREATE TABLE recur.jobs (
    id bigserial PRIMARY KEY,
    schedule_id bigint,
    schedule_name text COLLATE "C",
    owner recur.role NOT NULL,
    state text COLLATE "C" NOT NULL DEFAULT 'pending'
        CHECK (state IN ('pending', 'running', 'succeeded', 'failed', 'cancelled', 'expired')),
    scheduled_for timestamptz NOT NULL DEFAULT now(),
    run_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    finished_at timestamptz,
    attempt integer NOT NULL DEFAULT 0,
    max_attempts integer NOT NULL DEFAULT 3,
    result text,
    last_error text,
    command text,
    handler text,
    queue text COLLATE "C",
    payload jsonb NOT NULL DEFAULT '{}',
    unique_key text COLLATE "C",
    retry_delay interval NOT NULL DEFAULT '10 seconds',
    timeout interval,
    expires_at timestamptz,
    lease_expires_at timestamptz,
    manual boolean NOT NULL DEFAULT false,
    urgent boolean NOT NULL DEFAULT false,
    held boolean NOT NULL DEFAULT false,
    kept boolean NOT NULL DEFAULT false,
    CONSTRAINT jobs_one_kind_check CHECK (num_nonnulls(command, handler, queue) = 1),
    CONSTRAINT jobs_attempt_check CHECK (attempt BETWEEN 0 AND max_attempts),
    CONSTRAINT jobs_finished_check CHECK ((finished_at IS NULL) = (state IN ('pending', 'running'))),
    CONSTRAINT jobs_running_check
        CHECK (state <> 'running' OR (attempt > 0 AND started_at IS NOT NULL AND NOT held))
);

-- Every index but the key is partial, so a change of state writes to two or three of them.
CREATE INDEX jobs_ready ON recur.jobs (recur.role_oid(owner), run_at, id)
    WHERE state = 'pending' AND NOT held AND queue IS NULL;
CREATE INDEX jobs_queued ON recur.jobs (queue, run_at, id)
    WHERE queue IS NOT NULL AND state = 'pending' AND NOT held;
CREATE INDEX jobs_running ON recur.jobs (lease_expires_at) WHERE state = 'running';
CREATE INDEX jobs_expiring ON recur.jobs (expires_at)
    WHERE expires_at IS NOT NULL AND state = 'pending';
CREATE UNIQUE INDEX jobs_unique_key ON recur.jobs (owner, unique_key)
    WHERE unique_key IS NOT NULL AND finished_at IS NULL;
CREATE INDEX jobs_unfinished ON recur.jobs (schedule_id, held, urgent, id)
    WHERE schedule_id IS NOT NULL AND finished_at IS NULL;
CREATE INDEX jobs_history ON recur.jobs (schedule_id, id)
    WHERE schedule_id IS NOT NULL AND finished_at IS NOT NULL;
CREATE INDEX jobs_aging ON recur.jobs (finished_at) WHERE finished_at IS NOT NULL AND NOT kept;
CREATE INDEX jobs_kept ON recur.jobs (schedule_id, id) WHERE kept;

CREATE TABLE recur.job_errors (
    job_id bigint NOT NULL,
    attempt integer NOT NULL,
    failed_at timestamptz NOT NULL,
    sqlstate text NOT NULL,
    message text NOT NULL,
    detail text,
    hint text,
    context text,
    PRIMARY KEY (job_id, attempt)
);

-- A foreign key would fail a parallel restore that happened to load the errors before their jobs.
CREATE FUNCTION recur.delete_orphaned_errors() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM recur.job_errors WHERE NOT EXISTS (SELECT FROM recur.jobs WHERE id = job_id);
    RETURN NULL;
END
$$;
CREATE TRIGGER delete_errors AFTER DELETE OR TRUNCATE ON recur.jobs
    FOR EACH STATEMENT EXECUTE FUNCTION recur.delete_orphaned_errors();

CREATE TABLE recur.skips (
    schedule_id bigint NOT NULL,
    schedule_name text COLLATE "C" NOT NULL,
    owner recur.role NOT NULL,
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    count bigint NOT NULL CHECK (count > 0),
    reason text NOT NULL
        CHECK (reason IN ('catch_up', 'max_backfill', 'overlap', 'paused', 'unscheduled')),
    recorded_at timestamptz NOT NULL DEFAULT now(),
    kept boolean NOT NULL DEFAULT false,
    PRIMARY KEY (schedule_id, first_at)
);

CREATE INDEX skips_aging ON recur.skips (recorded_at) WHERE NOT kept;
CREATE INDEX skips_kept ON recur.skips (schedule_id, first_at) WHERE kept;

-- The key is random because a logical subscriber writes here too and has its own sequences.
CREATE TABLE recur.requests (
    id uuid PRIMARY KEY,
    action text NOT NULL CHECK (action IN ('cancel', 'settle', 'settle_all')),
    job_id bigint CHECK ((job_id IS NOT NULL) = (action = 'cancel')),
    schedule_id bigint CHECK ((schedule_id IS NOT NULL) = (action = 'settle'))
);

CREATE INDEX requests_cancel ON recur.requests (job_id) WHERE job_id IS NOT NULL;

-- At its end a sequence would raise. The store moves one that has wrapped past the ids in use.
ALTER SEQUENCE recur.schedules_id_seq CYCLE;
ALTER SEQUENCE recur.jobs_id_seq CYCLE;

SELECT pg_catalog.pg_extension_config_dump('recur.schedules', '');
SELECT pg_catalog.pg_extension_config_dump('recur.schedules_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('recur.jobs', '');
SELECT pg_catalog.pg_extension_config_dump('recur.jobs_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('recur.job_errors', '');
SELECT pg_catalog.pg_extension_config_dump('recur.skips', '');
SELECT pg_catalog.pg_extension_config_dump('recur.requests', '');

COMMENT ON TABLE recur.schedules IS 'One row for each schedule. Change it with recur.schedule(), pause(), resume() and unschedule().';
COMMENT ON SEQUENCE recur.schedules_id_seq IS 'Ids of schedules.';
COMMENT ON COLUMN recur.schedules.id IS 'Stays the same when the schedule is redefined.';
COMMENT ON COLUMN recur.schedules.name IS 'Unique in the database.';
COMMENT ON COLUMN recur.schedules.cron IS 'When it fires, in canonical form.';
COMMENT ON COLUMN recur.schedules.time_zone IS 'The IANA zone in which cron is read.';
COMMENT ON COLUMN recur.schedules.next_fire_at IS 'The oldest occurrence not yet dealt with; NULL if it never fires.';
COMMENT ON COLUMN recur.schedules.paused IS 'It does not fire, and its pending jobs are held.';
COMMENT ON COLUMN recur.schedules.owner IS 'The role that its jobs run as.';
COMMENT ON COLUMN recur.schedules.command IS 'The SQL that its jobs run.';
COMMENT ON COLUMN recur.schedules.handler IS 'The function or procedure that its jobs call with payload.';
COMMENT ON COLUMN recur.schedules.queue IS 'Where its jobs wait for workers outside the server.';
COMMENT ON COLUMN recur.schedules.payload IS 'Data for its jobs.';
COMMENT ON COLUMN recur.schedules.catch_up IS 'Of several due occurrences, skip runs the oldest, coalesce the newest and backfill each.';
COMMENT ON COLUMN recur.schedules.max_backfill IS 'The most occurrences that backfill enqueues at once.';
COMMENT ON COLUMN recur.schedules.overlap IS 'While a job is unfinished, a due occurrence waits (wait), is skipped (forbid) or runs (allow).';
COMMENT ON COLUMN recur.schedules.max_attempts IS 'Attempts for each job.';
COMMENT ON COLUMN recur.schedules.retry_delay IS 'The wait after a first failure. It doubles with each further one.';
COMMENT ON COLUMN recur.schedules.timeout IS 'The longest that one attempt may take.';
COMMENT ON COLUMN recur.schedules.expires_after IS 'A job not started this long after its occurrence expires.';
COMMENT ON COLUMN recur.schedules.starts_at IS 'No occurrence comes before this.';
COMMENT ON COLUMN recur.schedules.last_due_at IS 'The newest occurrence enqueued or skipped. None up to it fires again.';
COMMENT ON COLUMN recur.schedules.waiting IS 'It is due, and waits for an unfinished job.';
COMMENT ON COLUMN recur.schedules.problem IS 'Why it cannot fire. It is tried again every minute.';
COMMENT ON INDEX recur.schedules_due IS 'What the scheduler fires next.';
COMMENT ON INDEX recur.schedules_broken IS 'Schedules that cannot fire.';

COMMENT ON TABLE recur.jobs IS 'One row for each job, from pending until recur.retention after it has finished.';
COMMENT ON SEQUENCE recur.jobs_id_seq IS 'Ids of jobs.';
COMMENT ON COLUMN recur.jobs.id IS 'What recur.cancel() and recur.retry() take.';
COMMENT ON COLUMN recur.jobs.schedule_id IS 'Its schedule, which may be gone; NULL for a one-off job.';
COMMENT ON COLUMN recur.jobs.schedule_name IS 'The name of its schedule.';
COMMENT ON COLUMN recur.jobs.owner IS 'The role that it runs as.';
COMMENT ON COLUMN recur.jobs.state IS 'pending, running, succeeded, failed, cancelled or expired.';
COMMENT ON COLUMN recur.jobs.scheduled_for IS 'The occurrence that it stands for, or its first run_at.';
COMMENT ON COLUMN recur.jobs.run_at IS 'When its next attempt is due.';
COMMENT ON COLUMN recur.jobs.started_at IS 'When its latest attempt started.';
COMMENT ON COLUMN recur.jobs.finished_at IS 'When it reached its final state.';
COMMENT ON COLUMN recur.jobs.attempt IS 'Attempts started. For a queue job, the fencing token.';
COMMENT ON COLUMN recur.jobs.max_attempts IS 'It fails for good after this many.';
COMMENT ON COLUMN recur.jobs.result IS 'The command tag of its last statement.';
COMMENT ON COLUMN recur.jobs.last_error IS 'The message of its latest failed attempt. See recur.job_errors.';
COMMENT ON COLUMN recur.jobs.command IS 'The SQL that it runs.';
COMMENT ON COLUMN recur.jobs.handler IS 'The function or procedure that it calls with payload.';
COMMENT ON COLUMN recur.jobs.queue IS 'Where it waits for a worker outside the server.';
COMMENT ON COLUMN recur.jobs.payload IS 'Its data.';
COMMENT ON COLUMN recur.jobs.unique_key IS 'An owner has at most one unfinished job with this key.';
COMMENT ON COLUMN recur.jobs.retry_delay IS 'The wait after a first failure. It doubles with each further one.';
COMMENT ON COLUMN recur.jobs.timeout IS 'The longest that one attempt may take.';
COMMENT ON COLUMN recur.jobs.expires_at IS 'It expires if it has not started by then.';
COMMENT ON COLUMN recur.jobs.lease_expires_at IS 'When the lease of a claimed queue job runs out.';
COMMENT ON COLUMN recur.jobs.manual IS 'It came from recur.trigger_now().';
COMMENT ON COLUMN recur.jobs.urgent IS 'It came from trigger_now() or retry(), and waits only for a running job of its schedule.';
COMMENT ON COLUMN recur.jobs.held IS 'Its schedule is paused, or another job of it goes first.';
COMMENT ON COLUMN recur.jobs.kept IS 'It is past retention, but among its schedule''s newest ten.';
COMMENT ON INDEX recur.jobs_ready IS 'What executors claim.';
COMMENT ON INDEX recur.jobs_queued IS 'What recur.claim() claims.';
COMMENT ON INDEX recur.jobs_running IS 'Finds lapsed leases and lost attempts.';
COMMENT ON INDEX recur.jobs_expiring IS 'Finds jobs that were not started in time.';
COMMENT ON INDEX recur.jobs_unique_key IS 'Enforces unique_key.';
COMMENT ON INDEX recur.jobs_unfinished IS 'A schedule''s unfinished jobs, in their turns.';
COMMENT ON INDEX recur.jobs_history IS 'A schedule''s finished jobs.';
COMMENT ON INDEX recur.jobs_aging IS 'What pruning looks at.';
COMMENT ON INDEX recur.jobs_kept IS 'What pruning has spared.';

COMMENT ON TABLE recur.job_errors IS 'One row for each failed attempt.';
COMMENT ON FUNCTION recur.delete_orphaned_errors IS 'Internal: deletes the errors whose job is gone.';
COMMENT ON TRIGGER delete_errors ON recur.jobs IS 'A job that is deleted by hand takes its errors along.';
COMMENT ON COLUMN recur.job_errors.job_id IS 'The job.';
COMMENT ON COLUMN recur.job_errors.attempt IS 'Which attempt, from 1.';
COMMENT ON COLUMN recur.job_errors.failed_at IS 'When it failed.';
COMMENT ON COLUMN recur.job_errors.sqlstate IS 'The error''s SQLSTATE.';
COMMENT ON COLUMN recur.job_errors.message IS 'The error''s message.';
COMMENT ON COLUMN recur.job_errors.detail IS 'The error''s DETAIL.';
COMMENT ON COLUMN recur.job_errors.hint IS 'The error''s HINT.';
COMMENT ON COLUMN recur.job_errors.context IS 'The error''s CONTEXT: where it was raised.';

COMMENT ON TABLE recur.skips IS 'One row for each run of occurrences that got no job.';
COMMENT ON COLUMN recur.skips.schedule_id IS 'The schedule, which may be gone.';
COMMENT ON COLUMN recur.skips.schedule_name IS 'The name of the schedule.';
COMMENT ON COLUMN recur.skips.owner IS 'The owner of the schedule.';
COMMENT ON COLUMN recur.skips.first_at IS 'The first occurrence skipped.';
COMMENT ON COLUMN recur.skips.last_at IS 'The last occurrence skipped.';
COMMENT ON COLUMN recur.skips.count IS 'How many were skipped.';
COMMENT ON COLUMN recur.skips.reason IS 'catch_up, max_backfill, overlap, paused or unscheduled.';
COMMENT ON COLUMN recur.skips.recorded_at IS 'When the row was last written. Retention counts from here.';
COMMENT ON COLUMN recur.skips.kept IS 'It is past retention, but among its schedule''s newest ten.';
COMMENT ON INDEX recur.skips_aging IS 'What pruning looks at.';
COMMENT ON INDEX recur.skips_kept IS 'What pruning has spared.';

COMMENT ON TABLE recur.requests IS 'Internal: changes that wait for a locked row. Normally empty.';
COMMENT ON COLUMN recur.requests.id IS 'Random.';
COMMENT ON COLUMN recur.requests.action IS 'cancel a running job, or settle which job of a schedule goes next.';
COMMENT ON COLUMN recur.requests.job_id IS 'The job to cancel.';
COMMENT ON COLUMN recur.requests.schedule_id IS 'The schedule to settle.';
COMMENT ON INDEX recur.requests_cancel IS 'Finds the cancel request of a job.';

CREATE FUNCTION recur.guard_direct_write() RETURNS trigger
    AS 'MODULE_PATHNAME', 'recur_guard_direct_write' LANGUAGE c;
COMMENT ON FUNCTION recur.guard_direct_write IS
    'Internal: refuses a direct write by all but superusers, and holds the workers during a restore.';

DO $$
DECLARE
    each_table text;
    readable text;
BEGIN
    FOR each_table, readable IN VALUES
        ('schedules', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('jobs', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('skips', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('job_errors', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = job_id)'),
        ('requests', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = job_id)')
    LOOP
        EXECUTE format($sql$
            ALTER TABLE recur.%1$I ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own_rows ON recur.%1$I FOR SELECT
                USING (%2$s OR pg_has_role('pg_monitor', 'USAGE'));
            COMMENT ON POLICY own_rows ON recur.%1$I IS
                'A role reads the rows of roles whose privileges it has; pg_monitor reads all.';
            CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON recur.%1$I
                FOR EACH STATEMENT EXECUTE FUNCTION recur.guard_direct_write();
            ALTER TABLE recur.%1$I ENABLE ALWAYS TRIGGER guard;
            COMMENT ON TRIGGER guard ON recur.%1$I IS 'Only a superuser may write directly.';
            CREATE TRIGGER guard_replica AFTER INSERT OR UPDATE OR DELETE ON recur.%1$I
                FOR EACH ROW EXECUTE FUNCTION recur.guard_direct_write();
            ALTER TABLE recur.%1$I ENABLE REPLICA TRIGGER guard_replica;
            COMMENT ON TRIGGER guard_replica ON recur.%1$I IS
                'The same for logical replication, which fires no statement triggers.';
        $sql$, each_table, readable);
    END LOOP;
END
$$;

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
    queue text = NULL
) RETURNS bigint AS 'MODULE_PATHNAME', 'recur_schedule' LANGUAGE c;
COMMENT ON FUNCTION recur.schedule IS
    'Creates or redefines a schedule and returns its id. An omitted argument takes its default.';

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

CREATE FUNCTION recur.tick(now timestamptz = clock_timestamp()) RETURNS bigint
    AS 'MODULE_PATHNAME', 'recur_tick' LANGUAGE c;
COMMENT ON FUNCTION recur.tick IS
    'The scheduler''s step by hand, for superusers. Returns the number of jobs enqueued.';

CREATE FUNCTION recur.enqueue(
    command text = NULL,
    run_at timestamptz = NULL,
    handler text = NULL,
    payload jsonb = '{}',
    max_attempts integer = 3,
    retry_delay interval = '10 seconds',
    timeout interval = NULL,
    unique_key text = NULL,
    queue text = NULL
) RETURNS bigint AS 'MODULE_PATHNAME', 'recur_enqueue' LANGUAGE c;
COMMENT ON FUNCTION recur.enqueue IS
    'Adds a one-off job, to run now or at run_at once this transaction commits. Returns its id.';

CREATE FUNCTION recur.cancel(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_cancel' LANGUAGE c;
COMMENT ON FUNCTION recur.cancel IS
    'Ends a pending job or interrupts a running one, at commit. False if there was nothing to do.';

CREATE FUNCTION recur.retry(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_retry' LANGUAGE c;
COMMENT ON FUNCTION recur.retry IS
    'Gives a failed, cancelled or expired job one more attempt, now. False for any other job.';

CREATE FUNCTION recur.current_job() RETURNS recur.jobs
    AS 'MODULE_PATHNAME', 'recur_current_job' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.current_job IS 'Inside a job, its own row; NULL elsewhere.';

CREATE FUNCTION recur.claim(queue text, max_jobs integer = 1, lease interval = '5 minutes')
    RETURNS SETOF recur.jobs AS 'MODULE_PATHNAME', 'recur_claim' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION recur.claim IS
    'Leases the caller''s oldest due jobs in a queue to a worker outside the server.';

CREATE FUNCTION recur.complete(job_id bigint, attempt integer) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_complete' LANGUAGE c;
COMMENT ON FUNCTION recur.complete IS
    'Marks a claimed job succeeded. Call it in the transaction that does the work: it raises if the lease is lost.';

CREATE FUNCTION recur.fail(job_id bigint, attempt integer, error text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_fail' LANGUAGE c;
COMMENT ON FUNCTION recur.fail IS 'Records a failed attempt of a claimed job. False if the lease is lost.';

CREATE FUNCTION recur.extend_lease(job_id bigint, attempt integer, lease interval) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_extend_lease' LANGUAGE c;
COMMENT ON FUNCTION recur.extend_lease IS
    'Makes a claimed job''s lease run for this long from now. False if the lease is lost.';


CREATE FUNCTION recur.can_plan(cron text, time_zone text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_can_plan' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.can_plan IS
    'Internal: false where the planner would raise an error, as for a zone that has vanished.';

CREATE FUNCTION recur.short_of_slots() RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_short_of_slots' LANGUAGE c;
COMMENT ON FUNCTION recur.short_of_slots IS
    'Internal: whether work waited for a worker slot in the last minute; NULL if not preloaded.';

CREATE FUNCTION recur.health()
    RETURNS TABLE (name text, ok boolean, value double precision, detail text, remedy text)
    LANGUAGE plpgsql ROWS 13 SET search_path = pg_catalog, pg_temp SET jit = off SET intervalstyle = postgres
AS $$
#variable_conflict use_column
DECLARE
    checked_at constant timestamptz := clock_timestamp();
    grace constant interval := '1 minute';
    short_of_slots constant boolean := recur.short_of_slots();
    here pg_database;
    enabled boolean;
    disabled_role record;
    loaders text;
    late_schedule record;
    waiting_schedule record;
    late_job record;
    late_queue record;
    locked_out record;
    future record;
    broken record;
BEGIN
    SELECT * INTO here FROM pg_database WHERE datname = current_database();

    -- What a worker would see, which this session's own value need not be.
    enabled := coalesce(
        (SELECT split_part(entry, '=', 2)
         FROM pg_db_role_setting, unnest(setconfig) entry
         WHERE setdatabase IN (here.oid, 0) AND setrole = 0 AND entry LIKE 'recur.enabled=%'
         ORDER BY setdatabase DESC LIMIT 1),
        (SELECT CASE WHEN source IN ('global', 'database', 'user', 'database user', 'client')
                     THEN boot_val ELSE reset_val END
         FROM pg_settings WHERE name = 'recur.enabled'));

    SELECT * INTO disabled_role
    FROM (SELECT DISTINCT ON (setrole) setrole::regrole AS role, split_part(entry, '=', 2)::boolean AS enabled
          FROM pg_db_role_setting, unnest(setconfig) entry
          WHERE setdatabase IN (here.oid, 0) AND setrole <> 0 AND entry LIKE 'recur.enabled=%'
          ORDER BY setrole, setdatabase DESC) settings
    WHERE NOT settings.enabled LIMIT 1;

    -- The lock of src/store/loading.cpp, read here because pg_locks also tells who has it.
    SELECT string_agg(pid::text, ', ' ORDER BY pid) INTO loaders
    FROM pg_locks
    WHERE locktype = 'advisory' AND database = here.oid AND objsubid = x'7263'::integer
      AND mode = 'RowExclusiveLock';

    SELECT name, checked_at - next_fire_at AS lag INTO late_schedule
    FROM recur.schedules
    WHERE next_fire_at < checked_at AND NOT paused AND NOT waiting AND problem IS NULL
    ORDER BY next_fire_at, id LIMIT 1;

    SELECT name, checked_at - next_fire_at AS lag INTO waiting_schedule
    FROM recur.schedules
    WHERE next_fire_at < checked_at AND NOT paused AND waiting
    ORDER BY next_fire_at, id LIMIT 1;

    SELECT id, checked_at - run_at AS lag INTO late_job
    FROM recur.jobs
    WHERE run_at < checked_at AND state = 'pending' AND NOT held AND queue IS NULL
    ORDER BY run_at, id LIMIT 1;

    SELECT queue, checked_at - run_at AS lag INTO late_queue
    FROM recur.jobs
    WHERE run_at < checked_at AND state = 'pending' AND NOT held AND queue IS NOT NULL
    ORDER BY run_at, id LIMIT 1;

    SELECT count(DISTINCT owner::text) AS count, min(owner::text) AS example INTO locked_out
    FROM (SELECT owner FROM recur.schedules WHERE NOT paused
          UNION ALL
          SELECT owner FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NULL
          UNION ALL
          SELECT owner FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NOT NULL) work
    WHERE recur.role_oid(owner) NOT IN (
        SELECT oid FROM pg_roles WHERE rolcanlogin AND has_database_privilege(oid, here.oid, 'CONNECT'));

    SELECT count(*) AS count, min(name) AS example INTO future
    FROM recur.schedules
    WHERE NOT paused AND next_fire_at > checked_at + grace
      AND CASE WHEN recur.can_plan(cron, time_zone) THEN
          next_fire_at > recur.cron_next(cron, greatest(checked_at + grace, starts_at), time_zone) END;

    SELECT count(*) AS count,
           min(format('"%s": %s', name,
                      coalesce(problem, format('cannot plan "%s" in time zone "%s"', cron, time_zone)))) AS example
    INTO broken
    FROM recur.schedules
    WHERE NOT paused AND (problem IS NOT NULL OR NOT recur.can_plan(cron, time_zone));

    RETURN QUERY
    SELECT name, ok, round(coalesce(value, 0), 3)::double precision,
           CASE WHEN NOT ok THEN detail END COLLATE "default", CASE WHEN NOT ok THEN remedy END
    FROM (VALUES
        ('preloaded', short_of_slots IS NOT NULL, (short_of_slots IS NOT NULL)::integer::numeric,
         'pg_recur is not preloaded, so nothing runs.',
         'Add pg_recur to shared_preload_libraries and restart the server.'),
        ('enabled', enabled AND NOT here.datistemplate, (enabled AND NOT here.datistemplate)::integer,
         CASE WHEN enabled THEN 'A template database runs no jobs.' ELSE 'recur.enabled is off.' END,
         format(CASE WHEN enabled THEN 'ALTER DATABASE %I IS_TEMPLATE false'
                     ELSE 'ALTER DATABASE %I SET recur.enabled = on' END, here.datname)),
        ('enabled_for_roles', disabled_role.role IS NULL, (disabled_role.role IS NULL)::integer,
         format('recur.enabled is off for role %s, so its jobs wait.', disabled_role.role),
         format('ALTER ROLE %s IN DATABASE %I SET recur.enabled = on', disabled_role.role, here.datname)),
        ('primary', NOT pg_is_in_recovery(), (NOT pg_is_in_recovery())::integer,
         'This server is a standby, so nothing runs here.',
         'Check the primary. Jobs start here by themselves after promotion.'),
        ('worker_shortage', short_of_slots IS NOT TRUE, short_of_slots::integer,
         'Work waited for a background worker slot in the last minute.',
         format('Raise max_worker_processes, now %s, and restart the server. pg_recur needs %s of them.',
                current_setting('max_worker_processes'), current_setting('recur.max_executors')::integer + 3)),
        ('restore_hold', loaders IS NULL, (loaders IS NOT NULL)::integer,
         format('The workers are held because process %s loaded rows into the recur tables.', loaders),
         'Let the restore finish, and close its connection.'),
        ('schedule_lag', (late_schedule.lag > grace) IS NOT TRUE, extract(epoch FROM late_schedule.lag),
         format('Schedule "%s" is overdue by %s.', late_schedule.name, late_schedule.lag::interval(0)),
         'Mend the checks above. Then look for an open transaction that has changed the schedule.'),
        ('overlap_lag', (waiting_schedule.lag > grace) IS NOT TRUE, extract(epoch FROM waiting_schedule.lag),
         format('Schedule "%s" has waited %s for its own unfinished job.',
                waiting_schedule.name, waiting_schedule.lag::interval(0)),
         'If that job is stuck, recur.cancel() it and set a timeout. If this is normal, use overlap => ''forbid''.'),
        ('job_lag', (late_job.lag > grace) IS NOT TRUE, extract(epoch FROM late_job.lag),
         format('Job %s is overdue by %s.', late_job.id, late_job.lag::interval(0)),
         'Mend the checks above. If running jobs take every executor, raise recur.max_executors.'),
        ('queue_lag', (late_queue.lag > grace) IS NOT TRUE, extract(epoch FROM late_queue.lag),
         format('Queue "%s" has a job that is overdue by %s.', late_queue.queue, late_queue.lag::interval(0)),
         'Start more workers that call recur.claim() for this queue.'),
        ('locked_out_owners', locked_out.count = 0, locked_out.count,
         format('Jobs cannot connect as role "%s".', locked_out.example),
         CASE WHEN locked_out.example LIKE '% (missing)'
              THEN 'The role is gone, and a new one of its name gets nothing. As a superuser, unschedule its work, '
                   'or read the commands and UPDATE the owner in recur.schedules and recur.jobs.'
              ELSE 'Give the role LOGIN and CONNECT, or unschedule its work and schedule it again as another role.'
         END),
        ('future_schedules', future.count = 0, future.count,
         format('Schedule "%s" will pass over its coming runs, as after the clock was set back.', future.example),
         'Check the clock. If it is right, unschedule the schedule and create it again; occurrences may then repeat.'),
        ('broken_schedules', broken.count = 0, broken.count,
         format('Schedule %s.', broken.example),
         'Mend the cause, or define the schedule again with recur.schedule().')
    ) checks (name, ok, value, detail, remedy);
END
$$;
COMMENT ON FUNCTION recur.health IS
    'One row for each thing that can keep jobs from running. A check that is not ok has a detail and a remedy.';

CREATE FUNCTION recur.local_time(instant timestamptz, time_zone text) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_local_time' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.local_time IS
    'Internal: an instant as the clocks of a zone show it; NULL for an unknown zone.';

CREATE VIEW recur.status WITH (security_invoker) AS
SELECT s.name,
       CASE WHEN recur.can_plan(s.cron, 'UTC')
            THEN regexp_replace(recur.cron_describe(s.cron), '^(.{57}).{4,}', '\1...')
            ELSE s.cron
       END AS description,
       CASE WHEN NOT s.paused THEN recur.local_time(s.next_fire_at, s.time_zone) END AS next_run,
       finished.states[1] COLLATE "default" AS last_outcome,
       finished.durations[1]::interval(3) AS last_duration,
       CASE WHEN getdatabaseencoding() = 'UTF8' AND pg_client_encoding() = 'UTF8'
            THEN translate(finished.marks, '+x', convert_from('\xe29c93e29c97', 'UTF8'))
            ELSE finished.marks
       END AS recent,
       CASE WHEN s.paused THEN 'paused'
            WHEN s.next_fire_at IS NULL THEN 'never fires'
            WHEN s.problem IS NOT NULL OR NOT recur.can_plan(s.cron, s.time_zone) THEN 'failing'
            WHEN finished.decisive = 'failed' OR unfinished.retrying THEN 'failing'
            WHEN finished.decisive = 'expired' THEN 'late'
            WHEN least(s.next_fire_at, unfinished.due_at) < statement_timestamp() - interval '1 minute'
                THEN 'late'
            ELSE 'ok'
       END AS verdict
FROM recur.schedules s
LEFT JOIN LATERAL (
    -- The rows arrive newest first. An ORDER BY in each aggregate would sort again for every schedule.
    SELECT array_agg(state) AS states,
           array_agg(duration) AS durations,
           (array_agg(state) FILTER (WHERE state <> 'cancelled'))[1] AS decisive,
           reverse(string_agg(CASE state WHEN 'succeeded' THEN '+' WHEN 'failed' THEN 'x'
                                         WHEN 'cancelled' THEN 'c' ELSE 'e' END, '')) AS marks
    FROM (SELECT j.state, j.finished_at - j.started_at AS duration
          FROM recur.jobs j
          -- With "=" the planner may walk the whole primary key backwards instead of jobs_history.
          WHERE j.schedule_id BETWEEN s.id AND s.id AND j.finished_at IS NOT NULL
          ORDER BY j.schedule_id DESC, j.id DESC
          LIMIT 10) newest
) finished ON true
LEFT JOIN LATERAL (
    SELECT bool_or(j.last_error IS NOT NULL) AS retrying,
           min(j.run_at) FILTER (WHERE j.state = 'pending') AS due_at
    FROM recur.jobs j
    WHERE j.schedule_id = s.id AND j.finished_at IS NULL AND NOT j.held
) unfinished ON true
ORDER BY s.name;

COMMENT ON VIEW recur.status IS 'How each schedule is doing. See also recur.health().';
COMMENT ON COLUMN recur.status.name IS 'The schedule.';
COMMENT ON COLUMN recur.status.description IS 'Its cron in words, cut at 60 characters.';
COMMENT ON COLUMN recur.status.next_run IS 'Its next occurrence, in its own time zone; NULL while paused.';
COMMENT ON COLUMN recur.status.last_outcome IS 'The state of its newest finished job.';
COMMENT ON COLUMN recur.status.last_duration IS 'From the start of that job''s last attempt until it finished.';
COMMENT ON COLUMN recur.status.recent IS
    'Its newest ten finished jobs, oldest first: a tick (or +) succeeded, a cross (or x) failed, c cancelled, e expired.';
COMMENT ON COLUMN recur.status.verdict IS 'ok, failing, late (by over a minute), paused or never fires.';

CREATE FUNCTION recur.forecast(horizon interval = '1 day', slot interval = NULL, after timestamptz = now())
    RETURNS TABLE (slot_start timestamptz, runs bigint, bar text)
    LANGUAGE plpgsql STABLE ROWS 25 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    most_slots constant integer := 10000;
    bar_width constant integer := 40;
    first_edge timestamptz;
    until timestamptz;
    edges timestamptz[];
BEGIN
    IF (horizon BETWEEN '1 second' AND '10 years') IS NOT TRUE THEN
        RAISE EXCEPTION 'horizon is out of range'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give an interval from 1 second to 10 years.';
    END IF;
    IF (after BETWEEN '0001-01-01+00' AND '9999-12-31+00') IS NOT TRUE THEN
        RAISE EXCEPTION 'after is out of range'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give a date and time, or leave the argument out.';
    END IF;
    slot := coalesce(slot, (
        SELECT min(width)
        FROM unnest('{1s, 5s, 15s, 1min, 5min, 15min, 1h, 6h, 1day, 7days, 1mon, 1year}'::interval[]) width
        WHERE horizon <= width * 60));
    IF slot NOT BETWEEN greatest('1 second', horizon / most_slots) AND '10 years'
       OR least(date_trunc('month', slot), date_trunc('day', slot) - date_trunc('month', slot),
                slot - date_trunc('day', slot)) < '0' THEN
        RAISE EXCEPTION 'slot is out of range'
            USING ERRCODE = 'invalid_parameter_value',
                  HINT = format('Give an interval from 1 second to 10 years that makes at most %s slots.', most_slots);
    END IF;

    -- Slots follow the session's calendar, so a slot of a day starts at midnight all year.
    until := after + horizon;
    first_edge := CASE WHEN date_trunc('month', slot) > '0' THEN date_trunc('month', after)
                       WHEN slot >= '1 day' THEN date_trunc('day', after)
                       ELSE date_bin(slot, after, date_trunc('day', after)) END;
    edges := ARRAY(SELECT generate_series(first_edge, until, slot));

    RETURN QUERY
    -- Each step counts a whole slot, so an every-second schedule costs no more than an hourly one.
    WITH RECURSIVE steps (cron, time_zone, schedules, number, runs, next_at) AS (
        SELECT cron, time_zone, schedules, 0, 0::bigint,
               CASE WHEN NOT recur.can_plan(cron, time_zone) THEN NULL
                    WHEN next_fire_at > after THEN next_fire_at
                    ELSE recur.cron_next(cron, after, time_zone) END
        FROM (SELECT cron, time_zone, next_fire_at, count(*) AS schedules
              FROM recur.schedules
              WHERE next_fire_at <= until AND NOT paused AND problem IS NULL
              GROUP BY cron, time_zone, next_fire_at) alike
        UNION ALL
        SELECT s.cron, s.time_zone, s.schedules, n, s.schedules * (1 + plan.skipped), plan.next_fire_at
        FROM (SELECT * FROM steps WHERE next_at <= until) s,
             width_bucket(s.next_at, edges) n,
             recur.cron_plan(s.cron, s.next_at, least(edges[n + 1] - interval '1 microsecond', until),
                             s.time_zone) plan
    ), totals AS (
        SELECT number, sum(each.runs)::bigint AS total
        FROM (SELECT number, steps.runs FROM steps
              UNION ALL
              SELECT width_bucket(run_at, edges), 1 FROM recur.jobs
              WHERE state = 'pending' AND NOT held AND queue IS NULL AND run_at > after AND run_at <= until
              UNION ALL
              SELECT width_bucket(run_at, edges), 1 FROM recur.jobs
              WHERE state = 'pending' AND NOT held AND queue IS NOT NULL AND run_at > after AND run_at <= until
             ) each
        GROUP BY number
    )
    SELECT edges[number], coalesce(total, 0),
           coalesce(repeat('#', ceil(bar_width * total::numeric / max(total) OVER ())::integer), '')
    FROM generate_subscripts(edges, 1) number
    LEFT JOIN totals USING (number)
    ORDER BY number;
END
$$;
COMMENT ON FUNCTION recur.forecast IS
    'Counts the coming occurrences and pending jobs in each time slot, with a bar. The slot defaults to a round length.';

-- Follows pg_cron's parser, not its manual: each field is read as far as it makes sense, and the
-- rest of it is dropped, like all that comes after the fifth.
CREATE FUNCTION recur.translate_pg_cron(schedule text, match_both_days boolean, OUT cron text, OUT notes text[])
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
AS $$
DECLARE
    months constant text[] := '{jan, feb, mar, apr, may, jun, jul, aug, sep, oct, nov, dec}';
    weekdays constant text[] := '{sun, mon, tue, wed, thu, fri, sat}';
    part constant text := '(?:\*|\d+-\d+)(?:/\d+)?|\d+';
    line constant text := btrim(regexp_replace(schedule, '^(\s*#[^\n]*\n)*', ''), E' \t\r\n') COLLATE "C";
    words constant text[] := regexp_split_to_array(line, '\s+');
    seconds constant integer := substring(lower(line COLLATE "C") FROM '^\+?0*(\d\d?)\s*seconds?$');
    fields text[];
    field text;
    known text;
    ignored text[] := '{}';
BEGIN
    notes := '{}';
    IF seconds BETWEEN 1 AND 59 THEN
        cron := format(CASE WHEN 60 % seconds = 0 THEN '*/%s * * * * *' ELSE 'extended every %s seconds' END, seconds);
        notes := '{"The period now follows the clock, not the previous run."}';
        RETURN;
    ELSIF words[1] IN ('@reboot', '@restart') THEN
        RAISE EXCEPTION 'pg_recur has no schedule for the start of the server'
            USING ERRCODE = 'feature_not_supported', HINT = 'Run the command from the script that starts it.';
    ELSIF line LIKE '@%' THEN
        fields := string_to_array(CASE WHEN words[1] IN ('@yearly', '@annually') THEN '0 0 1 1 *'
                                       WHEN words[1] = '@monthly' THEN '0 0 1 * *'
                                       WHEN words[1] = '@weekly' THEN '0 0 * * 0'
                                       WHEN words[1] IN ('@daily', '@midnight') THEN '0 0 * * *'
                                       WHEN words[1] = '@hourly' THEN '0 * * * *' END, ' ') || words[2:];
    ELSE
        fields := words;
    END IF;

    FOR i IN 1..5 LOOP
        field := lower(fields[i] COLLATE "C");
        CONTINUE WHEN i = 3 AND field = '$';
        known := field;
        FOR n IN 1..CASE i WHEN 4 THEN 12 WHEN 5 THEN 7 ELSE 0 END LOOP
            -- Padded to the name's length, so that what is left over can be quoted as it was written.
            known := CASE i WHEN 4 THEN regexp_replace(known, '\m' || months[n] || '\M', lpad(n::text, 3), 'g')
                            ELSE regexp_replace(known, '\m' || weekdays[n] || '\M', lpad((n - 1)::text, 3), 'g') END;
        END LOOP;
        known := left(known, length(substring(replace(known, ' ', '0') FROM format('^(?:%s)(?:,(?:%1$s))*', part))));
        IF length(known) IS NULL OR substr(field, length(known) + 1) ~ '^[,/]'
           OR (known !~ '\*$' AND substr(field, length(known) + 1) ~ '^[a-z]') THEN
            RAISE EXCEPTION 'pg_cron itself cannot read the schedule "%"', schedule
                USING ERRCODE = 'invalid_parameter_value', HINT = 'Mend it with cron.alter_job().';
        END IF;
        IF length(known) < length(field) THEN
            ignored := ignored || substr(fields[i], length(known) + 1);
        END IF;
        IF EXISTS (SELECT FROM regexp_matches(known, '(\d+)- *(\d+)', 'g') ends
                   WHERE ends[1]::numeric > ends[2]::numeric) THEN
            RAISE EXCEPTION 'a range in "%" runs backwards, and pg_cron does not wrap it', fields[i]
                USING ERRCODE = 'invalid_parameter_value',
                      HINT = 'Write it as a list, or schedule it as "extended" text, where ranges wrap.';
        END IF;
        fields[i] := replace(known, ' ', '');
    END LOOP;
    ignored := ignored || nullif(array_to_string(fields[6:], ' '), '');
    notes := ARRAY(SELECT format('pg_cron ignores "%s" in the schedule, so it is left out.', piece)
                   FROM unnest(ignored) piece WHERE piece IS NOT NULL);

    -- Here pg_cron wants both day fields to match, and pg_recur either. They agree only if one
    -- field takes every day, which 31 runs in January 2000 show.
    IF '*' NOT IN (fields[3], fields[5]) AND (match_both_days OR fields[3] LIKE '*%' OR fields[5] LIKE '*%') THEN
        IF (recur.cron_plan('0 0 * * ' || fields[5], '1999-12-31 12:00+00', '2000-01-31+00')).skipped = 31 THEN
            fields[5] := '*';
        ELSIF (recur.cron_plan('0 0 ' || replace(fields[3], '$', '31') || ' * *',
                               '1999-12-31 12:00+00', '2000-01-31+00')).skipped = 31 THEN
            fields[3] := '*';
        ELSE
            RAISE EXCEPTION 'pg_cron runs "%" only on days that match both day fields, and pg_recur would run it on either', line
                USING ERRCODE = 'feature_not_supported',
                      HINT = 'Keep one day field, and test the other in the command.';
        END IF;
    END IF;

    cron := array_to_string(fields[:5], ' ');
    IF fields[3] = '$' THEN
        cron := 'extended ' || replace(cron, '$', 'L');
    END IF;
END
$$;
COMMENT ON FUNCTION recur.translate_pg_cron IS
    'Internal: cron text that fires when pg_cron fires this schedule, or an error that says why there is none.';

CREATE FUNCTION recur.can_create(name text, command text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_can_create' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.can_create IS
    'Internal: whether a name is free. Raises what recur.schedule() would for a bad name or command.';

CREATE FUNCTION recur.import_pg_cron(dry_run boolean = true)
    RETURNS TABLE (jobid bigint, outcome text, name text, owner text, cron text, time_zone text,
                   paused boolean, note text, run_there text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
AS $$
DECLARE
    by_superuser constant boolean := (SELECT rolsuper FROM pg_roles WHERE rolname = current_user);
    -- Only what this pg_cron defines and the caller may see.
    settings constant jsonb :=
        (SELECT coalesce(jsonb_object_agg(s.name, s.setting), '{}') FROM pg_settings s WHERE s.name LIKE 'cron.%');
    job record;
    job_role pg_roles;
    existing recur.schedules;
    server text;
    differs boolean;
    is_here boolean;
    place text;
    names text[];
    given jsonb := '{}';  -- the names handed out so far, as keys, each after its place
    notes text[];
    new_id bigint;
    hint text;
    detail text;
BEGIN
    IF dry_run IS NULL THEN
        RAISE EXCEPTION 'dry_run must not be null'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give true for a report, or false to import.';
    END IF;
    -- Without the extension, cron.job could be anybody's view, and would run as the caller.
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_cron') THEN
        RAISE EXCEPTION 'pg_cron is not installed in this database'
            USING ERRCODE = 'object_not_in_prerequisite_state',
                  HINT = 'Call this in the database that cron.database_name names.';
    END IF;
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE EXCEPTION 'cannot import jobs in a read-only transaction'
            USING ERRCODE = 'read_only_sql_transaction', HINT = 'Only a dry run works here.';
    END IF;

    FOR job IN SELECT j.*, nullif(btrim(j.jobname, E' \t\r\n'), '') IS NOT NULL AS is_named
               FROM cron.job j ORDER BY j.jobid
    LOOP
        jobid := job.jobid;
        name := CASE WHEN job.is_named THEN job.jobname::text ELSE 'pg_cron_' || job.jobid END;
        owner := job.username;
        paused := NOT job.active;
        SELECT NULL, NULL, NULL INTO cron, time_zone, run_there;
        BEGIN
            -- When it fires.
            SELECT t.cron, t.notes INTO cron, notes
            FROM recur.translate_pg_cron(job.schedule, settings @> '{"cron.match_dom_and_dow": "on"}') t;
            cron := recur.cron_canonical(cron);
            time_zone := coalesce(nullif(nullif(current_setting('cron.timezone', true), ''), 'GMT'), 'UTC');
            IF time_zone ~* '^UTC[+-]' OR NOT recur.can_plan(cron, time_zone) THEN
                RAISE EXCEPTION 'cron.timezone is "%", which is not an IANA zone', time_zone
                    USING HINT = 'Set it to one, such as Europe/Paris.';
            ELSIF time_zone <> 'UTC' AND NOT settings ? 'cron.timezone' THEN
                notes := notes || text 'This pg_cron ignores cron.timezone and ran the job in UTC; the schedule follows the setting.';
            END IF;

            -- Where it runs, and as whom.
            server := CASE WHEN NOT settings @> '{"cron.use_background_workers": "on"}'
                                AND (lower(job.nodename) !~ '^(localhost|127\.0\.0\.1|::1|[/@].*|)$'
                                     OR job.nodeport <> current_setting('port')::integer)
                           THEN format(' on %s:%s', job.nodename, job.nodeport) END;
            place := concat(format('database "%s"', job.database), server);
            is_here := server IS NULL AND job.database = current_database();
            SELECT * INTO job_role FROM pg_roles WHERE rolname = job.username;
            IF job.username <> current_user AND NOT by_superuser THEN
                RAISE EXCEPTION 'the job belongs to another role' USING HINT = 'Import as that role or as a superuser.';
            ELSIF server IS NOT NULL THEN
                NULL;  -- that server has its own roles and databases
            ELSIF job_role.oid IS NULL THEN
                RAISE EXCEPTION 'role "%" does not exist', owner
                    USING HINT = 'Give the job another with cron.alter_job(), or remove it.';
            ELSIF NOT job_role.rolcanlogin OR NOT has_database_privilege(job_role.oid, job.database, 'CONNECT') THEN
                RAISE EXCEPTION 'role "%" cannot connect to %', owner, place USING HINT = 'Give it LOGIN and CONNECT.';
            ELSIF job_role.rolsuper AND settings @> '{"cron.enable_superuser_jobs": "off"}' THEN
                RAISE EXCEPTION 'cron.enable_superuser_jobs forbids this job'
                    USING HINT = 'Give it another role with cron.alter_job().';
            END IF;

            -- Its name. A second run finds the schedule under the same two.
            names := ARRAY(SELECT n FROM unnest(ARRAY[name, format('%s (%s)', name, owner)]) n
                           WHERE NOT given ? (place || n));
            SELECT * INTO existing FROM recur.schedules s
            WHERE is_here AND s.name = ANY (names) AND recur.role_oid(s.owner) = job_role.oid
            ORDER BY s.command = job.command DESC NULLS LAST, s.name LIMIT 1;
            differs := (existing.command, existing.cron, lower(existing.time_zone))
                       IS DISTINCT FROM (job.command, cron, lower(time_zone));
            IF existing.id IS NULL THEN
                -- can_create() also checks the command, so it comes first.
                names := ARRAY(SELECT n FROM unnest(names) n
                               WHERE CASE WHEN recur.can_create(n, job.command) THEN true ELSE NOT is_here END);
            ELSIF differs AND job.active THEN
                RAISE EXCEPTION 'its owner already has a schedule "%" with another definition', existing.name
                    USING HINT = 'Unless that has replaced this job, unschedule it and import again.';
            ELSE
                names := ARRAY[existing.name];
            END IF;
            IF names = '{}' THEN
                RAISE EXCEPTION 'the name is taken' USING HINT = 'Schedule the job under another name.';
            ELSIF names[1] <> name THEN
                notes := notes || format('The name "%s" is taken.', name);
                name := names[1];
            END IF;

            notes := notes || text 'A run missed while the server is down will now fire late.';
            IF job.command ~* '\mcron"?\s*\.' THEN
                notes := notes || text 'Its command still refers to pg_cron.';
            END IF;
            IF job.active AND settings @> '{"cron.launch_active_jobs": "off"}' THEN
                notes := notes || text 'cron.launch_active_jobs does not hold it back any more.';
            END IF;

            IF NOT is_here THEN
                outcome := 'elsewhere';
                -- One transaction, so that nothing is scheduled as the caller if the role is missing there.
                run_there := format(
                    'BEGIN; SET LOCAL ROLE %I; SELECT recur.schedule(%2$L, %L, %L, %L, max_attempts => 1)%s '
                    'WHERE NOT EXISTS (SELECT FROM recur.schedules WHERE name = %2$L); COMMIT;',
                    owner, name, cron, job.command, time_zone,
                    CASE WHEN paused THEN format(', recur.pause(%L)', name) END);
                notes := format('Run run_there in %s, and if it returns a row, here: '
                                'SELECT cron.alter_job(%s, active => false).',
                                place, jobid) || notes;
            ELSIF existing.id IS NOT NULL AND NOT job.active THEN
                outcome := 'already imported';
                paused := existing.paused;
                notes := ARRAY[CASE WHEN differs THEN 'The schedule of this name has another definition by now.' END];
            ELSE
                IF job.active AND NOT has_function_privilege(
                        'cron.alter_job(bigint, text, text, text, text, boolean)', 'EXECUTE') THEN
                    RAISE EXCEPTION 'you may not deactivate the job in pg_cron, so it would run twice'
                        USING HINT = 'Import as a superuser, or have one grant you EXECUTE on cron.alter_job.';
                END IF;
                IF existing.paused THEN
                    notes := notes || text 'Its paused schedule is resumed.';
                END IF;
                IF NOT has_schema_privilege(job_role.oid, 'recur', 'USAGE') THEN
                    notes := notes || text 'To see or change it, its owner needs USAGE on schema recur.';
                END IF;
                outcome := CASE WHEN dry_run THEN 'would import' ELSE 'imported' END;
            END IF;

            IF outcome = 'imported' THEN
                IF existing.id IS NULL THEN
                    new_id := recur.schedule(name, cron, job.command, time_zone, max_attempts => 1);
                    -- schedule() is an upsert, and one that was made meanwhile must not change hands.
                    IF new_id <> currval('recur.schedules_id_seq') THEN
                        RAISE EXCEPTION 'the name was taken during the import' USING HINT = 'Import again.';
                    END IF;
                    -- No other session has seen the row, so nothing ever runs as the caller.
                    IF job.username <> current_user THEN
                        UPDATE recur.schedules s SET owner = job.username::recur.role WHERE s.id = new_id;
                    END IF;
                END IF;
                IF job.active THEN
                    PERFORM recur.resume(name);
                    PERFORM cron.alter_job(job.jobid, NULL::text, NULL::text, NULL::text, NULL::text, false);
                ELSE
                    PERFORM recur.pause(name);
                END IF;
            END IF;
            given := given || jsonb_build_object(place || name, true);
            note := nullif(array_to_string(notes, ' '), '');
        EXCEPTION WHEN OTHERS THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
            outcome := 'cannot import';
            note := concat_ws(' ', SQLERRM || '.', nullif(detail, ''), nullif(hint, ''));
        END;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION recur.import_pg_cron IS
    'Reports what each pg_cron job would become. With dry_run => false, creates the schedules and deactivates the jobs.';

-- USAGE on the schema is the gate. Behind it, a role reads its own rows, writes none, and calls the
-- functions. The installer's default privileges are undone first: TRIGGER on a table, say, would let
-- a role remove its guard.
DO $$
DECLARE
    member record;
    grantee regrole;
BEGIN
    FOR member IN
        SELECT CASE WHEN p.oid IS NULL THEN 'TABLE ' || c.oid::regclass ELSE 'ROUTINE ' || p.oid::regprocedure END AS name,
               CASE WHEN p.oid IS NULL THEN 'SELECT' WHEN p.prorettype <> 'trigger'::regtype THEN 'EXECUTE' END AS for_all,
               coalesce(c.relacl, p.proacl) AS acl, coalesce(c.relowner, p.proowner) AS owner
        FROM pg_depend d
        LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
        LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (d.classid, d.objid)
        WHERE d.refclassid = 'pg_extension'::regclass AND d.deptype = 'e'
          AND d.refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_recur')
          AND (c.relkind IN ('r', 'v', 'S') OR p.oid IS NOT NULL)
    LOOP
        FOR grantee IN SELECT DISTINCT a.grantee FROM aclexplode(member.acl) a WHERE a.grantee NOT IN (0, member.owner) LOOP
            EXECUTE format('REVOKE ALL ON %s FROM %s', member.name, grantee);
        END LOOP;
        EXECUTE format('REVOKE ALL ON %s FROM PUBLIC', member.name);
        IF member.for_all IS NOT NULL THEN
            EXECUTE format('GRANT %s ON %s TO PUBLIC', member.for_all, member.name);
        END IF;
    END LOOP;
END
$$;
-- Tells the launcher of this database, or warns that there is no launcher.
CREATE FUNCTION recur.announce_install() RETURNS void
    AS 'MODULE_PATHNAME', 'recur_announce_install' LANGUAGE c;
SELECT recur.announce_install();
DROP FUNCTION recur.announce_install();
