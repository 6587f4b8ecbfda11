CREATE TABLE recur.job_log (
    job_id bigint NOT NULL,
    attempt integer NOT NULL,
    line bigint NOT NULL,
    logged_at timestamptz NOT NULL,
    level text NOT NULL,
    message text NOT NULL,
    PRIMARY KEY (job_id, attempt, line)
);

COMMENT ON TABLE recur.job_log IS 'The notices and warnings of each attempt: its first and last 100.';
COMMENT ON COLUMN recur.job_log.job_id IS 'The job.';
COMMENT ON COLUMN recur.job_log.attempt IS 'Which attempt, from 1.';
COMMENT ON COLUMN recur.job_log.line IS 'The number of the message within the attempt, from 1.';
COMMENT ON COLUMN recur.job_log.logged_at IS 'When it was raised.';
COMMENT ON COLUMN recur.job_log.level IS 'NOTICE, WARNING, INFO and so on.';
COMMENT ON COLUMN recur.job_log.message IS 'Its text, cut at 2,000 bytes.';
