-- The tables of 0.2.0, brought to what schema/tables creates. Constant defaults rewrite nothing.

ALTER TABLE recur.schedules
    ADD search_path text,
    ADD after text[],
    ADD new_rows_of text,
    ADD bookmark bigint;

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
    DROP CONSTRAINT jobs_blocked_by_check,
    ADD CONSTRAINT jobs_blocked_by_check
        CHECK (blocked_by IN ('pause', 'overlap', 'limit', 'unique_key', 'step', 'schedule', 'writers'));

CREATE INDEX jobs_key_runs ON recur.jobs (owner, unique_key)
    WHERE unique_key IS NOT NULL AND run_state IS NOT NULL AND run_finished_at IS NULL;

CREATE INDEX jobs_awaiting ON recur.jobs (awaits, scheduled_for, id)
    WHERE awaits IS NOT NULL;

CREATE INDEX jobs_open_failures ON recur.jobs (schedule_id, scheduled_for)
    WHERE is_open_failure;

ALTER TABLE recur.skips
    ADD unfilled tstzmultirange,
    DROP CONSTRAINT skips_reason_check,
    ADD CONSTRAINT skips_reason_check
        CHECK (reason IN ('catch_up', 'max_backfill', 'overlap', 'paused', 'unscheduled', 'retimed'));

CREATE INDEX skips_unfilled ON recur.skips (schedule_id, first_at)
    WHERE unfilled IS NOT NULL;

ALTER TABLE recur.requests
    DROP CONSTRAINT requests_action_check,
    DROP CONSTRAINT requests_check1;
