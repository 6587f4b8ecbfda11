CREATE TABLE recur.schedule_changes (
    schedule_id bigint NOT NULL,
    schedule_name text COLLATE "C" NOT NULL,
    changed_at timestamptz NOT NULL,
    changed_by text NOT NULL,
    action text NOT NULL CHECK (action IN ('create', 'alter', 'pause', 'resume', 'unschedule')),
    old_values jsonb NOT NULL,
    new_values jsonb NOT NULL,
    owner recur.role NOT NULL,
    kept boolean NOT NULL DEFAULT false,
    PRIMARY KEY (schedule_id, changed_at)
);

COMMENT ON TABLE recur.schedule_changes IS 'One row for each change to a schedule.';
COMMENT ON COLUMN recur.schedule_changes.schedule_id IS 'The schedule, which may be gone.';
COMMENT ON COLUMN recur.schedule_changes.schedule_name IS 'Its name after the change.';
COMMENT ON COLUMN recur.schedule_changes.changed_at IS 'When the call was made.';
COMMENT ON COLUMN recur.schedule_changes.changed_by IS 'The session user.';
COMMENT ON COLUMN recur.schedule_changes.action IS 'create, alter, pause, resume or unschedule.';
COMMENT ON COLUMN recur.schedule_changes.old_values IS 'The changed arguments, before.';
COMMENT ON COLUMN recur.schedule_changes.new_values IS 'The changed arguments, after.';
COMMENT ON COLUMN recur.schedule_changes.owner IS 'The owner of the schedule.';
COMMENT ON COLUMN recur.schedule_changes.kept IS 'It is past retention, but among its schedule''s newest ten.';

CREATE INDEX schedule_changes_aging ON recur.schedule_changes (changed_at)
    WHERE NOT kept;
COMMENT ON INDEX recur.schedule_changes_aging IS 'What pruning looks at.';

CREATE INDEX schedule_changes_kept ON recur.schedule_changes (schedule_id, changed_at)
    WHERE kept;
COMMENT ON INDEX recur.schedule_changes_kept IS 'What pruning has spared.';
