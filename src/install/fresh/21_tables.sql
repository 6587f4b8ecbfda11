-- The tables that 0.1.0 had too. update/21_tables.sql must arrive at the same, and
-- src/table/schema.h must name every column and index.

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
    priority integer NOT NULL DEFAULT 3 CHECK (priority BETWEEN 1 AND 5),
    limit_name text COLLATE "C",
    limit_key text COLLATE "C",
    on_failure text,
    calendar text COLLATE "C",
    when_closed text NOT NULL DEFAULT 'skip' CHECK (when_closed IN ('skip', 'next', 'previous')),
    ends_at timestamptz,
    spread interval,
    retention interval,
    expect_every interval,
    watched_since timestamptz,
    predecessor_id bigint,
    out_of_turn boolean NOT NULL DEFAULT false,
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
        CHECK (state IN ('pending', 'running', 'succeeded', 'failed', 'cancelled', 'expired', 'skipped')),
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
    priority integer NOT NULL DEFAULT 3 CHECK (priority BETWEEN 1 AND 5),
    limit_name text COLLATE "C",
    limit_key text COLLATE "C",
    blocked_by text COLLATE "C" CHECK (blocked_by IN ('pause', 'overlap', 'limit', 'unique_key', 'step')),
    run_id bigint,
    step text COLLATE "C",
    output jsonb,
    on_failure text,
    run_state text COLLATE "C",
    run_finished_at timestamptz,
    extra_attempts integer NOT NULL DEFAULT 0,
    CONSTRAINT jobs_one_kind_check CHECK (num_nonnulls(command, handler, queue) = 1),
    CONSTRAINT jobs_attempt_check CHECK (attempt BETWEEN 0 AND max_attempts),
    CONSTRAINT jobs_finished_check CHECK ((finished_at IS NULL) = (state IN ('pending', 'running'))),
    CONSTRAINT jobs_running_check
        CHECK (state <> 'running' OR (attempt > 0 AND started_at IS NOT NULL AND NOT held))
);

CREATE INDEX jobs_running ON recur.jobs (lease_expires_at) WHERE state = 'running';
CREATE INDEX jobs_expiring ON recur.jobs (expires_at)
    WHERE expires_at IS NOT NULL AND state = 'pending';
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
    started_at timestamptz,
    PRIMARY KEY (job_id, attempt)
);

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
    action text NOT NULL
        CHECK (action IN ('cancel', 'settle', 'settle_all', 'limit', 'limit_all', 'unique_key', 'run', 'notify')),
    job_id bigint CHECK ((job_id IS NOT NULL) = (action = 'cancel')),
    schedule_id bigint CHECK ((schedule_id IS NOT NULL) = (action = 'settle')),
    subject_id bigint,
    limit_name text COLLATE "C",
    limit_key text COLLATE "C",
    due_at timestamptz NOT NULL DEFAULT '-infinity'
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

