CREATE TABLE recur.jobs (
    id bigserial PRIMARY KEY,
    schedule_id bigint,
    schedule_name text COLLATE "C",
    owner recur.role NOT NULL,
    state text COLLATE "C" NOT NULL DEFAULT 'pending'
        CHECK (state IN ('pending', 'running', 'succeeded', 'failed', 'cancelled', 'expired', 'skipped')),
    scheduled_for timestamptz NOT NULL DEFAULT now(),
    run_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    finished_at timestamptz,
    attempt integer NOT NULL DEFAULT 0,
    max_attempts integer NOT NULL DEFAULT 3,
    result text,
    last_error text,
    command text,
    handler text,
    queue text COLLATE "C",
    payload jsonb NOT NULL DEFAULT '{}',
    unique_key text COLLATE "C",
    retry_delay interval NOT NULL DEFAULT '10 seconds',
    timeout interval,
    expires_at timestamptz,
    lease_expires_at timestamptz,
    manual boolean NOT NULL DEFAULT false,
    urgent boolean NOT NULL DEFAULT false,
    held boolean NOT NULL DEFAULT false,
    kept boolean NOT NULL DEFAULT false,
    priority integer NOT NULL DEFAULT 3 CHECK (priority BETWEEN 1 AND 5),
    limit_name text COLLATE "C",
    limit_key text COLLATE "C",
    blocked_by text COLLATE "C"
        CHECK (blocked_by IN ('pause', 'overlap', 'limit', 'unique_key', 'step', 'schedule', 'writers', 'bookmark')),
    run_id bigint,
    step text COLLATE "C",
    output jsonb,
    on_failure text,
    run_state text COLLATE "C",
    run_finished_at timestamptz,
    extra_attempts integer NOT NULL DEFAULT 0,
    day date,
    period_start timestamptz,
    period_end timestamptz,
    search_path text,
    awaits text COLLATE "C",
    is_open_failure boolean NOT NULL DEFAULT false,
    handles_failure boolean NOT NULL DEFAULT false,
    new_rows_of text,
    delivery_key uuid,
    CONSTRAINT jobs_one_kind_check CHECK (num_nonnulls(command, handler, queue) = 1),
    CONSTRAINT jobs_attempt_check CHECK (attempt BETWEEN 0 AND max_attempts),
    CONSTRAINT jobs_finished_check CHECK ((finished_at IS NULL) = (state IN ('pending', 'running'))),
    CONSTRAINT jobs_running_check
        CHECK (state <> 'running' OR (attempt > 0 AND started_at IS NOT NULL AND NOT held))
) WITH (fillfactor = 60);  -- room for a job's next versions on its page, where they cost less WAL

ALTER SEQUENCE recur.jobs_id_seq CYCLE;

