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

COMMENT ON TABLE recur.removed_schedules IS 'How far each removed schedule had got, for the next one of its name and owner.';
COMMENT ON COLUMN recur.removed_schedules.name IS 'Its name when it was removed.';
COMMENT ON COLUMN recur.removed_schedules.schedule_id IS 'The id that it had.';
COMMENT ON COLUMN recur.removed_schedules.owner IS 'Only this role''s next schedule of that name goes on from here.';
COMMENT ON COLUMN recur.removed_schedules.cron IS 'Its cron text or rule.';
COMMENT ON COLUMN recur.removed_schedules.time_zone IS 'Its time zone.';
COMMENT ON COLUMN recur.removed_schedules.last_due_at IS 'Its newest occurrence that was enqueued or skipped.';
COMMENT ON COLUMN recur.removed_schedules.last_day IS 'The day of that occurrence.';
COMMENT ON COLUMN recur.removed_schedules.last_period_end IS 'Where the period of its last job ended.';
COMMENT ON COLUMN recur.removed_schedules.passed_until IS 'Its occurrences after last_due_at and up to this have fired at other times.';
COMMENT ON COLUMN recur.removed_schedules.new_rows_of IS 'The table whose new rows it read.';
COMMENT ON COLUMN recur.removed_schedules.bookmark IS 'The last id of that table that is done.';
