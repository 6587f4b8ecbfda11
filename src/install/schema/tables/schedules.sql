CREATE TABLE recur.schedules (
    id bigserial PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    cron text NOT NULL,
    time_zone text NOT NULL,
    next_fire_at timestamptz,
    paused boolean NOT NULL DEFAULT false,
    owner recur.role NOT NULL,
    command text,
    handler text,
    queue text COLLATE "C",
    payload jsonb NOT NULL DEFAULT '{}',
    catch_up text NOT NULL DEFAULT 'skip' CHECK (catch_up IN ('skip', 'backfill', 'coalesce')),
    max_backfill integer NOT NULL DEFAULT 100 CHECK (max_backfill BETWEEN 1 AND 10000),
    overlap text NOT NULL DEFAULT 'wait' CHECK (overlap IN ('wait', 'forbid', 'allow')),
    max_attempts integer NOT NULL DEFAULT 3 CHECK (max_attempts >= 1),
    retry_delay interval NOT NULL DEFAULT '10 seconds',
    timeout interval,
    expires_after interval,
    starts_at timestamptz,
    last_due_at timestamptz,
    waiting boolean NOT NULL DEFAULT false,
    problem text,
    priority integer NOT NULL DEFAULT 3 CHECK (priority BETWEEN 1 AND 5),
    limit_name text COLLATE "C",
    limit_key text COLLATE "C",
    on_failure text,
    calendar text COLLATE "C",
    when_closed text NOT NULL DEFAULT 'skip' CHECK (when_closed IN ('skip', 'next', 'previous')),
    ends_at timestamptz,
    spread interval,
    retention interval,
    expect_every interval,
    watched_since timestamptz,
    predecessor_id bigint,
    out_of_turn boolean NOT NULL DEFAULT false,
    search_path text,
    after text[],
    new_rows_of text,
    bookmark bigint,
    last_day date,
    last_period_end timestamptz,
    CONSTRAINT schedules_one_kind_check CHECK (num_nonnulls(command, handler, queue) = 1),
    CONSTRAINT schedules_forbid_check CHECK (overlap <> 'forbid' OR catch_up <> 'backfill')
);

-- At its end a sequence would raise. The store moves one that has wrapped past the ids in use.
ALTER SEQUENCE recur.schedules_id_seq CYCLE;

