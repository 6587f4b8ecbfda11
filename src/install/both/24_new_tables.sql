
CREATE TABLE recur.limits (
    name text COLLATE "C" PRIMARY KEY,
    owner recur.role NOT NULL,
    max_running integer CHECK (max_running >= 0),
    rate integer CHECK (rate >= 1),
    per interval NOT NULL DEFAULT '1 second'
);
COMMENT ON TABLE recur.limits IS 'One row for each limit. Change it with recur.set_limit() and drop_limit().';
COMMENT ON COLUMN recur.limits.name IS 'Unique in the database.';
COMMENT ON COLUMN recur.limits.owner IS 'Using it takes this role''s privileges.';
COMMENT ON COLUMN recur.limits.max_running IS 'The most jobs that run at once, for each key.';
COMMENT ON COLUMN recur.limits.rate IS 'The most attempts that start in any stretch of per, for each key.';
COMMENT ON COLUMN recur.limits.per IS 'The stretch of time that rate applies to.';

CREATE TABLE recur.limit_starts (
    limit_name text COLLATE "C" NOT NULL,
    limit_key text COLLATE "C" NOT NULL,
    started_at timestamptz NOT NULL,
    number bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (limit_name, limit_key, started_at, number)
);
COMMENT ON TABLE recur.limit_starts IS 'Internal: the recent starts under each rate limit.';
COMMENT ON COLUMN recur.limit_starts.limit_name IS 'The limit.';
COMMENT ON COLUMN recur.limit_starts.limit_key IS 'The key; empty for none.';
COMMENT ON COLUMN recur.limit_starts.started_at IS 'When the attempt started.';
COMMENT ON COLUMN recur.limit_starts.number IS 'Counts the key''s starts, so that a stretch is counted from its two ends.';
COMMENT ON COLUMN recur.limit_starts.expires_at IS 'When it stops counting, and can be pruned.';

CREATE TABLE recur.steps (
    run_id bigint NOT NULL,
    name text COLLATE "C" NOT NULL,
    after text[] NOT NULL DEFAULT '{}',
    always boolean NOT NULL DEFAULT false,
    state text NOT NULL DEFAULT 'pending'
        CHECK (state IN ('pending', 'running', 'succeeded', 'failed', 'cancelled', 'skipped')),
    jobs integer NOT NULL,
    ordinal integer NOT NULL,
    declared_by bigint NOT NULL,
    declared_in integer NOT NULL,
    released boolean NOT NULL DEFAULT false,
    repeating boolean NOT NULL DEFAULT false,
    PRIMARY KEY (run_id, name)
);
COMMENT ON TABLE recur.steps IS 'One row for each step of a run. A job adds them with recur.step().';
COMMENT ON COLUMN recur.steps.run_id IS 'The id of the run''s first job.';
COMMENT ON COLUMN recur.steps.name IS 'Unique in the run.';
COMMENT ON COLUMN recur.steps.after IS 'The steps that it waits for.';
COMMENT ON COLUMN recur.steps.always IS 'It starts however those have ended.';
COMMENT ON COLUMN recur.steps.state IS 'pending, running (its turn has come), succeeded, failed, cancelled or skipped.';
COMMENT ON COLUMN recur.steps.jobs IS 'How many jobs it has.';
COMMENT ON COLUMN recur.steps.ordinal IS 'Above that of every step that it waits for.';
COMMENT ON COLUMN recur.steps.declared_by IS 'The job that added it.';
COMMENT ON COLUMN recur.steps.declared_in IS 'The attempt that added it.';
COMMENT ON COLUMN recur.steps.released IS 'Its turn has come.';
COMMENT ON COLUMN recur.steps.repeating IS 'It must run again after a retry, and some of its jobs have yet to end.';

CREATE TABLE recur.calendars (
    name text COLLATE "C" PRIMARY KEY,
    owner recur.role NOT NULL,
    closed date[] NOT NULL DEFAULT '{}',
    weekend integer[] NOT NULL DEFAULT '{6,7}',
    open date[] NOT NULL DEFAULT '{}',
    valid_until date
);
COMMENT ON TABLE recur.calendars IS 'One row for each business calendar. Change it with recur.set_calendar() and drop_calendar().';
COMMENT ON COLUMN recur.calendars.name IS 'Unique in the database.';
COMMENT ON COLUMN recur.calendars.owner IS 'The role that may change it.';
COMMENT ON COLUMN recur.calendars.closed IS 'Holidays.';
COMMENT ON COLUMN recur.calendars.weekend IS 'The days of the week that are closed, as cron numbers them.';
COMMENT ON COLUMN recur.calendars.open IS 'Dates that are worked all the same.';
COMMENT ON COLUMN recur.calendars.valid_until IS 'The last date for which its holidays are known.';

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

SELECT pg_extension_config_dump('recur.limits', '');
SELECT pg_extension_config_dump('recur.limit_starts', '');
SELECT pg_extension_config_dump('recur.steps', '');
SELECT pg_extension_config_dump('recur.calendars', '');
SELECT pg_extension_config_dump('recur.schedule_changes', '');
SELECT pg_extension_config_dump('recur.job_log', '');