COMMENT ON TABLE recur.jobs IS 'One row for each job, from pending until recur.retention after it has finished.';
COMMENT ON SEQUENCE recur.jobs_id_seq IS 'Ids of jobs.';
COMMENT ON COLUMN recur.jobs.id IS 'What recur.cancel() and recur.retry() take.';
COMMENT ON COLUMN recur.jobs.schedule_id IS 'Its schedule, which may be gone; NULL for a one-off job.';
COMMENT ON COLUMN recur.jobs.schedule_name IS 'The name of its schedule.';
COMMENT ON COLUMN recur.jobs.owner IS 'The role that it runs as.';
COMMENT ON COLUMN recur.jobs.state IS 'pending, running, succeeded, failed, cancelled, expired or skipped.';
COMMENT ON COLUMN recur.jobs.scheduled_for IS 'The occurrence that it stands for, or its first run_at.';
COMMENT ON COLUMN recur.jobs.run_at IS 'When its next attempt is due.';
COMMENT ON COLUMN recur.jobs.started_at IS 'When its latest attempt started.';
COMMENT ON COLUMN recur.jobs.finished_at IS 'When it reached its final state.';
COMMENT ON COLUMN recur.jobs.attempt IS 'Attempts started. For a queue job, the fencing token.';
COMMENT ON COLUMN recur.jobs.max_attempts IS 'It fails for good after this many.';
COMMENT ON COLUMN recur.jobs.result IS 'The command tag of its last statement.';
COMMENT ON COLUMN recur.jobs.last_error IS 'The message of its latest failed attempt. See recur.job_errors.';
COMMENT ON COLUMN recur.jobs.command IS 'The SQL that it runs.';
COMMENT ON COLUMN recur.jobs.handler IS 'The function or procedure that it calls with payload.';
COMMENT ON COLUMN recur.jobs.queue IS 'Where it waits for a worker outside the server.';
COMMENT ON COLUMN recur.jobs.payload IS 'Its data.';
COMMENT ON COLUMN recur.jobs.unique_key IS 'An owner''s jobs with this key run one at a time. See on_duplicate of recur.enqueue().';
COMMENT ON COLUMN recur.jobs.retry_delay IS 'The wait after a first failure. It doubles with each further one.';
COMMENT ON COLUMN recur.jobs.timeout IS 'The longest that one attempt may take.';
COMMENT ON COLUMN recur.jobs.expires_at IS 'It expires if it has not started by then.';
COMMENT ON COLUMN recur.jobs.lease_expires_at IS 'When the lease of a claimed queue job runs out.';
COMMENT ON COLUMN recur.jobs.manual IS 'It came from recur.trigger_now() or rerun().';
COMMENT ON COLUMN recur.jobs.urgent IS 'It came from trigger_now() or retry(), and waits only for a running job of its schedule.';
COMMENT ON COLUMN recur.jobs.held IS 'It may not start yet. blocked_by says why.';
COMMENT ON COLUMN recur.jobs.kept IS 'It is past retention, but among its schedule''s newest ten.';
COMMENT ON COLUMN recur.jobs.priority IS 'From 1 (first) to 5, among its owner''s due jobs.';
COMMENT ON COLUMN recur.jobs.limit_name IS 'The limit that it counts against.';
COMMENT ON COLUMN recur.jobs.limit_key IS 'Each key of a limit is counted on its own.';
COMMENT ON COLUMN recur.jobs.blocked_by IS 'Why a pending job may not start: pause, overlap, limit, unique_key, step, schedule, writers or bookmark.';
COMMENT ON COLUMN recur.jobs.run_id IS 'For the job of a step, the id of its run''s first job.';
COMMENT ON COLUMN recur.jobs.step IS 'The step that it belongs to.';
COMMENT ON COLUMN recur.jobs.output IS 'What it gave to recur.set_output() or complete(), in an attempt that has committed.';
COMMENT ON COLUMN recur.jobs.on_failure IS 'The handler that gets a job when its run ends failed or expired.';
COMMENT ON COLUMN recur.jobs.run_state IS 'For a finished first job with steps: pending (retried, and behind another run), running, succeeded, failed or cancelled.';
COMMENT ON COLUMN recur.jobs.run_finished_at IS 'For a first job with steps, when the last job of its run ended.';
COMMENT ON COLUMN recur.jobs.extra_attempts IS 'The part of max_attempts that comes from snoozes and retries.';
COMMENT ON COLUMN recur.jobs.day IS 'For a schedule''s job, the date that the timetable named, before any calendar moved it.';
COMMENT ON COLUMN recur.jobs.period_start IS 'For a schedule''s job, where the period of the job before it ended.';
COMMENT ON COLUMN recur.jobs.period_end IS 'For a schedule''s job, the occurrence that ends its period.';
COMMENT ON COLUMN recur.jobs.search_path IS 'The schemas that its command looks in first, if the session that gave it had set any.';
COMMENT ON COLUMN recur.jobs.awaits IS 'While blocked_by is schedule, the name of the one that it waits for.';
COMMENT ON COLUMN recur.jobs.is_open_failure IS 'Its run, of a schedule, has failed or expired, and has not been dealt with.';
COMMENT ON COLUMN recur.jobs.handles_failure IS 'It is the job of an on_failure handler, or comes from one. Its own failure calls no handler.';
COMMENT ON COLUMN recur.jobs.new_rows_of IS 'The table whose new rows it is given.';
COMMENT ON COLUMN recur.jobs.delivery_key IS 'For a job that a companion sends: what the receiver can tell a repeat by. Set when it first starts.';

CREATE INDEX jobs_running ON recur.jobs (lease_expires_at) WHERE state = 'running';
COMMENT ON INDEX recur.jobs_running IS 'Finds lapsed leases and lost attempts.';

CREATE INDEX jobs_expiring ON recur.jobs (expires_at)
    WHERE expires_at IS NOT NULL AND state = 'pending';
COMMENT ON INDEX recur.jobs_expiring IS 'Finds jobs that were not started in time.';

CREATE INDEX jobs_kept ON recur.jobs (schedule_id, id) WHERE kept;
COMMENT ON INDEX recur.jobs_kept IS 'What pruning has spared.';

CREATE INDEX jobs_startable ON recur.jobs (recur.role_oid(owner), priority, run_at, id)
    WHERE state = 'pending' AND NOT held AND queue IS NULL;
