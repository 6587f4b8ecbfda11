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

COMMENT ON TABLE recur.job_positions IS 'How far a job has got that has committed by itself or snoozed, and has not yet succeeded.';
COMMENT ON COLUMN recur.job_positions.job_id IS 'The job.';
COMMENT ON COLUMN recur.job_positions.first_attempt IS 'The attempt that last started its command from the top.';
COMMENT ON COLUMN recur.job_positions.statements IS 'How many statements of its command are behind it. The next attempt goes on after them.';
COMMENT ON COLUMN recur.job_positions.has_written IS 'Whether it has committed a write or a step.';
COMMENT ON COLUMN recur.job_positions.safe_to_repeat IS 'Whether it has called recur.safe_to_repeat, and so starts again from the top.';
COMMENT ON COLUMN recur.job_positions.obstacle IS 'Why it cannot go on, unless someone calls recur.retry.';
COMMENT ON COLUMN recur.job_positions.unlogged_epoch IS 'Internal: tells whether the unlogged tables that it has written to have been emptied since.';
COMMENT ON COLUMN recur.job_positions.new_indexes IS 'The indexes that its unfinished statement was building concurrently.';
COMMENT ON COLUMN recur.job_positions.snooze IS 'The delay of a call of recur.snooze that has committed.';
COMMENT ON COLUMN recur.job_positions.result IS 'The command tag of the last statement that is behind it.';
COMMENT ON COLUMN recur.job_positions.done IS 'How much was done when it last snoozed, by recur.progress.';
COMMENT ON COLUMN recur.job_positions.total IS 'How much there was to do, by that call.';
COMMENT ON COLUMN recur.job_positions.note IS 'The note of that call.';
