-- The tables of 0.2.0, brought to what schema/tables creates. Constant defaults rewrite nothing.

ALTER TABLE recur.schedules
    ADD search_path text,
    ADD after text[],
    ADD new_rows_of text,
    ADD bookmark bigint,
    ADD last_day date,
    ADD last_period_end timestamptz;

CREATE TABLE recur.removed_schedules (
    name text COLLATE "C" NOT NULL,
    schedule_id bigint NOT NULL,
    owner recur.role NOT NULL,
    cron text NOT NULL,
    time_zone text NOT NULL,
    last_due_at timestamptz,
    last_day date,
    last_period_end timestamptz,
    passed_until timestamptz,
    new_rows_of text,
    bookmark bigint,
    PRIMARY KEY (name, schedule_id)
);

CREATE INDEX schedules_with_after ON recur.schedules (id)
    WHERE after IS NOT NULL;

ALTER TABLE recur.jobs
    ADD day date,
    ADD period_start timestamptz,
    ADD period_end timestamptz,
    ADD search_path text,
    ADD awaits text COLLATE "C",
    ADD is_open_failure boolean NOT NULL DEFAULT false,
    ADD handles_failure boolean NOT NULL DEFAULT false,
    ADD new_rows_of text,
    ADD delivery_key uuid,
    DROP CONSTRAINT jobs_blocked_by_check,
    ADD CONSTRAINT jobs_blocked_by_check
        CHECK (blocked_by IN ('pause', 'overlap', 'limit', 'unique_key', 'step', 'schedule', 'writers', 'bookmark'));

DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class, pg_options_to_table(reloptions)
                   WHERE oid = 'recur.jobs'::regclass AND option_name = 'fillfactor') THEN
        ALTER TABLE recur.jobs SET (fillfactor = 60);
    END IF;
END
$$;

DROP INDEX IF EXISTS recur.jobs_key_holder, recur.jobs_limit_running, recur.requests_due, recur.requests_by_limit;

CREATE INDEX jobs_key_holder ON recur.jobs (owner, unique_key, id)
    WHERE unique_key IS NOT NULL AND finished_at IS NULL AND blocked_by IS DISTINCT FROM 'unique_key';

CREATE INDEX jobs_limit_running ON recur.jobs (limit_name, limit_key, started_at)
    WHERE limit_name IS NOT NULL AND state = 'running';

CREATE INDEX jobs_key_runs ON recur.jobs (owner, unique_key, id)
    WHERE unique_key IS NOT NULL AND run_state IS NOT NULL AND run_finished_at IS NULL;

CREATE INDEX jobs_awaiting ON recur.jobs (awaits, scheduled_for, id)
    WHERE awaits IS NOT NULL;

CREATE INDEX jobs_handling_failures ON recur.jobs (id)
    WHERE handles_failure;

CREATE INDEX jobs_open_failures ON recur.jobs (schedule_id, scheduled_for)
    WHERE is_open_failure;

-- The empty key is the same as none.
UPDATE recur.schedules SET limit_key = NULL WHERE limit_key = '';
UPDATE recur.jobs SET limit_key = NULL WHERE limit_key = '' AND state <> 'succeeded';

ALTER TABLE recur.skips
    ADD unfilled tstzmultirange,
    DROP CONSTRAINT skips_reason_check,
    ADD CONSTRAINT skips_reason_check
        CHECK (reason IN ('catch_up', 'max_backfill', 'overlap', 'paused', 'unscheduled', 'retimed'));

CREATE INDEX skips_unfilled ON recur.skips (schedule_id, first_at)
    WHERE unfilled IS NOT NULL;

ALTER TABLE recur.requests
    ADD made_at timestamptz NOT NULL DEFAULT now(),
    DROP CONSTRAINT requests_action_check,
    DROP CONSTRAINT requests_check1;

CREATE INDEX requests_due ON recur.requests (due_at, made_at);

CREATE INDEX requests_by_limit ON recur.requests (limit_name, limit_key, due_at, made_at)
    WHERE limit_name IS NOT NULL;

ALTER TABLE recur.steps
    ADD is_over boolean NOT NULL DEFAULT false,
    ADD is_broken boolean NOT NULL DEFAULT false,
    ADD awaits text COLLATE "C";

CREATE INDEX steps_awaiting ON recur.steps (run_id, awaits) WHERE awaits IS NOT NULL;

CREATE TABLE recur.job_positions (
    job_id bigint PRIMARY KEY,
    first_attempt integer NOT NULL,
    statements integer NOT NULL,
    has_written boolean NOT NULL,
    safe_to_repeat boolean NOT NULL,
    obstacle text,
    unlogged_epoch text,
    new_indexes text[],
    snooze interval,
    result text,
    done bigint,
    total bigint,
    note text
);

CREATE TABLE recur.ranges (
    run_id bigint PRIMARY KEY,
    schedule_id bigint NOT NULL,
    schedule_name text COLLATE "C" NOT NULL,
    owner recur.role NOT NULL,
    new_rows_of text NOT NULL,
    after_id bigint NOT NULL,
    last_id bigint,
    horizon bigint NOT NULL,
    noted_at timestamptz NOT NULL,
    writers text[] NOT NULL DEFAULT '{}'
);

CREATE INDEX ranges_by_schedule ON recur.ranges (schedule_id);

CREATE INDEX ranges_by_name ON recur.ranges (schedule_name);
