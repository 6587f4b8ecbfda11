CREATE TABLE recur.skips (
    schedule_id bigint NOT NULL,
    schedule_name text COLLATE "C" NOT NULL,
    owner recur.role NOT NULL,
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    count bigint NOT NULL CHECK (count > 0),
    reason text NOT NULL
        CHECK (reason IN ('catch_up', 'max_backfill', 'overlap', 'paused', 'unscheduled', 'retimed')),
    recorded_at timestamptz NOT NULL DEFAULT now(),
    kept boolean NOT NULL DEFAULT false,
    unfilled tstzmultirange,
    PRIMARY KEY (schedule_id, first_at)
);

COMMENT ON TABLE recur.skips IS 'One row for each run of occurrences that got no job.';
COMMENT ON COLUMN recur.skips.schedule_id IS 'The schedule, which may be gone.';
COMMENT ON COLUMN recur.skips.schedule_name IS 'The name of the schedule.';
COMMENT ON COLUMN recur.skips.owner IS 'The owner of the schedule.';
COMMENT ON COLUMN recur.skips.first_at IS 'The first occurrence skipped.';
COMMENT ON COLUMN recur.skips.last_at IS 'The last occurrence skipped.';
COMMENT ON COLUMN recur.skips.count IS 'How many were skipped.';
COMMENT ON COLUMN recur.skips.reason IS 'catch_up, max_backfill, overlap, paused, unscheduled or retimed.';
COMMENT ON COLUMN recur.skips.recorded_at IS 'When the row was last written. Retention counts from here.';
COMMENT ON COLUMN recur.skips.kept IS 'It is past retention, but among its schedule''s newest ten.';
COMMENT ON COLUMN recur.skips.unfilled IS 'For max_backfill, the part of the dropped periods that no rerun has made up for.';

CREATE INDEX skips_aging ON recur.skips (recorded_at) WHERE NOT kept;
COMMENT ON INDEX recur.skips_aging IS 'What pruning looks at.';

CREATE INDEX skips_kept ON recur.skips (schedule_id, first_at) WHERE kept;
COMMENT ON INDEX recur.skips_kept IS 'What pruning has spared.';

CREATE INDEX skips_unfilled ON recur.skips (schedule_id, first_at)
    WHERE unfilled IS NOT NULL;
COMMENT ON INDEX recur.skips_unfilled IS 'What max_backfill has dropped.';