COMMENT ON TABLE recur.schedules IS 'One row for each schedule. Change it with recur.schedule(), pause(), resume() and unschedule().';
COMMENT ON SEQUENCE recur.schedules_id_seq IS 'Ids of schedules.';
COMMENT ON COLUMN recur.schedules.id IS 'Stays the same when the schedule is redefined.';
COMMENT ON COLUMN recur.schedules.name IS 'Unique in the database.';
COMMENT ON COLUMN recur.schedules.cron IS 'When it fires, in canonical form.';
COMMENT ON COLUMN recur.schedules.time_zone IS 'The IANA zone in which cron is read.';
COMMENT ON COLUMN recur.schedules.next_fire_at IS 'The oldest occurrence not yet dealt with; NULL if it never fires.';
COMMENT ON COLUMN recur.schedules.paused IS 'It does not fire, and its pending jobs are held.';
COMMENT ON COLUMN recur.schedules.owner IS 'The role that its jobs run as.';
COMMENT ON COLUMN recur.schedules.command IS 'The SQL that its jobs run.';
COMMENT ON COLUMN recur.schedules.handler IS 'The function or procedure that its jobs call with payload.';
COMMENT ON COLUMN recur.schedules.queue IS 'Where its jobs wait for workers outside the server.';
COMMENT ON COLUMN recur.schedules.payload IS 'Data for its jobs.';
COMMENT ON COLUMN recur.schedules.catch_up IS 'Of several due occurrences, skip runs the oldest, coalesce the newest and backfill each.';
COMMENT ON COLUMN recur.schedules.max_backfill IS 'The most occurrences that backfill enqueues at once.';
COMMENT ON COLUMN recur.schedules.overlap IS 'While a job is unfinished, a due occurrence waits (wait), is skipped (forbid) or runs (allow).';
COMMENT ON COLUMN recur.schedules.max_attempts IS 'Attempts for each job.';
COMMENT ON COLUMN recur.schedules.retry_delay IS 'The wait after a first failure. It doubles with each further one.';
COMMENT ON COLUMN recur.schedules.timeout IS 'The longest that one attempt may take.';
COMMENT ON COLUMN recur.schedules.expires_after IS 'A job not started this long after its occurrence expires.';
COMMENT ON COLUMN recur.schedules.starts_at IS 'No occurrence comes before this.';
COMMENT ON COLUMN recur.schedules.last_due_at IS 'The newest occurrence enqueued or skipped. None up to it fires again.';
COMMENT ON COLUMN recur.schedules.waiting IS 'It is due, and waits for an unfinished job.';
COMMENT ON COLUMN recur.schedules.problem IS 'Why it cannot fire. It is tried again every minute.';
COMMENT ON COLUMN recur.schedules.priority IS 'The priority of its jobs, from 1 (first) to 5.';
COMMENT ON COLUMN recur.schedules.limit_name IS 'The limit that its jobs count against.';
COMMENT ON COLUMN recur.schedules.limit_key IS 'Each key of a limit is counted on its own.';
COMMENT ON COLUMN recur.schedules.on_failure IS 'The handler that gets a job when a run ends failed or expired.';
COMMENT ON COLUMN recur.schedules.calendar IS 'The calendar that says which days are closed.';
COMMENT ON COLUMN recur.schedules.when_closed IS 'An occurrence on a closed day is dropped (skip), or moves to the next or previous open day.';
COMMENT ON COLUMN recur.schedules.ends_at IS 'No occurrence comes after this.';
COMMENT ON COLUMN recur.schedules.spread IS 'Its jobs start later by an offset below this, which its name fixes.';
COMMENT ON COLUMN recur.schedules.retention IS 'Replaces recur.retention for its history.';
COMMENT ON COLUMN recur.schedules.expect_every IS 'It is late when no run has succeeded for this long.';
COMMENT ON COLUMN recur.schedules.watched_since IS 'When expect_every was set or the schedule resumed. It is not late before that long has passed.';
COMMENT ON COLUMN recur.schedules.predecessor_id IS 'A removed schedule of the same name, for whose running job it waits.';
COMMENT ON COLUMN recur.schedules.out_of_turn IS 'Several of its jobs are running, or an older one waits behind the one that is.';
COMMENT ON COLUMN recur.schedules.search_path IS 'The schemas that its command looks in first, if the session that gave it had set any.';
COMMENT ON COLUMN recur.schedules.after IS 'The schedules whose work its jobs wait for.';
COMMENT ON COLUMN recur.schedules.new_rows_of IS 'The table whose new rows its jobs get from recur.new_rows().';
COMMENT ON COLUMN recur.schedules.bookmark IS 'The last id of that table that is done.';
COMMENT ON COLUMN recur.schedules.last_day IS 'The day of the newest occurrence enqueued or skipped.';
COMMENT ON COLUMN recur.schedules.last_period_end IS 'Where the period of its next job starts.';

CREATE INDEX schedules_due ON recur.schedules (next_fire_at, id)
    WHERE next_fire_at IS NOT NULL AND NOT paused AND NOT waiting AND problem IS NULL;
COMMENT ON INDEX recur.schedules_due IS 'What the scheduler fires next.';

CREATE INDEX schedules_broken ON recur.schedules (id) WHERE problem IS NOT NULL;
COMMENT ON INDEX recur.schedules_broken IS 'Schedules that cannot fire.';

CREATE INDEX schedules_waiting ON recur.schedules (id)
    WHERE waiting;
COMMENT ON INDEX recur.schedules_waiting IS 'Schedules that wait for a job.';

CREATE INDEX schedules_successors ON recur.schedules (predecessor_id)
    WHERE predecessor_id IS NOT NULL;
COMMENT ON INDEX recur.schedules_successors IS 'Schedules that wait for a removed namesake.';

CREATE INDEX schedules_retaining ON recur.schedules (id)
    WHERE retention IS NOT NULL;
COMMENT ON INDEX recur.schedules_retaining IS 'Schedules with a retention of their own.';

CREATE INDEX schedules_by_limit ON recur.schedules (limit_name)
    WHERE limit_name IS NOT NULL;
COMMENT ON INDEX recur.schedules_by_limit IS 'The schedules that use a limit.';

CREATE INDEX schedules_by_calendar ON recur.schedules (calendar, id)
    WHERE calendar IS NOT NULL;
COMMENT ON INDEX recur.schedules_by_calendar IS 'The schedules that use a calendar.';

CREATE INDEX schedules_with_after ON recur.schedules (id)
    WHERE after IS NOT NULL;
COMMENT ON INDEX recur.schedules_with_after IS 'Schedules that wait for others.';
