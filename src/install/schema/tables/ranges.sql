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

COMMENT ON TABLE recur.ranges IS 'Internal: the new rows that a run waits for or holds, until the bookmark has passed them.';
COMMENT ON COLUMN recur.ranges.run_id IS 'The run''s first job.';
COMMENT ON COLUMN recur.ranges.schedule_id IS 'Its schedule, which may be gone.';
COMMENT ON COLUMN recur.ranges.schedule_name IS 'By which a namesake of a removed schedule finds it.';
COMMENT ON COLUMN recur.ranges.owner IS 'The owner of the schedule.';
COMMENT ON COLUMN recur.ranges.new_rows_of IS 'The table.';
COMMENT ON COLUMN recur.ranges.after_id IS 'The bookmark when it began. Its ids are above this.';
COMMENT ON COLUMN recur.ranges.last_id IS 'Its highest id, once it is fixed.';
COMMENT ON COLUMN recur.ranges.horizon IS 'The last id that the sequence had given out at noted_at.';
COMMENT ON COLUMN recur.ranges.noted_at IS 'When the sequence was read.';
COMMENT ON COLUMN recur.ranges.writers IS 'The transactions that were using the sequence then, as in pg_locks.virtualtransaction.';

CREATE INDEX ranges_by_schedule ON recur.ranges (schedule_id);
COMMENT ON INDEX recur.ranges_by_schedule IS 'A schedule''s ranges.';

CREATE INDEX ranges_by_name ON recur.ranges (schedule_name);
COMMENT ON INDEX recur.ranges_by_name IS 'Finds what a removed namesake has left.';
