
-- The tables of 0.1.0, brought to what fresh/21_tables.sql creates. Constant defaults rewrite nothing.
ALTER TABLE recur.schedules
    ADD priority integer NOT NULL DEFAULT 3 CHECK (priority BETWEEN 1 AND 5),
    ADD limit_name text COLLATE "C",
    ADD limit_key text COLLATE "C",
    ADD on_failure text,
    ADD calendar text COLLATE "C",
    ADD when_closed text NOT NULL DEFAULT 'skip' CHECK (when_closed IN ('skip', 'next', 'previous')),
    ADD ends_at timestamptz,
    ADD spread interval,
    ADD retention interval,
    ADD expect_every interval,
    ADD watched_since timestamptz,
    ADD predecessor_id bigint,
    ADD out_of_turn boolean NOT NULL DEFAULT false;

ALTER TABLE recur.jobs
    ADD priority integer NOT NULL DEFAULT 3 CHECK (priority BETWEEN 1 AND 5),
    ADD limit_name text COLLATE "C",
    ADD limit_key text COLLATE "C",
    ADD blocked_by text COLLATE "C" CHECK (blocked_by IN ('pause', 'overlap', 'limit', 'unique_key', 'step')),
    ADD run_id bigint,
    ADD step text COLLATE "C",
    ADD output jsonb,
    ADD on_failure text,
    ADD run_state text COLLATE "C",
    ADD run_finished_at timestamptz,
    ADD extra_attempts integer NOT NULL DEFAULT 0,
    DROP CONSTRAINT jobs_state_check,
    ADD CONSTRAINT jobs_state_check
        CHECK (state IN ('pending', 'running', 'succeeded', 'failed', 'cancelled', 'expired', 'skipped'));

ALTER TABLE recur.job_errors ADD started_at timestamptz;

ALTER TABLE recur.requests
    ADD subject_id bigint,
    ADD limit_name text COLLATE "C",
    ADD limit_key text COLLATE "C",
    ADD due_at timestamptz NOT NULL DEFAULT '-infinity',
    DROP CONSTRAINT requests_action_check,
    ADD CONSTRAINT requests_action_check
        CHECK (action IN ('cancel', 'settle', 'settle_all', 'limit', 'limit_all', 'unique_key', 'run', 'notify'));

-- A changed index gets a new name, so that no version of the library takes one for the other.
DROP INDEX IF EXISTS recur.jobs_ready, recur.jobs_queued, recur.jobs_unique_key, recur.jobs_unfinished,
    recur.jobs_history, recur.jobs_aging;
