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

COMMENT ON TABLE recur.job_errors IS 'One row for each failed attempt.';
COMMENT ON COLUMN recur.job_errors.job_id IS 'The job.';
COMMENT ON COLUMN recur.job_errors.attempt IS 'Which attempt, from 1.';
COMMENT ON COLUMN recur.job_errors.failed_at IS 'When it failed.';
COMMENT ON COLUMN recur.job_errors.sqlstate IS 'The error''s SQLSTATE.';
COMMENT ON COLUMN recur.job_errors.message IS 'The error''s message.';
COMMENT ON COLUMN recur.job_errors.detail IS 'The error''s DETAIL.';
COMMENT ON COLUMN recur.job_errors.hint IS 'The error''s HINT.';
COMMENT ON COLUMN recur.job_errors.context IS 'The error''s CONTEXT: where it was raised.';
COMMENT ON COLUMN recur.job_errors.started_at IS 'When the attempt started.';