COMMENT ON INDEX recur.jobs_startable IS 'What executors claim.';

CREATE INDEX jobs_claimable ON recur.jobs (queue, recur.role_oid(owner), priority, run_at, id)
    WHERE queue IS NOT NULL AND state = 'pending' AND NOT held;
COMMENT ON INDEX recur.jobs_claimable IS 'What recur.claim() claims.';

CREATE INDEX jobs_key_holder ON recur.jobs (owner, unique_key, id)
    WHERE unique_key IS NOT NULL AND finished_at IS NULL AND blocked_by IS DISTINCT FROM 'unique_key';
COMMENT ON INDEX recur.jobs_key_holder IS 'The job that holds each unique_key.';

CREATE INDEX jobs_key_followers ON recur.jobs (owner, unique_key, id)
    WHERE blocked_by = 'unique_key';
COMMENT ON INDEX recur.jobs_key_followers IS 'Jobs that wait for the holder of their unique_key.';

CREATE INDEX jobs_turns ON recur.jobs (schedule_id, blocked_by, urgent, id)
    WHERE schedule_id IS NOT NULL AND finished_at IS NULL AND run_id IS NULL;
COMMENT ON INDEX recur.jobs_turns IS 'A schedule''s unfinished first jobs, in their turns.';

CREATE INDEX jobs_by_schedule ON recur.jobs (schedule_id, id)
    WHERE schedule_id IS NOT NULL AND finished_at IS NOT NULL AND run_id IS NULL;
COMMENT ON INDEX recur.jobs_by_schedule IS 'A schedule''s finished first jobs.';

CREATE INDEX jobs_by_age ON recur.jobs (finished_at)
    WHERE finished_at IS NOT NULL AND NOT kept AND run_id IS NULL;
COMMENT ON INDEX recur.jobs_by_age IS 'What pruning looks at.';

CREATE INDEX jobs_limit_running ON recur.jobs (limit_name, limit_key, started_at)
    WHERE limit_name IS NOT NULL AND state = 'running';
COMMENT ON INDEX recur.jobs_limit_running IS 'The jobs that take a limit''s places.';

CREATE INDEX jobs_limit_pending ON recur.jobs (limit_name, blocked_by, limit_key, queue, recur.role_oid(owner), priority, run_at, id)
    WHERE limit_name IS NOT NULL AND state = 'pending';
COMMENT ON INDEX recur.jobs_limit_pending IS 'The jobs that want them.';

CREATE INDEX jobs_open_runs ON recur.jobs (schedule_id, id)
    WHERE run_state IS NOT NULL AND run_finished_at IS NULL;
COMMENT ON INDEX recur.jobs_open_runs IS 'First jobs whose steps have not all ended.';

CREATE INDEX jobs_by_run ON recur.jobs (run_id, step)
    WHERE run_id IS NOT NULL;
COMMENT ON INDEX recur.jobs_by_run IS 'For queries, such as a step''s for the output of an earlier one.';

CREATE INDEX jobs_step_unfinished ON recur.jobs (run_id, step, blocked_by, id)
    WHERE run_id IS NOT NULL AND finished_at IS NULL;
COMMENT ON INDEX recur.jobs_step_unfinished IS 'A step''s unfinished jobs.';

CREATE INDEX jobs_step_finished ON recur.jobs (run_id, step, state)
    WHERE run_id IS NOT NULL AND finished_at IS NOT NULL;
COMMENT ON INDEX recur.jobs_step_finished IS 'How a step''s jobs have ended.';

CREATE INDEX jobs_key_runs ON recur.jobs (owner, unique_key, id)
    WHERE unique_key IS NOT NULL AND run_state IS NOT NULL AND run_finished_at IS NULL;
COMMENT ON INDEX recur.jobs_key_runs IS 'First jobs whose steps still hold their unique_key.';

CREATE INDEX jobs_awaiting ON recur.jobs (awaits, scheduled_for, id)
    WHERE awaits IS NOT NULL;
COMMENT ON INDEX recur.jobs_awaiting IS 'Jobs that wait for another schedule.';

CREATE INDEX jobs_handling_failures ON recur.jobs (id)
    WHERE handles_failure;
COMMENT ON INDEX recur.jobs_handling_failures IS 'The jobs of failure handlers, for health().';

CREATE INDEX jobs_open_failures ON recur.jobs (schedule_id, scheduled_for)
    WHERE is_open_failure;
COMMENT ON INDEX recur.jobs_open_failures IS 'A schedule''s open failures.';
