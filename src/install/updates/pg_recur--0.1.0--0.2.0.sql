\echo Use "CREATE EXTENSION pg_recur" or "ALTER EXTENSION pg_recur UPDATE" to load this file. \quit

-- This runs as a superuser, and must not pick up a function that someone has put in the schema.
SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    home constant pg_namespace := (SELECT n FROM pg_namespace n WHERE nspname = 'recur');
    planted text;
    grantee oid;
BEGIN
    -- A schema's owner can replace what is in it, and with that run jobs as anyone.
    IF NOT (SELECT rolsuper FROM pg_roles WHERE oid = home.nspowner) THEN
        RAISE EXCEPTION 'schema "recur" exists and is not owned by a superuser'
            USING ERRCODE = 'insufficient_privilege',
                  HINT = 'Drop or rename the schema, then create the extension again.';
    END IF;

    -- An overload of one of our functions would catch the calls that are meant for it.
    SELECT pg_describe_object(d.classid, d.objid, 0) INTO planted
    FROM pg_depend d
    JOIN pg_shdepend o ON (o.classid, o.objid, o.deptype) = (d.classid, d.objid, 'o')
    JOIN pg_database db ON db.oid = o.dbid AND db.datname = current_database()
    JOIN pg_roles r ON r.oid = o.refobjid AND NOT r.rolsuper
    WHERE (d.refclassid, d.refobjid, d.deptype) = ('pg_namespace'::regclass, home.oid, 'n')
      AND NOT EXISTS (SELECT FROM pg_depend e WHERE (e.classid, e.objid, e.deptype) = (d.classid, d.objid, 'e'));
    IF FOUND THEN
        RAISE EXCEPTION 'schema "recur" holds %, which no superuser owns', planted
            USING ERRCODE = 'insufficient_privilege', HINT = 'Drop it, or move it to another schema.';
    END IF;

    -- Default privileges may have given CREATE away with the schema.
    FOR grantee IN SELECT a.grantee FROM aclexplode(home.nspacl) a
                   WHERE a.privilege_type = 'CREATE' AND a.grantee <> home.nspowner
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA recur FROM %s CASCADE',
                       CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END);
    END LOOP;
END
$$;

-- For both/90_grants.sql. It is empty in a fresh install, and ends with the script.
SELECT set_config('pg_recur.earlier_members', ARRAY(
    SELECT objid FROM pg_depend
    WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
      AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_recur'))::text, true);

COMMENT ON SCHEMA recur IS 'Recurring and one-off jobs (pg_recur). USAGE is the one grant a role needs.';

-- The library in memory is the one that the server started with, and that of 0.1.0 cannot work with
-- the new tables. It also lacks this function.
DO $$
BEGIN
    CREATE FUNCTION recur.lock_for_update() RETURNS void AS 'MODULE_PATHNAME', 'recur_lock_for_update' LANGUAGE c;
EXCEPTION WHEN undefined_function THEN
    RAISE EXCEPTION 'the server is still running the library of pg_recur 0.1.0'
        USING ERRCODE = 'object_not_in_prerequisite_state',
              HINT = 'Restart the server, then run ALTER EXTENSION pg_recur UPDATE again.';
END
$$;

-- Workers lock the extension before any table, but a job's own SQL may hold a table and ask for the
-- extension later. So take all the locks or none, and let go before a deadlock check could cancel a job.
DO $$
DECLARE
    patience constant text := current_setting('lock_timeout');
    started_at constant timestamptz := clock_timestamp();
    wait_ms constant integer := (SELECT least(setting::integer / 10 + 1, 200) FROM pg_settings WHERE name = 'deadlock_timeout');
BEGIN
    LOOP
        BEGIN
            PERFORM set_config('lock_timeout', wait_ms::text, true);
            PERFORM recur.lock_for_update();
            LOCK recur.schedules, recur.jobs, recur.job_errors, recur.skips, recur.requests, recur.status;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF patience <> '0' AND clock_timestamp() - started_at > patience::interval THEN
                RAISE;
            END IF;
            PERFORM pg_sleep(wait_ms / 1000.0);
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', patience, true);
END
$$;
DROP FUNCTION recur.lock_for_update();
-- A FULL JOIN needs an operator that merges or hashes. ALTER OPERATOR can say so only from
-- PostgreSQL 17 on, and a new operator would mean new indexes.
UPDATE pg_catalog.pg_operator SET oprcanmerge = true, oprcanhash = true
WHERE oid OPERATOR(pg_catalog.=) 'recur.=(recur.role, recur.role)'::pg_catalog.regoperator::pg_catalog.oid;

CREATE FUNCTION recur.role_hash(recur.role) RETURNS integer
    AS 'MODULE_PATHNAME', 'recur_role_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.role_hash IS 'Hashes a recur.role.';

CREATE OPERATOR CLASS recur.role_ops DEFAULT FOR TYPE recur.role USING hash AS
    OPERATOR 1 recur.=,
    FUNCTION 1 recur.role_hash(recur.role);
COMMENT ON OPERATOR CLASS recur.role_ops USING hash IS 'Hashes recur.role.';
COMMENT ON OPERATOR FAMILY recur.role_ops USING hash IS 'Hashes recur.role.';

CREATE FUNCTION recur.role_can_run_jobs(role oid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_role_can_run_jobs' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.role_can_run_jobs IS
    'Internal: whether an executor could connect to this database as the role.';


-- The tables of 0.1.0, brought to what fresh/21_tables.sql creates. Constant defaults rewrite nothing.
ALTER TABLE recur.schedules
    ADD priority integer NOT NULL DEFAULT 3 CHECK (priority BETWEEN 1 AND 5),
    ADD limit_name text COLLATE "C",
    ADD limit_key text COLLATE "C",
    ADD on_failure text,
    ADD calendar text COLLATE "C",
    ADD when_closed text NOT NULL DEFAULT 'skip' CHECK (when_closed IN ('skip', 'next', 'previous')),
    ADD ends_at timestamptz,
    ADD spread interval,
    ADD retention interval,
    ADD expect_every interval,
    ADD watched_since timestamptz,
    ADD predecessor_id bigint,
    ADD out_of_turn boolean NOT NULL DEFAULT false;

ALTER TABLE recur.jobs
    ADD priority integer NOT NULL DEFAULT 3 CHECK (priority BETWEEN 1 AND 5),
    ADD limit_name text COLLATE "C",
    ADD limit_key text COLLATE "C",
    ADD blocked_by text COLLATE "C" CHECK (blocked_by IN ('pause', 'overlap', 'limit', 'unique_key', 'step')),
    ADD run_id bigint,
    ADD step text COLLATE "C",
    ADD output jsonb,
    ADD on_failure text,
    ADD run_state text COLLATE "C",
    ADD run_finished_at timestamptz,
    ADD extra_attempts integer NOT NULL DEFAULT 0,
    DROP CONSTRAINT jobs_state_check,
    ADD CONSTRAINT jobs_state_check
        CHECK (state IN ('pending', 'running', 'succeeded', 'failed', 'cancelled', 'expired', 'skipped'));

ALTER TABLE recur.job_errors ADD started_at timestamptz;

ALTER TABLE recur.requests
    ADD subject_id bigint,
    ADD limit_name text COLLATE "C",
    ADD limit_key text COLLATE "C",
    ADD due_at timestamptz NOT NULL DEFAULT '-infinity',
    DROP CONSTRAINT requests_action_check,
    ADD CONSTRAINT requests_action_check
        CHECK (action IN ('cancel', 'settle', 'settle_all', 'limit', 'limit_all', 'unique_key', 'run', 'notify'));

-- A changed index gets a new name, so that no version of the library takes one for the other.
DROP INDEX IF EXISTS recur.jobs_ready, recur.jobs_queued, recur.jobs_unique_key, recur.jobs_unfinished,
    recur.jobs_history, recur.jobs_aging;

-- Before the indexes are built, which would otherwise list these rows twice. The guard is set aside
-- because it calls the library, which expects the finished tables.
ALTER TABLE recur.jobs DISABLE TRIGGER guard, DISABLE TRIGGER guard_replica;
UPDATE recur.jobs j
SET blocked_by = CASE WHEN NOT urgent AND (SELECT paused FROM recur.schedules s WHERE s.id = j.schedule_id)
                      THEN 'pause' ELSE 'overlap' END
WHERE held AND finished_at IS NULL;
ALTER TABLE recur.jobs ENABLE ALWAYS TRIGGER guard, ENABLE REPLICA TRIGGER guard_replica;

-- These four gain arguments. Users' views may depend on the old functions, which therefore stay, under
-- the names that both/34_old_signatures.sql gives them.
ALTER FUNCTION recur.schedule(text, text, text, text, text, integer, text, text, jsonb, integer, interval, interval,
                              interval, timestamptz, text) RENAME TO schedule_0_1;
ALTER FUNCTION recur.enqueue(text, timestamptz, text, jsonb, integer, interval, interval, text, text) RENAME TO enqueue_0_1;
ALTER FUNCTION recur.complete(bigint, integer) RENAME TO complete_0_1;
ALTER FUNCTION recur.fail(bigint, integer, text) RENAME TO fail_0_1;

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

-- The indexes of jobs are partial, so a change of state writes to only two or three of them.

CREATE INDEX jobs_startable ON recur.jobs (recur.role_oid(owner), priority, run_at, id)
    WHERE state = 'pending' AND NOT held AND queue IS NULL;
COMMENT ON INDEX recur.jobs_startable IS 'What executors claim.';

CREATE INDEX jobs_claimable ON recur.jobs (queue, recur.role_oid(owner), priority, run_at, id)
    WHERE queue IS NOT NULL AND state = 'pending' AND NOT held;
COMMENT ON INDEX recur.jobs_claimable IS 'What recur.claim() claims.';

CREATE UNIQUE INDEX jobs_key_holder ON recur.jobs (owner, unique_key)
    WHERE unique_key IS NOT NULL AND finished_at IS NULL AND blocked_by IS DISTINCT FROM 'unique_key';
COMMENT ON INDEX recur.jobs_key_holder IS 'Enforces unique_key.';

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

CREATE INDEX jobs_limit_running ON recur.jobs (limit_name, limit_key)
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

CREATE INDEX requests_due ON recur.requests (due_at);
COMMENT ON INDEX recur.requests_due IS 'What the scheduler does next.';

CREATE INDEX requests_by_limit ON recur.requests (limit_name, limit_key, due_at)
    WHERE limit_name IS NOT NULL;
COMMENT ON INDEX recur.requests_by_limit IS 'Finds the requests of a limit.';

CREATE INDEX limit_starts_expiring ON recur.limit_starts (expires_at);
COMMENT ON INDEX recur.limit_starts_expiring IS 'What pruning looks at.';

CREATE INDEX steps_by_declarer ON recur.steps (declared_by);
COMMENT ON INDEX recur.steps_by_declarer IS 'The steps that a job has added.';

CREATE INDEX schedule_changes_aging ON recur.schedule_changes (changed_at)
    WHERE NOT kept;
COMMENT ON INDEX recur.schedule_changes_aging IS 'What pruning looks at.';

CREATE INDEX schedule_changes_kept ON recur.schedule_changes (schedule_id, changed_at)
    WHERE kept;
COMMENT ON INDEX recur.schedule_changes_kept IS 'What pruning has spared.';

-- Foreign keys would fail a parallel restore that happened to load these rows before their jobs.
CREATE OR REPLACE FUNCTION recur.delete_orphaned_errors() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    orphans constant bigint[] := ARRAY(
        SELECT DISTINCT run_id FROM recur.steps s WHERE NOT EXISTS (SELECT FROM recur.jobs j WHERE j.id = s.run_id));
BEGIN
    IF orphans <> '{}' THEN
        DELETE FROM recur.steps WHERE run_id = ANY (orphans);
        DELETE FROM recur.jobs WHERE run_id = ANY (orphans);
    END IF;
    DELETE FROM recur.job_errors WHERE NOT EXISTS (SELECT FROM recur.jobs WHERE id = job_id);
    DELETE FROM recur.job_log WHERE NOT EXISTS (SELECT FROM recur.jobs WHERE id = job_id);
    RETURN NULL;
END
$$;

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
COMMENT ON INDEX recur.schedules_due IS 'What the scheduler fires next.';
COMMENT ON INDEX recur.schedules_broken IS 'Schedules that cannot fire.';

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
COMMENT ON COLUMN recur.jobs.blocked_by IS 'Why a pending job may not start: pause, overlap, limit, unique_key or step.';
COMMENT ON COLUMN recur.jobs.run_id IS 'For the job of a step, the id of its run''s first job.';
COMMENT ON COLUMN recur.jobs.step IS 'The step that it belongs to.';
COMMENT ON COLUMN recur.jobs.output IS 'What it gave to recur.set_output() or complete(), once it has succeeded.';
COMMENT ON COLUMN recur.jobs.on_failure IS 'The handler that gets a job when its run ends failed or expired.';
COMMENT ON COLUMN recur.jobs.run_state IS 'For a finished first job with steps: pending (retried, and behind another run), running, succeeded, failed or cancelled.';
COMMENT ON COLUMN recur.jobs.run_finished_at IS 'For a first job with steps, when the last job of its run ended.';
COMMENT ON COLUMN recur.jobs.extra_attempts IS 'The part of max_attempts that comes from snoozes and retries.';
COMMENT ON INDEX recur.jobs_running IS 'Finds lapsed leases and lost attempts.';
COMMENT ON INDEX recur.jobs_expiring IS 'Finds jobs that were not started in time.';
COMMENT ON INDEX recur.jobs_kept IS 'What pruning has spared.';

COMMENT ON TABLE recur.job_errors IS 'One row for each failed attempt.';
COMMENT ON FUNCTION recur.delete_orphaned_errors IS 'Internal: deletes the errors, log lines and steps whose job is gone.';
COMMENT ON TRIGGER delete_errors ON recur.jobs IS 'A job that is deleted by hand takes its errors, log and steps along.';
COMMENT ON COLUMN recur.job_errors.job_id IS 'The job.';
COMMENT ON COLUMN recur.job_errors.attempt IS 'Which attempt, from 1.';
COMMENT ON COLUMN recur.job_errors.failed_at IS 'When it failed.';
COMMENT ON COLUMN recur.job_errors.sqlstate IS 'The error''s SQLSTATE.';
COMMENT ON COLUMN recur.job_errors.message IS 'The error''s message.';
COMMENT ON COLUMN recur.job_errors.detail IS 'The error''s DETAIL.';
COMMENT ON COLUMN recur.job_errors.hint IS 'The error''s HINT.';
COMMENT ON COLUMN recur.job_errors.context IS 'The error''s CONTEXT: where it was raised.';
COMMENT ON COLUMN recur.job_errors.started_at IS 'When the attempt started.';

COMMENT ON TABLE recur.skips IS 'One row for each run of occurrences that got no job.';
COMMENT ON COLUMN recur.skips.schedule_id IS 'The schedule, which may be gone.';
COMMENT ON COLUMN recur.skips.schedule_name IS 'The name of the schedule.';
COMMENT ON COLUMN recur.skips.owner IS 'The owner of the schedule.';
COMMENT ON COLUMN recur.skips.first_at IS 'The first occurrence skipped.';
COMMENT ON COLUMN recur.skips.last_at IS 'The last occurrence skipped.';
COMMENT ON COLUMN recur.skips.count IS 'How many were skipped.';
COMMENT ON COLUMN recur.skips.reason IS 'catch_up, max_backfill, overlap, paused or unscheduled.';
COMMENT ON COLUMN recur.skips.recorded_at IS 'When the row was last written. Retention counts from here.';
COMMENT ON COLUMN recur.skips.kept IS 'It is past retention, but among its schedule''s newest ten.';
COMMENT ON INDEX recur.skips_aging IS 'What pruning looks at.';
COMMENT ON INDEX recur.skips_kept IS 'What pruning has spared.';

COMMENT ON TABLE recur.requests IS 'Internal: what the scheduler must do once a row is unlocked or a time has come.';
COMMENT ON COLUMN recur.requests.id IS 'Random.';
COMMENT ON COLUMN recur.requests.action IS 'What to do: cancel a job, notify of its failure, or see which jobs a gate lets through.';
COMMENT ON COLUMN recur.requests.job_id IS 'The job to cancel.';
COMMENT ON COLUMN recur.requests.schedule_id IS 'The schedule to settle.';
COMMENT ON COLUMN recur.requests.subject_id IS 'The job whose run, unique_key or failure it concerns.';
COMMENT ON COLUMN recur.requests.limit_name IS 'The limit to look at.';
COMMENT ON COLUMN recur.requests.limit_key IS 'The key to look at.';
COMMENT ON COLUMN recur.requests.due_at IS 'It waits until then.';
COMMENT ON INDEX recur.requests_cancel IS 'Finds the cancel request of a job.';


CREATE OR REPLACE FUNCTION recur.guard_direct_write() RETURNS trigger
    AS 'MODULE_PATHNAME', 'recur_guard_direct_write' LANGUAGE c;
COMMENT ON FUNCTION recur.guard_direct_write IS
    'Internal: refuses a direct write by all but superusers, and holds the workers during a restore.';

DO $$
DECLARE
    each_table text;
    readable text;
BEGIN
    FOR each_table, readable IN VALUES
        ('schedules', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('jobs', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('skips', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('job_errors', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = job_id)'),
        ('requests', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = job_id)'),
        ('limits', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('limit_starts', 'EXISTS (SELECT FROM recur.limits WHERE limits.name = limit_name)'),
        ('steps', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = steps.run_id)'),
        ('calendars', 'true'),
        ('schedule_changes', 'pg_has_role(recur.role_oid(owner), ''USAGE'')'),
        ('job_log', 'EXISTS (SELECT FROM recur.jobs WHERE jobs.id = job_id)')
    LOOP
        CONTINUE WHEN EXISTS (SELECT FROM pg_policy WHERE polrelid = format('recur.%I', each_table)::regclass);
        EXECUTE format($sql$
            ALTER TABLE recur.%1$I ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own_rows ON recur.%1$I FOR SELECT
                USING (%2$s OR pg_has_role('pg_monitor', 'USAGE'));
            COMMENT ON POLICY own_rows ON recur.%1$I IS
                'A role reads the rows of roles whose privileges it has; pg_monitor reads all.';
            CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON recur.%1$I
                FOR EACH STATEMENT EXECUTE FUNCTION recur.guard_direct_write();
            ALTER TABLE recur.%1$I ENABLE ALWAYS TRIGGER guard;
            COMMENT ON TRIGGER guard ON recur.%1$I IS 'Only a superuser may write directly.';
            CREATE TRIGGER guard_replica AFTER INSERT OR UPDATE OR DELETE ON recur.%1$I
                FOR EACH ROW EXECUTE FUNCTION recur.guard_direct_write();
            ALTER TABLE recur.%1$I ENABLE REPLICA TRIGGER guard_replica;
            COMMENT ON TRIGGER guard_replica ON recur.%1$I IS
                'The same for logical replication, which fires no statement triggers.';
        $sql$, each_table, readable);
    END LOOP;
END
$$;
COMMENT ON POLICY own_rows ON recur.calendars IS 'Every role reads every calendar.';


CREATE FUNCTION recur.schedule(
    name text,
    cron text,
    command text = NULL,
    time_zone text = 'UTC',
    catch_up text = 'skip',
    max_backfill integer = 100,
    overlap text = 'wait',
    handler text = NULL,
    payload jsonb = '{}',
    max_attempts integer = 3,
    retry_delay interval = '10 seconds',
    timeout interval = NULL,
    expires_after interval = NULL,
    starts_at timestamptz = NULL,
    queue text = NULL,
    priority integer = 3,
    limit_name text = NULL,
    limit_key text = NULL,
    on_failure text = NULL,
    calendar text = NULL,
    when_closed text = 'skip',
    ends_at timestamptz = NULL,
    spread interval = NULL,
    retention interval = NULL,
    expect_every interval = NULL
) RETURNS bigint AS 'MODULE_PATHNAME', 'recur_schedule' LANGUAGE c;
COMMENT ON FUNCTION recur.schedule IS
    'Creates or redefines a schedule and returns its id. An omitted argument takes its default.';

CREATE FUNCTION recur.alter_schedule(
    name text,
    cron text = NULL,
    command text = NULL,
    time_zone text = NULL,
    catch_up text = NULL,
    max_backfill integer = NULL,
    overlap text = NULL,
    handler text = NULL,
    payload jsonb = NULL,
    max_attempts integer = NULL,
    retry_delay interval = NULL,
    timeout interval = NULL,
    expires_after interval = NULL,
    starts_at timestamptz = NULL,
    queue text = NULL,
    priority integer = NULL,
    limit_name text = NULL,
    limit_key text = NULL,
    on_failure text = NULL,
    calendar text = NULL,
    when_closed text = NULL,
    ends_at timestamptz = NULL,
    spread interval = NULL,
    retention interval = NULL,
    expect_every interval = NULL,
    new_name text = NULL,
    owner text = NULL,
    reset text[] = '{}'
) RETURNS bigint AS 'MODULE_PATHNAME', 'recur_alter_schedule' LANGUAGE c;
COMMENT ON FUNCTION recur.alter_schedule IS
    'Changes only the arguments that are given, and puts those named in reset back to their defaults. Returns the id.';

CREATE OR REPLACE FUNCTION recur.unschedule(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_unschedule' LANGUAGE c;
COMMENT ON FUNCTION recur.unschedule IS
    'Removes a schedule and cancels its pending jobs; history stays. False for an unknown name.';

CREATE OR REPLACE FUNCTION recur.pause(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_pause' LANGUAGE c;
COMMENT ON FUNCTION recur.pause IS
    'Stops a schedule from firing and holds its pending jobs. False if it was paused.';

CREATE OR REPLACE FUNCTION recur.resume(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_resume' LANGUAGE c;
COMMENT ON FUNCTION recur.resume IS
    'Lets a paused schedule go on. Only backfill catches up. False if it was not paused.';

CREATE OR REPLACE FUNCTION recur.trigger_now(name text) RETURNS bigint
    AS 'MODULE_PATHNAME', 'recur_trigger_now' LANGUAGE c;
COMMENT ON FUNCTION recur.trigger_now IS
    'Runs a schedule once more, now, even if it is paused. Returns the job''s id.';

CREATE FUNCTION recur.rerun(name text, first_at timestamptz, last_at timestamptz = NULL) RETURNS SETOF bigint
    AS 'MODULE_PATHNAME', 'recur_rerun' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION recur.rerun IS
    'Adds a job for each past occurrence from first_at to last_at (by default first_at). Returns their ids.';

CREATE OR REPLACE FUNCTION recur.tick(now timestamptz = clock_timestamp()) RETURNS bigint
    AS 'MODULE_PATHNAME', 'recur_tick' LANGUAGE c;
COMMENT ON FUNCTION recur.tick IS
    'The scheduler''s step by hand, for superusers. Returns the number of jobs enqueued.';

CREATE FUNCTION recur.enqueue(
    command text = NULL,
    run_at timestamptz = NULL,
    handler text = NULL,
    payload jsonb = '{}',
    max_attempts integer = 3,
    retry_delay interval = '10 seconds',
    timeout interval = NULL,
    unique_key text = NULL,
    queue text = NULL,
    priority integer = 3,
    limit_name text = NULL,
    limit_key text = NULL,
    expires_after interval = NULL,
    on_duplicate text = 'keep',
    on_failure text = NULL
) RETURNS bigint AS 'MODULE_PATHNAME', 'recur_enqueue' LANGUAGE c;
COMMENT ON FUNCTION recur.enqueue IS
    'Adds a one-off job, to run now or at run_at once this transaction commits. Returns its id.';

CREATE OR REPLACE FUNCTION recur.cancel(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_cancel' LANGUAGE c;
COMMENT ON FUNCTION recur.cancel IS
    'Ends a pending job or interrupts a running one, at commit; for a first job, its run. False if there was nothing to do.';

CREATE OR REPLACE FUNCTION recur.retry(job_id bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_retry' LANGUAGE c;
COMMENT ON FUNCTION recur.retry IS
    'Gives a failed, cancelled or expired job one more attempt, now; for a first job, those of its run. False if there is none.';

CREATE OR REPLACE FUNCTION recur.current_job() RETURNS recur.jobs
    AS 'MODULE_PATHNAME', 'recur_current_job' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.current_job IS 'Inside a job, its own row; NULL elsewhere.';

CREATE FUNCTION recur.snooze(delay interval, job_id bigint = NULL, attempt integer = NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_snooze' LANGUAGE c;
COMMENT ON FUNCTION recur.snooze IS
    'Lets this attempt commit its work, and has the job run again after delay. An outside worker gives its job and attempt.';

CREATE FUNCTION recur.give_up(error text) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_give_up' LANGUAGE c;
COMMENT ON FUNCTION recur.give_up IS 'Raises an error that fails the job with no retry.';

CREATE FUNCTION recur.set_output(output jsonb) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_set_output' LANGUAGE c;
COMMENT ON FUNCTION recur.set_output IS 'Inside a job: stores up to 1 MB in its output column when it succeeds.';

CREATE FUNCTION recur.step(
    name text,
    command text = NULL,
    after text[] = '{}',
    always boolean = false,
    for_each jsonb[] = NULL,
    handler text = NULL,
    payload jsonb = NULL,
    queue text = NULL,
    max_attempts integer = NULL,
    retry_delay interval = NULL,
    timeout interval = NULL,
    priority integer = NULL,
    limit_name text = NULL,
    limit_key text = NULL
) RETURNS void AS 'MODULE_PATHNAME', 'recur_step' LANGUAGE c;
COMMENT ON FUNCTION recur.step IS
    'Inside a job: adds a step to its run, to start once this job and the steps in after have succeeded.';

CREATE VIEW recur.runs WITH (security_invoker) AS
SELECT j.id, j.schedule_name, j.scheduled_for,
       CASE WHEN j.finished_at IS NULL OR j.run_state = 'pending' THEN 'running'
            WHEN j.state = 'expired' THEN 'failed'
            ELSE coalesce(j.run_state, j.state)
       END COLLATE "default" AS state,
       j.started_at,
       CASE WHEN j.run_state IS NULL THEN j.finished_at ELSE j.run_finished_at END AS finished_at,
       1 + CASE WHEN j.run_state IS NULL THEN 0
                ELSE (SELECT coalesce(sum(s.jobs), 0) FROM recur.steps s WHERE s.run_id = j.id) END AS jobs,
       (j.state IN ('failed', 'expired'))::integer
         + CASE WHEN j.run_state IS NULL THEN 0
                ELSE (SELECT count(*) FROM recur.jobs f
                      WHERE f.run_id = j.id AND f.finished_at IS NOT NULL AND f.state = 'failed') END AS failed_jobs
FROM recur.jobs j
WHERE j.run_id IS NULL;

COMMENT ON VIEW recur.runs IS 'One row for each first job, taken together with its steps.';
COMMENT ON COLUMN recur.runs.id IS 'The id of the first job.';
COMMENT ON COLUMN recur.runs.schedule_name IS 'The name of its schedule.';
COMMENT ON COLUMN recur.runs.scheduled_for IS 'The occurrence that it stands for, or its first run_at.';
COMMENT ON COLUMN recur.runs.state IS
    'running until all its jobs have ended; then failed if any failed or expired, cancelled if any was, or succeeded.';
COMMENT ON COLUMN recur.runs.started_at IS 'When the latest attempt of the first job started.';
COMMENT ON COLUMN recur.runs.finished_at IS 'When its last job ended.';
COMMENT ON COLUMN recur.runs.jobs IS 'How many jobs it has, the first included.';
COMMENT ON COLUMN recur.runs.failed_jobs IS 'How many of them have failed or expired.';

CREATE FUNCTION recur.set_limit(name text, max_running integer = NULL, rate integer = NULL, per interval = '1 second')
    RETURNS void AS 'MODULE_PATHNAME', 'recur_set_limit' LANGUAGE c;
COMMENT ON FUNCTION recur.set_limit IS
    'Creates or redefines a limit: the most jobs that run at once, and the most that start in any stretch of per.';

CREATE FUNCTION recur.drop_limit(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_drop_limit' LANGUAGE c;
COMMENT ON FUNCTION recur.drop_limit IS 'Removes a limit that no schedule or unfinished job uses. False for an unknown name.';

CREATE OR REPLACE FUNCTION recur.claim(queue text, max_jobs integer = 1, lease interval = '5 minutes')
    RETURNS SETOF recur.jobs AS 'MODULE_PATHNAME', 'recur_claim' LANGUAGE c ROWS 10;
COMMENT ON FUNCTION recur.claim IS
    'Leases the caller''s due jobs in a queue to a worker outside the server, by priority and then oldest first.';

CREATE FUNCTION recur.complete(job_id bigint, attempt integer, output jsonb = NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_complete' LANGUAGE c;
COMMENT ON FUNCTION recur.complete IS
    'Marks a claimed job succeeded. Call it in the transaction that does the work: it raises if the lease is lost.';

CREATE FUNCTION recur.fail(job_id bigint, attempt integer, error text, retry boolean = true) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_fail' LANGUAGE c;
COMMENT ON FUNCTION recur.fail IS 'Records a failed attempt of a claimed job. False if the lease is lost.';

CREATE OR REPLACE FUNCTION recur.extend_lease(job_id bigint, attempt integer, lease interval) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_extend_lease' LANGUAGE c;
COMMENT ON FUNCTION recur.extend_lease IS
    'Makes a claimed job''s lease run for this long from now. False if the lease is lost.';
CREATE FUNCTION recur.set_calendar(
    name text,
    closed date[] = '{}',
    weekend integer[] = '{6,7}',
    open date[] = '{}',
    valid_until date = NULL
) RETURNS void AS 'MODULE_PATHNAME', 'recur_set_calendar' LANGUAGE c;
COMMENT ON FUNCTION recur.set_calendar IS
    'Creates or replaces a business calendar, and replans the schedules that use it.';

CREATE FUNCTION recur.drop_calendar(name text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_drop_calendar' LANGUAGE c;
COMMENT ON FUNCTION recur.drop_calendar IS
    'Removes a calendar that no schedule uses. False if there is none.';

-- These take a row of recur.schedules, so row-level security has already decided who may see it.
-- They read no other table than recur.calendars, which every role may read.

CREATE FUNCTION recur.can_fire(schedule recur.schedules) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_can_fire' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.can_fire IS
    'Internal: false if a schedule cannot be planned, as when its zone or calendar has vanished.';

CREATE FUNCTION recur.has_finished(schedule recur.schedules) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_has_finished' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.has_finished IS
    'Internal: whether a schedule has run out, by ends_at, COUNT or UNTIL.';

CREATE FUNCTION recur.next_occurrence(schedule recur.schedules, after timestamptz) RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'recur_next_occurrence' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.next_occurrence IS
    'Internal: a schedule''s first occurrence after an instant; NULL if it has none or cannot be planned.';

CREATE FUNCTION recur.list_occurrences(schedule recur.schedules, count integer, after timestamptz)
    RETURNS SETOF timestamptz
    AS 'MODULE_PATHNAME', 'recur_list_occurrences' LANGUAGE c STABLE STRICT ROWS 10;
COMMENT ON FUNCTION recur.list_occurrences IS 'Internal: the work of recur.upcoming().';

CREATE FUNCTION recur.runs_by_slot(schedule recur.schedules, after timestamptz, until timestamptz, edges timestamptz[])
    RETURNS TABLE (number integer, runs bigint)
    AS 'MODULE_PATHNAME', 'recur_runs_by_slot' LANGUAGE c STABLE STRICT ROWS 10;
COMMENT ON FUNCTION recur.runs_by_slot IS
    'Internal: how many of a schedule''s coming runs are due in each slot of recur.forecast().';

CREATE FUNCTION recur.upcoming(name text, count integer = 10, after timestamptz = now())
    RETURNS SETOF timestamptz
    LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    schedule recur.schedules;
BEGIN
    IF upcoming.name IS NULL THEN
        RAISE EXCEPTION 'name must not be null'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give the name of a schedule.';
    END IF;
    SELECT * INTO schedule FROM recur.schedules s WHERE s.name = upcoming.name COLLATE "C";
    IF NOT FOUND THEN
        RAISE EXCEPTION 'schedule "%" does not exist', left(upcoming.name, 255)
            USING ERRCODE = 'undefined_object',
                  HINT = 'Names match exactly; see recur.schedules. For cron text, use recur.cron_upcoming().';
    END IF;
    RETURN QUERY SELECT recur.list_occurrences(schedule, coalesce(count, 10), coalesce(after, now()));
END
$$;
COMMENT ON FUNCTION recur.upcoming IS
    'A schedule''s next occurrences strictly after an instant, with its calendar and bounds applied.';

CREATE FUNCTION recur.calendar_health(OUT ok boolean, OUT value double precision, OUT detail text, OUT remedy text)
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    notice_days constant integer := 30;
    first_to_end record;
BEGIN
    SELECT name, to_char(valid_until, 'YYYY-MM-DD') AS last_day, valid_until - current_date AS days_left
    INTO first_to_end
    FROM recur.calendars WHERE isfinite(valid_until)
    ORDER BY valid_until, name LIMIT 1;

    value := first_to_end.days_left;
    ok := coalesce(value > notice_days, true);
    detail := CASE WHEN NOT FOUND THEN 'No calendar has a valid_until.'
                   ELSE format('Calendar "%s" %s valid until %s.', first_to_end.name,
                               CASE WHEN value < 0 THEN 'was' ELSE 'is' END, first_to_end.last_day) END;
    IF NOT ok THEN
        remedy := 'Give it the coming holidays and a later valid_until with recur.set_calendar(). '
                  'Until then, its schedules take unknown holidays for working days.';
    END IF;
END
$$;
COMMENT ON FUNCTION recur.calendar_health IS
    'Internal: the calendars row of recur.health(). Its value is the days left of the first calendar to end.';


-- A view or BEGIN ATOMIC function that was made with 0.1.0 refers to these. A fresh install has them
-- too, so that its dump restores.

CREATE OR REPLACE FUNCTION recur.schedule_0_1(
    name text, cron text, command text = NULL, time_zone text = 'UTC', catch_up text = 'skip',
    max_backfill integer = 100, overlap text = 'wait', handler text = NULL, payload jsonb = '{}',
    max_attempts integer = 3, retry_delay interval = '10 seconds', timeout interval = NULL,
    expires_after interval = NULL, starts_at timestamptz = NULL, queue text = NULL
) RETURNS bigint LANGUAGE sql
RETURN recur.schedule(name, cron, command, time_zone, catch_up, max_backfill, overlap, handler, payload,
                      max_attempts, retry_delay, timeout, expires_after, starts_at, queue);
COMMENT ON FUNCTION recur.schedule_0_1 IS 'Internal: recur.schedule() as 0.1.0 declared it.';

CREATE OR REPLACE FUNCTION recur.enqueue_0_1(
    command text = NULL, run_at timestamptz = NULL, handler text = NULL, payload jsonb = '{}',
    max_attempts integer = 3, retry_delay interval = '10 seconds', timeout interval = NULL,
    unique_key text = NULL, queue text = NULL
) RETURNS bigint LANGUAGE sql
RETURN recur.enqueue(command, run_at, handler, payload, max_attempts, retry_delay, timeout, unique_key, queue);
COMMENT ON FUNCTION recur.enqueue_0_1 IS 'Internal: recur.enqueue() as 0.1.0 declared it.';

CREATE OR REPLACE FUNCTION recur.complete_0_1(job_id bigint, attempt integer) RETURNS boolean LANGUAGE sql
RETURN recur.complete(job_id, attempt);
COMMENT ON FUNCTION recur.complete_0_1 IS 'Internal: recur.complete() as 0.1.0 declared it.';

CREATE OR REPLACE FUNCTION recur.fail_0_1(job_id bigint, attempt integer, error text) RETURNS boolean LANGUAGE sql
RETURN recur.fail(job_id, attempt, error);
COMMENT ON FUNCTION recur.fail_0_1 IS 'Internal: recur.fail() as 0.1.0 declared it.';

CREATE FUNCTION recur.library_version() RETURNS text
    AS 'MODULE_PATHNAME', 'recur_library_version' LANGUAGE c STABLE PARALLEL SAFE;
COMMENT ON FUNCTION recur.library_version IS 'Internal: the version of the library that the server has loaded.';

CREATE FUNCTION recur.progress(done bigint, total bigint = NULL, note text = NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_progress' LANGUAGE c;
COMMENT ON FUNCTION recur.progress IS 'Inside a job, shows at once in recur.running how far it has got.';

CREATE FUNCTION recur.executor_reports()
    RETURNS TABLE (job_id bigint, attempt integer, pid integer, done bigint, total bigint, note text, last_message text)
    AS 'MODULE_PATHNAME', 'recur_executor_reports' LANGUAGE c ROWS 4;
COMMENT ON FUNCTION recur.executor_reports IS
    'Internal: what each executor shows of its job, for the jobs that the caller may see.';

-- An executor reports on the first job of a batch. The others are those that were claimed with it.
CREATE VIEW recur.running WITH (security_invoker) AS
WITH reports AS MATERIALIZED (
    SELECT r.*, j.owner, j.handler, j.started_at
    FROM recur.executor_reports() r
    JOIN recur.jobs j ON j.id = r.job_id AND j.attempt = r.attempt
)
SELECT j.id AS job_id, j.schedule_name, j.step, j.attempt, report.pid, j.started_at,
       report.done, report.total, report.note, report.last_message
FROM recur.jobs j
LEFT JOIN LATERAL (
    SELECT * FROM reports r
    WHERE r.job_id = j.id OR (r.owner = j.owner AND r.handler = j.handler AND r.started_at = j.started_at)
    ORDER BY r.job_id <> j.id
    LIMIT 1
) report ON true
WHERE j.state = 'running';
COMMENT ON VIEW recur.running IS 'The jobs that are running now, with what they have reported so far.';
COMMENT ON COLUMN recur.running.job_id IS 'The job.';
COMMENT ON COLUMN recur.running.schedule_name IS 'Its schedule, if it has one.';
COMMENT ON COLUMN recur.running.step IS 'Its step, if it belongs to one.';
COMMENT ON COLUMN recur.running.attempt IS 'Which attempt, from 1.';
COMMENT ON COLUMN recur.running.pid IS 'Its executor, as in pg_stat_activity; NULL for an outside worker.';
COMMENT ON COLUMN recur.running.started_at IS 'When the attempt started.';
COMMENT ON COLUMN recur.running.done IS 'How much is done, by its latest call of recur.progress.';
COMMENT ON COLUMN recur.running.total IS 'How much there is to do, by that call.';
COMMENT ON COLUMN recur.running.note IS 'The note of that call, cut at 2,000 bytes.';
COMMENT ON COLUMN recur.running.last_message IS 'Its latest notice or warning, cut at 2,000 bytes.';
-- AT TIME ZONE reads these ids as abbreviations, with no summer time, so schedules now store the
-- city whose rules they follow.
UPDATE recur.schedules
SET time_zone = CASE time_zone WHEN 'EET' THEN 'Europe/Athens'
                               WHEN 'WET' THEN 'Europe/Lisbon'
                               ELSE 'Europe/Brussels' END
WHERE time_zone IN ('CET', 'EET', 'MET', 'WET');


CREATE FUNCTION recur.table_parts()
    RETURNS TABLE (table_name text, kind text, name text, definition text, intact boolean)
    AS 'MODULE_PATHNAME', 'recur_table_parts' LANGUAGE c ROWS 250;
COMMENT ON FUNCTION recur.table_parts IS
    'Internal: each table, column, index, CHECK and trigger that the library expects, and whether it is there as such.';

CREATE FUNCTION recur.table_problems() RETURNS TABLE (problem text, remedy text)
    LANGUAGE plpgsql ROWS 1
    SET search_path = pg_catalog, pg_temp SET jit = off SET intervalstyle = postgres SET quote_all_identifiers = off
AS $$
DECLARE
    -- The NOT NULL columns of each table, with their defaults. The other columns have no default.
    required constant jsonb := $json${
        "schedules": {"id": "nextval('recur.schedules_id_seq'::regclass)", "name": null, "cron": null,
            "time_zone": null, "paused": "false", "owner": null, "payload": "'{}'::jsonb",
            "catch_up": "'skip'::text", "max_backfill": "100", "overlap": "'wait'::text", "max_attempts": "3",
            "retry_delay": "'00:00:10'::interval", "waiting": "false", "priority": "3",
            "when_closed": "'skip'::text", "out_of_turn": "false"},
        "jobs": {"id": "nextval('recur.jobs_id_seq'::regclass)", "owner": null, "state": "'pending'::text",
            "scheduled_for": "now()", "run_at": "now()", "attempt": "0", "max_attempts": "3",
            "payload": "'{}'::jsonb", "retry_delay": "'00:00:10'::interval", "manual": "false", "urgent": "false",
            "held": "false", "kept": "false", "priority": "3", "extra_attempts": "0"},
        "job_errors": {"job_id": null, "attempt": null, "failed_at": null, "sqlstate": null, "message": null},
        "skips": {"schedule_id": null, "schedule_name": null, "owner": null, "first_at": null, "last_at": null,
            "count": null, "reason": null, "recorded_at": "now()", "kept": "false"},
        "requests": {"id": null, "action": null, "due_at": "'-infinity'::timestamp with time zone"},
        "limits": {"name": null, "owner": null, "per": "'00:00:01'::interval"},
        "limit_starts": {"limit_name": null, "limit_key": null, "started_at": null, "number": null,
            "expires_at": null},
        "steps": {"run_id": null, "name": null, "after": "'{}'::text[]", "always": "false",
            "state": "'pending'::text", "jobs": null, "ordinal": null, "declared_by": null, "declared_in": null,
            "released": "false", "repeating": "false"},
        "calendars": {"name": null, "owner": null, "closed": "'{}'::date[]", "weekend": "'{6,7}'::integer[]",
            "open": "'{}'::date[]"},
        "schedule_changes": {"schedule_id": null, "schedule_name": null, "changed_at": null, "changed_by": null,
            "action": null, "old_values": null, "new_values": null, "owner": null, "kept": "false"},
        "job_log": {"job_id": null, "attempt": null, "line": null, "logged_at": null, "level": null, "message": null}
    }$json$;
    unguarded constant text := 'SET allow_system_table_mods = on; ';
    by_hand constant text := 'With allow_system_table_mods = on, make it as it is in a fresh install.';
BEGIN
    RETURN QUERY
    WITH parts AS MATERIALIZED (
        SELECT p.table_name COLLATE "C", p.kind, p.name COLLATE "C", p.definition, p.intact, c.oid::regclass AS relation
        FROM recur.table_parts() p
        LEFT JOIN pg_class c ON c.relnamespace = 'recur'::regnamespace AND c.relname = p.table_name
    ), tables AS (
        SELECT table_name, relation FROM parts WHERE kind = 'table' AND intact
    ), found (problem, remedy) AS (
        SELECT CASE kind WHEN 'table' THEN format('Table recur.%s is missing, or has left the extension.', name)
                    ELSE format('%s %s of %s is missing or changed.', initcap(kind), name, relation) END,
               CASE WHEN kind = 'index' THEN concat(
                        CASE WHEN EXISTS (SELECT FROM pg_constraint WHERE conrelid = relation AND conname = name)
                             THEN format('ALTER TABLE %s DROP CONSTRAINT %I; ', relation, name)
                             ELSE format('DROP INDEX IF EXISTS recur.%I; ', name) END,
                        CASE WHEN name LIKE '%\_pkey'
                             THEN unguarded || format('ALTER TABLE %s ADD PRIMARY KEY %s', relation, ltrim(definition, 'UNIQUE '))
                             ELSE format('CREATE %sINDEX %I ON %s %s', substring(definition, '^UNIQUE '), name, relation,
                                         replace(ltrim(definition, 'UNIQUE '), 'role_oid(', 'recur.role_oid(')) END)
                    WHEN kind = 'trigger' AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgname = name)
                    THEN format('ALTER TABLE %s ENABLE %sTRIGGER %I', relation,
                                CASE definition WHEN 'A' THEN 'ALWAYS ' WHEN 'R' THEN 'REPLICA ' END, name)
                    ELSE by_hand END
        FROM parts WHERE NOT intact
        UNION ALL
        SELECT format('Column %I of %s is not pg_recur''s.', attname, relation),
               CASE WHEN relation IN (SELECT relation FROM parts WHERE kind = 'column' AND NOT intact)
                    THEN 'If it is the missing column, rename it back. Otherwise drop it.'
                    ELSE format('ALTER TABLE %s DROP COLUMN %I', relation, attname) END
        FROM tables JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND NOT attisdropped
        WHERE (relation, 'column', attname::text) NOT IN (SELECT relation, kind, name FROM parts WHERE kind = 'column')
        UNION ALL
        SELECT format('Column %I of %s has a changed default or NOT NULL.', attname, relation),
               unguarded || format('ALTER TABLE %s ALTER %2$I %3$s NOT NULL, ALTER %2$I %4$s', relation, attname,
                                   CASE WHEN required[table_name] ? name THEN 'SET' ELSE 'DROP' END,
                                   coalesce('SET DEFAULT ' || (required[table_name] ->> name), 'DROP DEFAULT'))
        FROM parts
        JOIN pg_attribute ON attrelid = relation AND attname = name AND kind = 'column' AND intact
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE (attnotnull, pg_get_expr(adbin, adrelid))
              IS DISTINCT FROM (required[table_name] ? name, required[table_name] ->> name)
        UNION ALL
        SELECT CASE WHEN contype = 'f' THEN format('Foreign key %I of %s refers to %s, and pg_recur does not uphold it.',
                                                   conname, conrelid::regclass, confrelid::regclass)
                    ELSE format('Constraint %I of %s is not pg_recur''s.', conname, relation) END,
               format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname)
        FROM tables JOIN pg_constraint ON relation IN (conrelid, confrelid)
        WHERE contype = 'f' AND conparentid = 0
           OR contype IN ('c', 'p', 'u', 'x') AND (relation, conname::text) NOT IN
                  (SELECT relation, name FROM parts WHERE kind IN ('constraint', 'index'))
        UNION ALL
        SELECT format('Unique index %I of %s is not pg_recur''s.', relname, relation), format('DROP INDEX %s', indexrelid::regclass)
        FROM tables JOIN pg_index ON indrelid = relation AND indisunique JOIN pg_class ON oid = indexrelid
        WHERE relname::text NOT IN (SELECT name FROM parts WHERE kind = 'index')
          AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')
          -- REINDEX CONCURRENTLY keeps such a copy while it works.
          AND (indisvalid OR relname !~ '_cc(new|old)\d*$')
        UNION ALL
        SELECT format('Trigger %I of %s does not fire when pg_recur writes.', tgname, relation),
               format('DROP TRIGGER %I ON %s', tgname, relation)
        FROM tables JOIN pg_trigger ON tgrelid = relation
        WHERE (relation, tgname::text) NOT IN (SELECT relation, name FROM parts WHERE kind = 'trigger')
          AND NOT EXISTS (SELECT FROM pg_constraint c WHERE c.oid = tgconstraint AND contype <> 't')
        UNION ALL
        SELECT format('Rule %I of %s does not apply when pg_recur writes.', rulename, relation),
               format('DROP RULE %I ON %s', rulename, relation)
        FROM tables JOIN pg_rewrite ON ev_class = relation
        UNION ALL
        SELECT format('Table %s is unlogged, so a crash empties it.', relation), format('ALTER TABLE %s SET LOGGED', relation)
        FROM tables JOIN pg_class ON oid = relation AND relpersistence <> 'p'
        UNION ALL
        SELECT format('Table %s inherits from %s, and pg_recur works on its own tables alone.', inhrelid::regclass, inhparent::regclass),
               format(CASE WHEN relispartition THEN 'ALTER TABLE %2$s DETACH PARTITION %1$s' ELSE 'ALTER TABLE %s NO INHERIT %s' END,
                      inhrelid::regclass, inhparent::regclass)
        FROM tables JOIN pg_inherits ON relation IN (inhrelid, inhparent) JOIN pg_class ON oid = inhrelid
    )
    SELECT DISTINCT found.problem COLLATE "default", found.remedy COLLATE "default" FROM found ORDER BY 1;
END
$$;
COMMENT ON FUNCTION recur.table_problems IS
    'Internal: changes to the tables that pg_recur refuses, but that got in while it was not loaded or in 0.1.0.';

-- What status, stats, health() and report() have in common, so that they cannot disagree.

CREATE OR REPLACE FUNCTION recur.can_plan(cron text, time_zone text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_can_plan' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.can_plan IS
    'Internal: false where the planner would raise an error, as for a zone that has vanished.';

-- Not to_regproc(), which gives nothing for an overloaded name, and raises if the caller may not use the schema.
CREATE FUNCTION recur.can_call_handler(handler text, owner oid) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off
AS $$
DECLARE
    parts text[];
BEGIN
    parts := parse_ident(handler, strict => false);
    RETURN EXISTS (
        SELECT FROM pg_proc p
        JOIN pg_namespace n ON n.oid = p.pronamespace
        JOIN pg_type t ON t.oid = p.proargtypes[0]
        JOIN pg_type payload ON payload.oid = coalesce(nullif(t.typelem, 0), t.oid),
             format('(%s)', t.oid::regtype) signature
        WHERE p.proname = parts[cardinality(parts)]::name AND (n.nspname = parts[1] OR cardinality(parts) = 1)
          AND p.pronargs = 1 AND (payload.oid = 'jsonb'::regtype OR payload.typtype IN ('c', 'd'))
          -- The name of a handler for batches, or of an overloaded one, is stored with its argument's type.
          AND CASE WHEN handler NOT LIKE '%)' THEN t.oid = payload.oid
                   ELSE right(replace(handler, '(pg_catalog.', '('), length(signature)) = signature END
          AND has_schema_privilege(owner, n.oid, 'USAGE') AND has_function_privilege(owner, p.oid, 'EXECUTE'));
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN false;
END
$$;
COMMENT ON FUNCTION recur.can_call_handler IS 'Internal: whether a stored handler still exists, and the role may call it.';

-- These two views repeat the predicates of the partial indexes, so that a query by schedule_id can use them.
CREATE VIEW recur.ended_runs WITH (security_invoker) AS
SELECT id, schedule_id, coalesce(run_state, state) AS outcome, started_at,
       coalesce(run_finished_at, finished_at) AS ended_at
FROM recur.jobs
WHERE schedule_id IS NOT NULL AND finished_at IS NOT NULL AND run_id IS NULL
  AND (run_state IS NULL OR run_finished_at IS NOT NULL);

COMMENT ON VIEW recur.ended_runs IS 'Internal: the runs of schedules whose jobs have all ended.';
COMMENT ON COLUMN recur.ended_runs.id IS 'The first job.';
COMMENT ON COLUMN recur.ended_runs.schedule_id IS 'Its schedule.';
COMMENT ON COLUMN recur.ended_runs.outcome IS 'succeeded, failed, cancelled or expired.';
COMMENT ON COLUMN recur.ended_runs.started_at IS 'When the last attempt of the first job started.';
COMMENT ON COLUMN recur.ended_runs.ended_at IS 'When the last job ended.';

CREATE VIEW recur.open_work WITH (security_invoker) AS
SELECT schedule_id, state, blocked_by, limit_name, run_at, started_at, last_error,
       CASE WHEN state = 'running' THEN started_at END AS running_since
FROM recur.jobs
WHERE schedule_id IS NOT NULL AND finished_at IS NULL AND run_id IS NULL
UNION ALL
SELECT first.schedule_id, j.state, j.blocked_by, j.limit_name, j.run_at, j.started_at, j.last_error,
       CASE WHEN first.run_state = 'running' THEN first.started_at END
FROM recur.jobs first,
     LATERAL (SELECT * FROM recur.jobs WHERE run_id = first.id AND finished_at IS NULL
              UNION ALL
              SELECT * FROM recur.jobs WHERE run_id = first.id AND finished_at IS NOT NULL AND state = 'failed'
              OFFSET 0) j
WHERE first.run_state IS NOT NULL AND first.run_finished_at IS NULL;

COMMENT ON VIEW recur.open_work IS 'Internal: the unfinished and the failed jobs of runs that have not ended.';
COMMENT ON COLUMN recur.open_work.schedule_id IS 'The schedule of the run.';
COMMENT ON COLUMN recur.open_work.state IS 'As in recur.jobs.';
COMMENT ON COLUMN recur.open_work.blocked_by IS 'As in recur.jobs.';
COMMENT ON COLUMN recur.open_work.limit_name IS 'As in recur.jobs.';
COMMENT ON COLUMN recur.open_work.run_at IS 'As in recur.jobs.';
COMMENT ON COLUMN recur.open_work.started_at IS 'As in recur.jobs.';
COMMENT ON COLUMN recur.open_work.last_error IS 'As in recur.jobs.';
COMMENT ON COLUMN recur.open_work.running_since IS 'When its run started, if that is under way.';

-- Each column is worked out only if the query uses it. Here and in the views that follow, a schedule's
-- history is read with BETWEEN: with "=" the planner may walk the whole primary key backwards instead.
CREATE VIEW recur.conditions WITH (security_invoker) AS
SELECT s.id, s.name, s.owner, s.cron, s.time_zone, s.next_fire_at, s.paused, s.waiting, s.expect_every,
       s.next_fire_at IS NULL AND recur.has_finished(s) AS has_run_out,
       s.problem IS NOT NULL OR NOT recur.can_fire(s) AS is_broken,
       s.handler IS NOT NULL AND (s.handler, recur.role_oid(s.owner)) IN (
           SELECT * FROM (SELECT DISTINCT handler, recur.role_oid(owner) AS owner FROM recur.schedules
                          WHERE handler IS NOT NULL OFFSET 0) used
           WHERE NOT recur.can_call_handler(handler, owner)) AS lacks_handler,
       -- An outside worker needs only the owner's privileges, not its login.
       CASE WHEN s.queue IS NULL
            THEN recur.role_oid(s.owner) NOT IN (SELECT oid FROM pg_roles WHERE recur.role_can_run_jobs(oid))
            ELSE recur.role_oid(s.owner) NOT IN (SELECT oid FROM pg_roles)
       END AS is_locked_out,
       work.has_error,
       -- A spread puts off the job of the occurrence that waits, and a limit the start of the job that it waits for.
       CASE WHEN NOT s.waiting THEN s.next_fire_at
            WHEN work.limited_since IS NULL
            THEN greatest(s.next_fire_at + coalesce(s.spread, '0'), work.limited_start)
       END AS occurrence_due_at,
       work.job_due_at,
       work.limited_since,
       work.running_since,
       -- A retried run can end after younger ones, so these two look beyond the newest success. The second is
       -- asked of every schedule, and so looks less far.
       (SELECT max(ended_at)
        FROM (SELECT ended_at FROM recur.ended_runs r
              WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
              ORDER BY r.schedule_id DESC, r.id DESC LIMIT 10) newest) AS last_success_at,
       -- starts_at may be so far off that the sum would overflow.
       CASE WHEN s.starts_at > statement_timestamp() THEN NULL
            WHEN greatest(s.watched_since, s.starts_at) + s.expect_every < statement_timestamp() THEN NOT EXISTS (
           SELECT FROM (SELECT ended_at FROM recur.ended_runs r
                        WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
                        ORDER BY r.schedule_id DESC, r.id DESC LIMIT 3) newest
           WHERE ended_at + s.expect_every >= statement_timestamp())
       END AS is_stale,
       -- Overlap is what forbid is for, so only a run that also takes unusually long counts as hung.
       CASE WHEN s.overlap = 'forbid' AND work.running_since IS NOT NULL THEN (
           SELECT count
           FROM (SELECT * FROM recur.skips k WHERE k.schedule_id = s.id ORDER BY first_at DESC LIMIT 1) latest
           WHERE reason = 'overlap' AND last_at = s.last_due_at AND work.limited_since IS NULL
             AND (count >= 10 OR first_at + coalesce(s.spread, '0') < statement_timestamp() - interval '1 minute')
             AND last_at > greatest(work.running_since, work.limited_start)
             AND statement_timestamp() - work.running_since > ALL (
                     SELECT 2 * (ended_at - started_at) FROM recur.ended_runs r
                     WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
                     ORDER BY r.schedule_id DESC, r.id DESC LIMIT 10))
       END AS skipped_by_hung_run
FROM recur.schedules s
LEFT JOIN LATERAL (
    -- A job that its limit has just let through still has its old run_at, so no job with a limit counts as due.
    SELECT bool_or(last_error IS NOT NULL) AS has_error,
           min(run_at) FILTER (WHERE state = 'pending' AND limit_name IS NULL) AS job_due_at,
           min(run_at) FILTER (WHERE state = 'pending' AND limit_name IS NOT NULL AND run_at <= statement_timestamp())
               AS limited_since,
           max(started_at) FILTER (WHERE limit_name IS NOT NULL) AS limited_start,
           min(running_since) AS running_since
    FROM recur.open_work w
    WHERE w.schedule_id = s.id AND coalesce(blocked_by, 'limit') = 'limit'
) work ON true;

COMMENT ON VIEW recur.conditions IS 'Internal: the facts about each schedule from which its verdict follows.';
COMMENT ON COLUMN recur.conditions.id IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.name IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.owner IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.cron IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.time_zone IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.next_fire_at IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.paused IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.waiting IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.expect_every IS 'As in recur.schedules.';
COMMENT ON COLUMN recur.conditions.has_run_out IS 'ends_at, COUNT or UNTIL has left it no occurrence.';
COMMENT ON COLUMN recur.conditions.is_broken IS 'It cannot be planned.';
COMMENT ON COLUMN recur.conditions.lacks_handler IS 'Its handler is gone, or its owner may not call it.';
COMMENT ON COLUMN recur.conditions.is_locked_out IS 'No worker could run its jobs as its owner.';
COMMENT ON COLUMN recur.conditions.has_error IS 'An attempt has failed in a run that has not ended.';
COMMENT ON COLUMN recur.conditions.occurrence_due_at IS 'From when its next occurrence is overdue; NULL behind a limit.';
COMMENT ON COLUMN recur.conditions.job_due_at IS 'When its oldest job that waits only for a worker is due.';
COMMENT ON COLUMN recur.conditions.limited_since IS 'Since when its oldest job with a limit has been due.';
COMMENT ON COLUMN recur.conditions.running_since IS 'When its oldest run that is under way started.';
COMMENT ON COLUMN recur.conditions.last_success_at IS 'When a run last succeeded.';
COMMENT ON COLUMN recur.conditions.is_stale IS 'No run has succeeded within expect_every.';
COMMENT ON COLUMN recur.conditions.skipped_by_hung_run IS 'Under forbid, the occurrences lost to a run that seems hung.';

CREATE OR REPLACE FUNCTION recur.local_time(instant timestamptz, time_zone text) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_local_time' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.local_time IS
    'Internal: an instant as the clocks of a zone show it; NULL for an unknown zone.';

CREATE OR REPLACE VIEW recur.status WITH (security_invoker) AS
SELECT s.name,
       CASE WHEN recur.can_plan(s.cron, s.time_zone) OR recur.can_plan(s.cron, 'UTC')
            THEN regexp_replace(recur.cron_describe(s.cron), '^(.{57}).{4,}', '\1...')
            ELSE s.cron
       END AS description,
       CASE WHEN NOT s.paused THEN recur.local_time(s.next_fire_at, s.time_zone) END AS next_run,
       finished.states[1] COLLATE "default" AS last_outcome,
       finished.durations[1]::interval(3) AS last_duration,
       CASE WHEN getdatabaseencoding() = 'UTF8' AND pg_client_encoding() = 'UTF8'
            THEN translate(finished.marks, '+x', convert_from('\xe29c93e29c97', 'UTF8'))
            ELSE finished.marks
       END AS recent,
       judged.finding[1] AS verdict,
       judged.finding[2] AS reason,
       (statement_timestamp() - s.limited_since)::interval(0) AS limit_wait
FROM recur.conditions s
LEFT JOIN LATERAL (
    -- The rows arrive newest first. An ORDER BY in each aggregate would sort again for every schedule.
    SELECT array_agg(outcome) AS states,
           array_agg(duration) AS durations,
           reverse(string_agg(CASE outcome WHEN 'succeeded' THEN '+' WHEN 'failed' THEN 'x'
                                           WHEN 'cancelled' THEN 'c' ELSE 'e' END, '')) AS marks
    FROM (SELECT outcome, ended_at - started_at AS duration
          FROM recur.ended_runs r
          WHERE r.schedule_id BETWEEN s.id AND s.id
          ORDER BY r.schedule_id DESC, r.id DESC
          LIMIT 10) newest
) finished ON true
LEFT JOIN LATERAL (
    SELECT outcome
    FROM (SELECT outcome FROM recur.ended_runs r
          WHERE r.schedule_id BETWEEN s.id AND s.id
          ORDER BY r.schedule_id DESC, r.id DESC
          LIMIT 10) newest
    WHERE outcome <> 'cancelled'
    LIMIT 1
) decisive ON true
CROSS JOIN LATERAL (
    SELECT CASE WHEN s.paused THEN '{paused}'::text[]
                WHEN s.has_run_out THEN '{finished}'
                WHEN s.next_fire_at IS NULL THEN '{never fires}'
                WHEN s.is_broken THEN '{failing, it cannot be planned}'
                WHEN s.is_locked_out THEN '{failing, its owner is locked out}'
                WHEN s.lacks_handler THEN '{failing, its handler cannot be called}'
                WHEN decisive.outcome = 'failed' THEN '{failing, its last run failed}'
                WHEN s.has_error THEN '{failing, an attempt has failed}'
                WHEN decisive.outcome = 'expired' THEN '{late, its last run expired}'
                WHEN s.skipped_by_hung_run > 0 THEN '{late, its run seems hung}'
                WHEN s.is_stale THEN '{late, no success within expect_every}'
                WHEN s.job_due_at < statement_timestamp() - interval '1 minute' THEN '{late, a job is overdue}'
                WHEN s.occurrence_due_at < statement_timestamp() - interval '1 minute'
                    THEN '{late, an occurrence is overdue}'
                ELSE '{ok}'
           END AS finding
    -- Keeps the planner from working it out once for each use.
    OFFSET 0
) judged
ORDER BY s.name;

COMMENT ON VIEW recur.status IS 'How each schedule is doing. See also recur.health().';
COMMENT ON COLUMN recur.status.name IS 'The schedule.';
COMMENT ON COLUMN recur.status.description IS 'Its cron in words, cut at 60 characters.';
COMMENT ON COLUMN recur.status.next_run IS 'Its next occurrence, in its own time zone; NULL while paused.';
COMMENT ON COLUMN recur.status.last_outcome IS 'How its newest finished run ended.';
COMMENT ON COLUMN recur.status.last_duration IS 'From the start of its first job''s last attempt until that run ended.';
COMMENT ON COLUMN recur.status.recent IS
    'Its newest ten finished runs, oldest first: a tick (or +) succeeded, a cross (or x) failed, c cancelled, e expired.';
COMMENT ON COLUMN recur.status.verdict IS 'ok, failing, late, paused, finished or never fires.';
COMMENT ON COLUMN recur.status.reason IS 'Why it is failing or late.';
COMMENT ON COLUMN recur.status.limit_wait IS 'How long its oldest due job with a limit has waited.';

CREATE OR REPLACE FUNCTION recur.forecast(horizon interval = '1 day', slot interval = NULL, after timestamptz = now())
    RETURNS TABLE (slot_start timestamptz, runs bigint, bar text)
    LANGUAGE plpgsql STABLE ROWS 25 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    most_slots constant integer := 10000;
    bar_width constant integer := 40;
    first_edge timestamptz;
    until timestamptz;
    edges timestamptz[];
BEGIN
    IF (horizon BETWEEN '1 second' AND '10 years') IS NOT TRUE THEN
        RAISE EXCEPTION 'horizon is out of range'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give an interval from 1 second to 10 years.';
    END IF;
    IF (after BETWEEN '0001-01-01+00' AND '9999-12-31+00') IS NOT TRUE THEN
        RAISE EXCEPTION 'after is out of range'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give a date and time, or leave the argument out.';
    END IF;
    slot := coalesce(slot, (
        SELECT min(width)
        FROM unnest('{1s, 5s, 15s, 1min, 5min, 15min, 1h, 6h, 1day, 7days, 1mon, 1year}'::interval[]) width
        WHERE horizon <= width * 60));
    IF slot NOT BETWEEN greatest('1 second', horizon / most_slots) AND '10 years'
       OR least(date_trunc('month', slot), date_trunc('day', slot) - date_trunc('month', slot),
                slot - date_trunc('day', slot)) < '0' THEN
        RAISE EXCEPTION 'slot is out of range'
            USING ERRCODE = 'invalid_parameter_value',
                  HINT = format('Give an interval from 1 second to 10 years that makes at most %s slots.', most_slots);
    END IF;

    -- Slots follow the session's calendar, so a slot of a day starts at midnight all year.
    until := after + horizon;
    first_edge := CASE WHEN date_trunc('month', slot) > '0' THEN date_trunc('month', after)
                       WHEN slot >= '1 day' THEN date_trunc('day', after)
                       ELSE date_bin(slot, after, date_trunc('day', after)) END;
    edges := ARRAY(SELECT generate_series(first_edge, until, slot));

    RETURN QUERY
    -- Schedules that fire together are counted once. With spread, each name has its own offset.
    WITH alike AS (
        SELECT min(id) AS id, count(*) AS schedules
        FROM recur.schedules
        WHERE next_fire_at <= until AND NOT paused AND problem IS NULL
        GROUP BY cron, time_zone, next_fire_at, starts_at, ends_at, calendar, when_closed,
                 CASE WHEN spread IS NOT NULL THEN id END
    ), totals AS (
        SELECT number, sum(each.runs)::bigint AS total
        FROM (SELECT counted.number, alike.schedules * counted.runs AS runs
              FROM alike JOIN recur.schedules s USING (id), recur.runs_by_slot(s, after, until, edges) counted
              UNION ALL
              SELECT width_bucket(run_at, edges), 1 FROM recur.jobs
              WHERE state = 'pending' AND NOT held AND queue IS NULL AND run_at > after AND run_at <= until
              UNION ALL
              SELECT width_bucket(run_at, edges), 1 FROM recur.jobs
              WHERE state = 'pending' AND NOT held AND queue IS NOT NULL AND run_at > after AND run_at <= until
             ) each
        GROUP BY number
    )
    SELECT edges[number], coalesce(total, 0),
           coalesce(repeat('#', ceil(bar_width * total::numeric / max(total) OVER ())::integer), '')
    FROM generate_subscripts(edges, 1) number
    LEFT JOIN totals USING (number)
    ORDER BY number;
END
$$;
COMMENT ON FUNCTION recur.forecast IS
    'Counts the coming occurrences and pending jobs in each time slot, with a bar. The slot defaults to a round length.';

CREATE VIEW recur.stats WITH (security_invoker) AS
SELECT s.name,
       s.owner,
       CASE WHEN NOT s.paused THEN s.next_fire_at END AS next_fire_at,
       s.last_success_at,
       failure.ended_at AS last_failure_at,
       s.running_since,
       (SELECT count(*) FROM recur.ended_runs r
        WHERE r.schedule_id = s.id AND outcome IN ('failed', 'expired')
          AND r.id > coalesce((SELECT id FROM recur.ended_runs r
                               WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
                               ORDER BY r.schedule_id DESC, r.id DESC LIMIT 1), 0)) AS failures_in_a_row,
       durations.median AS median_duration,
       durations.p95 AS p95_duration,
       coalesce((SELECT last_error FROM recur.open_work w
                 WHERE w.schedule_id = s.id AND last_error IS NOT NULL ORDER BY started_at DESC LIMIT 1),
                (SELECT last_error FROM recur.jobs j
                 WHERE j.run_id = failure.id AND finished_at IS NOT NULL AND state = 'failed'
                 ORDER BY finished_at LIMIT 1),
                (SELECT last_error FROM recur.jobs j WHERE j.id = failure.id)) AS last_error
FROM recur.conditions s
LEFT JOIN LATERAL (
    -- DISTINCT tells the planner that this is one row, so that a query which does not need it skips the search.
    SELECT DISTINCT ON (schedule_id) *
    FROM (SELECT * FROM recur.ended_runs r
          WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome IN ('failed', 'expired')
          ORDER BY r.schedule_id DESC, r.id DESC LIMIT 1) newest
) failure ON failure.schedule_id = s.id
LEFT JOIN LATERAL (
    SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY duration) AS median,
           percentile_cont(0.95) WITHIN GROUP (ORDER BY duration) AS p95
    FROM (SELECT ended_at - started_at AS duration FROM recur.ended_runs r
          WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
          ORDER BY r.schedule_id DESC, r.id DESC LIMIT 100) newest
) durations ON true;

COMMENT ON VIEW recur.stats IS 'Figures for each schedule, from the history that retention has left.';
COMMENT ON COLUMN recur.stats.name IS 'The schedule.';
COMMENT ON COLUMN recur.stats.owner IS 'The role that its jobs run as.';
COMMENT ON COLUMN recur.stats.next_fire_at IS 'Its next occurrence; NULL while paused.';
COMMENT ON COLUMN recur.stats.last_success_at IS 'When a run last ended succeeded.';
COMMENT ON COLUMN recur.stats.last_failure_at IS 'When its newest failed or expired run ended.';
COMMENT ON COLUMN recur.stats.running_since IS 'When its oldest run that is under way started.';
COMMENT ON COLUMN recur.stats.failures_in_a_row IS 'Failed and expired runs since its newest success.';
COMMENT ON COLUMN recur.stats.median_duration IS 'Of its newest 100 successful runs.';
COMMENT ON COLUMN recur.stats.p95_duration IS 'The 95th percentile of the same runs.';
COMMENT ON COLUMN recur.stats.last_error IS 'The error of a run that has not ended, or else of its newest failed run.';

CREATE OR REPLACE FUNCTION recur.short_of_slots() RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_short_of_slots' LANGUAGE c;
COMMENT ON FUNCTION recur.short_of_slots IS
    'Internal: whether no worker slot is free, or work waited for one in the last minute; NULL if not preloaded.';

CREATE FUNCTION recur.server_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET intervalstyle = postgres
AS $$
#variable_conflict use_column
DECLARE
    short_of_slots constant boolean := recur.short_of_slots();
    library constant text := recur.library_version();
    installed constant text := (SELECT extversion FROM pg_extension WHERE extname = 'pg_recur');
    here pg_database;
    enabled boolean;
    disabled_role record;
    loaders text;
    damage record;
BEGIN
    SELECT * INTO here FROM pg_database WHERE datname = current_database();

    -- What a worker would see, which this session's own value need not be.
    enabled := coalesce(
        (SELECT split_part(entry, '=', 2)
         FROM pg_db_role_setting, unnest(setconfig) entry
         WHERE setdatabase IN (here.oid, 0) AND setrole = 0 AND entry LIKE 'recur.enabled=%'
         ORDER BY setdatabase DESC LIMIT 1),
        (SELECT CASE WHEN source IN ('global', 'database', 'user', 'database user', 'client')
                     THEN boot_val ELSE reset_val END
         FROM pg_settings WHERE name = 'recur.enabled'));

    SELECT * INTO disabled_role
    FROM (SELECT DISTINCT ON (setrole) setrole::regrole AS role, split_part(entry, '=', 2)::boolean AS enabled
          FROM pg_db_role_setting, unnest(setconfig) entry
          WHERE setdatabase IN (here.oid, 0) AND setrole <> 0 AND entry LIKE 'recur.enabled=%'
          ORDER BY setrole, setdatabase DESC) settings
    WHERE NOT settings.enabled LIMIT 1;

    -- The lock of src/jobs/restore_lock.cpp, read here because pg_locks also tells who has it.
    SELECT string_agg(pid::text, ', ' ORDER BY pid) INTO loaders
    FROM pg_locks
    WHERE locktype = 'advisory' AND database = here.oid AND objsubid = x'7263'::integer
      AND mode = 'RowExclusiveLock';

    SELECT count(*) AS count, string_agg(problem, ' ') AS problems, (array_agg(p.remedy))[1] AS first_remedy INTO damage
    FROM recur.table_problems() p;

    RETURN QUERY
    SELECT name, ok, value::numeric, detail COLLATE "default", remedy COLLATE "default"
    FROM (VALUES
        ('preloaded', short_of_slots IS NOT NULL, (short_of_slots IS NOT NULL)::integer::numeric,
         'pg_recur is not preloaded, so nothing runs.',
         'Add pg_recur to shared_preload_libraries and restart the server.'),
        ('enabled', enabled AND NOT here.datistemplate, (enabled AND NOT here.datistemplate)::integer,
         CASE WHEN enabled THEN 'A template database runs no jobs.' ELSE 'recur.enabled is off.' END,
         format(CASE WHEN enabled THEN 'ALTER DATABASE %I IS_TEMPLATE false'
                     ELSE 'ALTER DATABASE %I SET recur.enabled = on' END, here.datname)),
        ('enabled_for_roles', disabled_role.role IS NULL, (disabled_role.role IS NULL)::integer,
         format('recur.enabled is off for role %s, so its jobs wait.', disabled_role.role),
         format('ALTER ROLE %s IN DATABASE %I SET recur.enabled = on', disabled_role.role, here.datname)),
        ('primary', NOT pg_is_in_recovery(), (NOT pg_is_in_recovery())::integer,
         'This server is a standby, so nothing runs here.',
         'Check the primary. Jobs start here by themselves after promotion.'),
        ('worker_shortage', short_of_slots IS NOT TRUE, short_of_slots::integer,
         'No background worker slot is free, or work waited for one in the last minute.',
         format('Raise max_worker_processes, now %s, and restart the server. '
                'pg_recur needs %s of them, and leaves 2 for others.',
                current_setting('max_worker_processes'), current_setting('recur.max_executors')::integer + 3)),
        ('restore_hold', loaders IS NULL, (loaders IS NOT NULL)::integer,
         format('The workers are held because process %s loaded rows into the recur tables.', loaders),
         'Let the restore finish, and close its connection.'),
        ('version', installed = library, (installed = library)::integer,
         format('This database has pg_recur %s, but the server has loaded %s.', installed, library),
         CASE WHEN EXISTS (SELECT FROM pg_extension_update_paths('pg_recur')
                           WHERE source = installed AND target = library AND path IS NOT NULL)
              THEN 'ALTER EXTENSION pg_recur UPDATE'
              ELSE format('Install the files of pg_recur %s, and restart the server.', installed)
         END),
        ('tables', damage.count = 0, damage.count, damage.problems, damage.first_remedy)
    ) checks (name, ok, value, detail, remedy);
END
$$;
COMMENT ON FUNCTION recur.server_checks IS 'Internal: the rows of recur.health() on the server and the installation.';

CREATE FUNCTION recur.definition_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET intervalstyle = postgres
AS $$
#variable_conflict use_column
DECLARE
    checked_at constant timestamptz := clock_timestamp();
    grace constant interval := '1 minute';
    locked_out record;
    plans record;
    calendar_end record;
    doubled record;
    uncallable record;
BEGIN
    SELECT count(*) AS count, min(owner::text) AS example INTO locked_out
    FROM (SELECT owner FROM recur.schedules WHERE NOT paused
          UNION
          SELECT owner FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NULL
          UNION
          SELECT owner FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NOT NULL) work
    WHERE recur.role_oid(owner) NOT IN (SELECT oid FROM pg_roles WHERE recur.role_can_run_jobs(oid));

    -- Planning is most of the cost, so each schedule is planned once for both checks.
    SELECT count(*) FILTER (WHERE is_future) AS future, min(name) FILTER (WHERE is_future) AS future_example,
           count(fault) AS broken, min('"' || name || '": ' || fault) AS broken_example
    INTO plans
    FROM (SELECT name, next_fire_at > coming AS is_future,
                 CASE WHEN problem IS NOT NULL THEN problem
                      WHEN coming IS NULL AND NOT recur.can_fire(s)
                      THEN format('cannot plan "%s" in time zone "%s"', cron, time_zone)
                           || coalesce(' with calendar "' || calendar || '"', '')
                 END AS fault
          FROM recur.schedules s, recur.next_occurrence(s, checked_at + grace) coming
          WHERE NOT paused
          OFFSET 0) planned;

    SELECT * INTO calendar_end FROM recur.calendar_health();

    SELECT count(*) OVER () AS count, schedule_name, jobid INTO doubled
    FROM recur.pg_cron_doubles()
    ORDER BY schedule_name LIMIT 1;

    SELECT sum(schedules) OVER () AS count, example, handler INTO uncallable
    FROM (SELECT used.handler, recur.role_oid(owner) AS owner, count(*) AS schedules, min(name) AS example
          FROM recur.schedules s, LATERAL (VALUES (s.handler), (s.on_failure)) used (handler)
          WHERE (s.handler IS NOT NULL OR s.on_failure IS NOT NULL) AND used.handler IS NOT NULL
            AND NOT paused AND next_fire_at IS NOT NULL
          GROUP BY 1, 2
          OFFSET 0) uses
    WHERE owner IN (SELECT oid FROM pg_roles) AND NOT recur.can_call_handler(handler, owner)
    ORDER BY example LIMIT 1;

    RETURN QUERY
    SELECT name, ok, value::numeric, detail COLLATE "default", remedy COLLATE "default"
    FROM (VALUES
        ('locked_out_owners', locked_out.count = 0, locked_out.count,
         format('Jobs cannot connect as role "%s".', locked_out.example),
         CASE WHEN locked_out.example LIKE '% (missing)'
              THEN 'The role is gone, and a new one of its name gets nothing. As a superuser, unschedule its work, '
                   'or read the commands and UPDATE the owner in recur.schedules and recur.jobs.'
              ELSE 'Give the role LOGIN and CONNECT, or unschedule its work and schedule it again as another role.'
         END),
        ('future_schedules', plans.future = 0, plans.future,
         format('Schedule "%s" will pass over its coming runs, as after the clock was set back.', plans.future_example),
         'Check the clock. If it is right, unschedule the schedule and create it again; occurrences may then repeat.'),
        ('broken_schedules', plans.broken = 0, plans.broken,
         format('Schedule %s.', plans.broken_example),
         'Mend the cause, or define the schedule again with recur.schedule().'),
        ('calendars', calendar_end.ok, calendar_end.value::numeric, calendar_end.detail, calendar_end.remedy),
        ('pg_cron', doubled.count IS NULL, doubled.count,
         format('Schedule "%s" runs twice, because it is also active in pg_cron as job %s.',
                doubled.schedule_name, doubled.jobid),
         format('Deactivate it with cron.alter_job(%s, active => false), and keep deploys from bringing it back.',
                doubled.jobid)),
        ('missing_handlers', uncallable.count IS NULL, uncallable.count,
         format('Schedule "%s" needs handler %s, which is gone or which its owner may not call.',
                uncallable.example, uncallable.handler),
         'Create the handler again, grant EXECUTE on it, or name another with recur.alter_schedule().')
    ) checks (name, ok, value, detail, remedy);
END
$$;
COMMENT ON FUNCTION recur.definition_checks IS 'Internal: the rows of recur.health() on schedules that cannot run as they are defined.';

CREATE FUNCTION recur.lag_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET intervalstyle = postgres
AS $$
#variable_conflict use_column
DECLARE
    checked_at constant timestamptz := clock_timestamp();
    grace constant interval := '1 minute';
    late_schedule record;
    waiting_schedule record;
    late_job record;
    late_queue record;
    limit_wait interval;
    stale record;
    hung record;
    starved record;
BEGIN
    SELECT name, checked_at - next_fire_at AS lag INTO late_schedule
    FROM recur.schedules
    WHERE next_fire_at < checked_at AND NOT paused AND NOT waiting AND problem IS NULL
    ORDER BY next_fire_at, id LIMIT 1;

    SELECT name, checked_at - occurrence_due_at AS lag INTO waiting_schedule
    FROM recur.conditions
    WHERE occurrence_due_at < checked_at AND NOT paused AND waiting
    ORDER BY occurrence_due_at, id LIMIT 1;

    -- A job that its limit has just let through still has its old run_at, so all with a limit count as limit_wait.
    SELECT id, checked_at - run_at AS lag INTO late_job
    FROM recur.jobs
    WHERE run_at < checked_at AND state = 'pending' AND NOT held AND queue IS NULL AND limit_name IS NULL
    ORDER BY run_at, id LIMIT 1;

    SELECT queue, checked_at - run_at AS lag INTO late_queue
    FROM recur.jobs
    WHERE run_at < checked_at AND state = 'pending' AND NOT held AND queue IS NOT NULL AND limit_name IS NULL
    ORDER BY run_at, id LIMIT 1;

    SELECT checked_at - min(run_at) INTO limit_wait
    FROM recur.jobs
    WHERE run_at < checked_at AND state = 'pending' AND limit_name IS NOT NULL
      AND coalesce(blocked_by, 'limit') = 'limit';

    SELECT count(*) OVER () AS count, name, expect_every INTO stale
    FROM recur.conditions
    WHERE NOT paused AND NOT has_run_out AND is_stale
    ORDER BY name LIMIT 1;

    SELECT count(*) OVER () AS count, name, skipped_by_hung_run AS skipped, checked_at - running_since AS age INTO hung
    FROM recur.conditions
    WHERE id = ANY (ARRAY(SELECT DISTINCT schedule_id FROM recur.open_work WHERE running_since IS NOT NULL))
      AND NOT paused AND skipped_by_hung_run > 0
    ORDER BY running_since LIMIT 1;

    -- An occurrence is lost for lack of executors if it passed while the job before it was due, and had not started.
    SELECT sum(count) AS count, min(name) AS example INTO starved
    FROM (SELECT k.schedule_name AS name, k.count
          FROM recur.skips k
          WHERE NOT k.kept AND k.recorded_at > checked_at - grace AND k.reason IN ('catch_up', 'overlap')
            AND k.first_at > pg_postmaster_start_time()
            AND EXISTS (
                SELECT FROM (SELECT * FROM recur.jobs j
                             WHERE j.schedule_id = k.schedule_id AND finished_at IS NULL AND run_id IS NULL AND NOT held
                             UNION ALL
                             (SELECT * FROM recur.jobs j
                              WHERE j.schedule_id BETWEEN k.schedule_id AND k.schedule_id
                                AND finished_at IS NOT NULL AND run_id IS NULL
                              ORDER BY j.schedule_id DESC, j.id DESC LIMIT 100)) j
                WHERE queue IS NULL AND limit_name IS NULL AND NOT manual AND attempt <= 1
                  AND run_at < k.first_at AND k.first_at < coalesce(started_at, finished_at, checked_at)
                  -- The job that a catch-up itself has made is old too, but has not waited.
                  AND (k.reason = 'overlap' OR started_at < k.recorded_at)
                  AND (state <> 'pending' OR attempt = 0))
          UNION ALL
          -- A waiting schedule records its skips only once its job has run.
          SELECT s.name, 1
          FROM recur.schedules s
          WHERE s.waiting AND NOT s.paused AND s.catch_up <> 'backfill' AND s.queue IS NULL AND s.limit_name IS NULL
            AND EXISTS (SELECT FROM recur.jobs j
                        WHERE j.schedule_id = s.id AND finished_at IS NULL AND run_id IS NULL
                          AND state = 'pending' AND NOT held AND attempt = 0 AND NOT manual AND run_at < s.next_fire_at)
            AND recur.next_occurrence(s, s.next_fire_at) < checked_at) lost;

    RETURN QUERY
    SELECT name, ok, value::numeric, detail COLLATE "default", remedy COLLATE "default"
    FROM (VALUES
        ('schedule_lag', (late_schedule.lag > grace) IS NOT TRUE, extract(epoch FROM late_schedule.lag),
         format('Schedule "%s" is overdue by %s.', late_schedule.name, late_schedule.lag::interval(0)),
         'Mend the checks above. Then look for an open transaction that has changed the schedule.'),
        ('overlap_lag', (waiting_schedule.lag > grace) IS NOT TRUE, extract(epoch FROM waiting_schedule.lag),
         format('Schedule "%s" has waited %s for its own unfinished job.',
                waiting_schedule.name, waiting_schedule.lag::interval(0)),
         'If that job is stuck, recur.cancel() it and set a timeout. If this is normal, use overlap => ''forbid''.'),
        ('job_lag', (late_job.lag > grace) IS NOT TRUE, extract(epoch FROM late_job.lag),
         format('Job %s is overdue by %s.', late_job.id, late_job.lag::interval(0)),
         'Mend the checks above. If running jobs take every executor, raise recur.max_executors.'),
        ('queue_lag', (late_queue.lag > grace) IS NOT TRUE, extract(epoch FROM late_queue.lag),
         format('Queue "%s" has a job that is overdue by %s.', late_queue.queue, late_queue.lag::interval(0)),
         'Start more workers that call recur.claim() for this queue.'),
        ('stale_schedules', stale.count IS NULL, stale.count,
         format('Schedule "%s" has had no successful run within its expect_every of %s.', stale.name, stale.expect_every),
         'See its row in recur.stats: its runs fail, hang or do not start.'),
        ('executor_shortage', starved.count IS NULL, starved.count,
         format('Schedule "%s" is skipping occurrences because its jobs wait for an executor.', starved.example),
         format('Raise recur.max_executors, now %s, or give the long jobs in recur.running a timeout or a limit.',
                current_setting('recur.max_executors'))),
        ('hung_runs', hung.count IS NULL, hung.count,
         format('Schedule "%s" has skipped %s occurrences for a run that started %s ago.',
                hung.name, hung.skipped, hung.age::interval(0)),
         'Look at its job in recur.running. If it is stuck, recur.cancel() it and set a timeout.'),
        -- Only a measure: waiting is what a limit is for.
        ('limit_wait', true, extract(epoch FROM limit_wait), NULL, NULL)
    ) checks (name, ok, value, detail, remedy);
END
$$;
COMMENT ON FUNCTION recur.lag_checks IS 'Internal: the rows of recur.health() on work that is overdue.';

CREATE OR REPLACE FUNCTION recur.health()
    RETURNS TABLE (name text, ok boolean, value double precision, detail text, remedy text)
    LANGUAGE plpgsql ROWS 22 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    -- In the order of their release, which callers may rely on.
    names constant text[] := '{
        preloaded, enabled, enabled_for_roles, primary, worker_shortage, restore_hold, schedule_lag, overlap_lag,
        job_lag, queue_lag, locked_out_owners, future_schedules, broken_schedules, version, tables, calendars,
        stale_schedules, pg_cron, missing_handlers, executor_shortage, hung_runs, limit_wait}';
    checks jsonb := (SELECT jsonb_object_agg(name, c) FROM recur.server_checks() c);
    obstacle text;
BEGIN
    BEGIN
        checks := checks || (SELECT jsonb_object_agg(name, c) FROM recur.lag_checks() c);
        checks := checks || (SELECT jsonb_object_agg(name, c) FROM recur.definition_checks() c);
    EXCEPTION WHEN OTHERS THEN
        -- Damaged tables, or those of another version, must not hide the row that says so.
        IF (checks #> '{tables, ok}')::boolean AND (checks #> '{version, ok}')::boolean THEN
            RAISE;
        END IF;
        obstacle := format('This could not be checked: %s.', SQLERRM);
    END;

    RETURN QUERY
    SELECT name, ok IS TRUE, round(coalesce(value, 0), 3)::double precision,
           CASE WHEN ok IS NOT TRUE THEN coalesce(detail, obstacle) END,
           CASE WHEN ok IS NOT TRUE THEN coalesce(remedy, 'Mend what the version and tables rows report.') END
    FROM unnest(names) WITH ORDINALITY listed (name, place),
         jsonb_to_record(checks -> name) AS (ok boolean, value numeric, detail text, remedy text)
    ORDER BY place;
END
$$;
COMMENT ON FUNCTION recur.health IS
    'One row for each thing that can keep jobs from running. A check that is not ok has a detail and a remedy.';

-- recur.report() gathers plain values as jsonb, and this puts them into src/report/page.html. Every value
-- is escaped, and there is no way to put one in unescaped.
--
--     {{name}}                the value; an error if the key is absent
--     {{#name}}...{{/name}}   once for each element of an array, or for an object, with that element's keys
--                             in scope; for anything else, once unless it is null or false
--     {{^name}}...{{/name}}   only if the value is null, false or an empty array
--
-- pieces is the template split at the braces: markup, tag, markup, and so on.
CREATE FUNCTION recur.report_fill(pieces text[], scope jsonb) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    filled text := pieces[1];
    place integer := 2;
    tag text;
    key text;
    value jsonb;
    section_end integer;
    element jsonb;
BEGIN
    WHILE place < cardinality(pieces) LOOP
        tag := pieces[place];
        key := ltrim(tag, '#^');
        value := scope -> key;
        IF value IS NULL THEN
            RAISE EXCEPTION 'the report has no value for "%"', key USING ERRCODE = 'internal_error';
        ELSIF tag = key THEN
            filled := filled || regexp_replace(
                replace(replace(replace(replace(replace(coalesce(scope ->> key, '') COLLATE "C",
                    '&', '&amp;'), '<', '&lt;'), '>', '&gt;'), '"', '&quot;'), '''', '&#39;'),
                E'[\\x01-\\x08\\x0b\\x0c\\x0e-\\x1f\\x7f]', '?', 'g');
        ELSE
            section_end := array_position(pieces, '/' || key, place);
            IF (value IN ('null', 'false', '[]')) <> (tag LIKE '^%') THEN
                NULL;
            ELSIF tag LIKE '^%' OR jsonb_typeof(value) NOT IN ('array', 'object') THEN
                filled := filled || recur.report_fill(pieces[place + 1:section_end - 1], scope);
            ELSE
                FOR element IN SELECT jsonb_path_query(value, '$[*]') LOOP
                    filled := filled || recur.report_fill(pieces[place + 1:section_end - 1], element);
                END LOOP;
            END IF;
            place := section_end;
        END IF;
        filled := filled || pieces[place + 1];
        place := place + 2;
    END LOOP;
    RETURN filled;
END
$$;
COMMENT ON FUNCTION recur.report_fill IS 'Internal: fills a template of recur.report() with escaped values.';

-- src/report/report.mk puts each file in the place of the line that names it.
CREATE FUNCTION recur.report_template() RETURNS text LANGUAGE sql IMMUTABLE
RETURN replace(ltrim($template$
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="{{charset}}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{{headline}} &middot; jobs in {{database}}</title>
<style>
{{style.css}}
</style>
</head>
<body>
<header class="{{tone}}">
  <small>Jobs in <b>{{database}}</b> &middot; {{made_at}} &middot; the&nbsp;last&nbsp;{{period}}</small>
  <h1>{{headline}}</h1>
  {{#subline}}<p>{{subline}}</p>{{/subline}}
  <dl class="figures">
    {{#figures}}<div><dt>{{label}}</dt><dd>{{count}}</dd></div>{{/figures}}
  </dl>
</header>
<nav>
  <a href="#timeline">Timeline</a>{{#any_durations}}<a href="#durations">Durations</a>{{/any_durations}}
  <a href="#failures">Failures</a><a href="#blocked">Blocked</a><a href="#load">Coming load</a><a href="#changes">Changes</a>
</nav>

<main>
{{#any_checks}}
<section id="checks">
<h2>Failing checks</h2>
{{#checks}}
<div class="card">
  <div class="title"><span class="badge failing">{{name}}</span><h3>{{detail}}</h3></div>
  <p>{{remedy}}</p>
</div>
{{/checks}}
</section>
{{/any_checks}}

<section id="timeline">
<h2>Timeline of runs</h2>
{{^any_schedules}}
<div class="card">
  <p>There are no schedules that {{role}} may see. This makes one:</p>
  <pre>SELECT recur.schedule('nightly', '0 2 * * *', 'ANALYZE');</pre>
</div>
{{/any_schedules}}
{{#any_schedules}}
<svg class="shapes" width="0" height="0" aria-hidden="true"><defs>
  <rect id="succeeded" x="-2" y="8" width="4" height="12" rx="1"/>
  <path id="failed" d="M-4 9l8 10m0-10l-8 10" stroke="currentColor" stroke-width="2.4" stroke-linecap="round"/>
  <path id="expired" d="M0 8l4.5 12h-9z"/>
  <path id="running" d="M-3 8l8 6l-8 6z"/>
  <rect id="cancelled" x="-3" y="13" width="6" height="2"/>
  <circle id="skipped" cy="14" r="2.6" fill="none" stroke="currentColor" stroke-width="1.2"/>
</defs></svg>
<div class="card rows">
  <div class="row"><span></span><div class="axis halves"><span>{{from}}</span><span>{{midway}}</span><span>now</span></div></div>
  {{#schedules}}
  <div class="row">
    <div>
      <div class="title"><h3>{{name}}</h3><span class="badge {{tone}}">{{verdict}}</span></div>
      <small>{{description}}{{#next_run}} &middot; <span class="whole">next {{next_run}}</span>{{/next_run}}</small>
    </div>
    <div>
      <svg class="timeline" width="100%" height="28" role="img" aria-label="{{tally}}">
        {{#marks}}{{#length}}<rect class="span {{outcome}}" x="{{x}}%" y="23" width="{{length}}%" height="2"/>{{/length}}<use href="#{{outcome}}" class="{{outcome}}" x="{{x}}%"><title>{{at}}: {{tally}}</title></use>{{/marks}}
      </svg>
      <small>{{#reason}}<b>{{reason}}</b> &middot; {{/reason}}{{tally}}</small>
    </div>
  </div>
  {{/schedules}}
</div>
<p class="note legend">
  {{#outcomes}}<span><svg width="14" height="28" aria-hidden="true"><use href="#{{name}}" class="{{name}}" x="5"/></svg>{{name}}</span>{{/outcomes}}
  <span>Each mark is the worst outcome within {{slot}}. A line shows a longer run, or a stretch of skips.</span>
</p>
{{#schedules_left_out}}<p class="note">The worst come first. Left out: {{schedules_left_out}}. See <code>recur.status</code>.</p>{{/schedules_left_out}}
{{/any_schedules}}
</section>

{{#any_durations}}
<section id="durations">
<h2>Durations and their trend</h2>
<div class="card rows">
  {{#durations}}
  <div class="row">
    <h3>{{name}} <small>newest {{runs}}</small></h3>
    <div class="trend">
      <svg class="spark" width="100%" height="28" viewBox="0 0 100 28" preserveAspectRatio="none" role="img" aria-label="Durations, oldest first">
        <line x2="100" y1="27" y2="27"/><polyline points="{{points}}"/>
      </svg>
      <div>{{median}}<small>median</small></div>
      <div>{{p95}}<small>p95</small></div>
      {{#direction}}<span class="badge {{direction}}">{{#factor}}{{factor}}&times; {{/factor}}{{direction}}</span>{{/direction}}
      {{^direction}}<small>too few runs</small>{{/direction}}
    </div>
  </div>
  {{/durations}}
</div>
<p class="note">Of the schedules above, and from successful runs, also before this period. The trend compares the newest third with the oldest.
  {{#durations_left_out}}Left out: {{durations_left_out}}. See <code>recur.stats</code>.{{/durations_left_out}}</p>
</section>
{{/any_durations}}

<section id="failures">
<h2>Latest failures</h2>
{{^failures}}<div class="card">No job has failed in the last {{period}}.</div>{{/failures}}
{{#failures}}
<article class="card">
  <div class="title">
    <h3>{{#schedule}}{{schedule}}{{/schedule}}{{^schedule}}One-off job{{/schedule}}{{#step}} &rsaquo; {{step}}{{/step}}</h3>
    <span class="badge {{tone}}">{{state}}</span>
    <small>job {{id}} &middot; attempt {{attempt}} of {{max_attempts}} &middot; {{at}}{{#alike}} &middot; and {{alike}}{{/alike}}</small>
  </div>
  <p class="error">{{message}}{{#sqlstate}} <small>SQLSTATE&nbsp;{{sqlstate}}</small>{{/sqlstate}}</p>
  {{#detail}}<p>{{detail}}</p>{{/detail}}
  {{#hint}}<p>Hint: {{hint}}</p>{{/hint}}
  <h4>{{kind}}</h4><pre>{{work}}</pre>
  {{#payload}}<h4>Payload</h4><pre>{{payload}}</pre>{{/payload}}
  {{#context}}<h4>Context</h4><pre>{{context}}</pre>{{/context}}
  {{#any_log}}<h4>Log{{#log_left_out}}, without {{log_left_out}} that <code>recur.job_log</code> has before these{{/log_left_out}}</h4>
  <pre>{{#log}}<small>{{at}} {{level}}</small> {{message}}&#10;{{/log}}</pre>{{/any_log}}
  {{#graph}}
  <h4>Steps of run {{run_id}}{{#left_out}} ({{left_out}} left out; see <code>recur.steps</code>){{/left_out}}</h4>
  <div class="graph" tabindex="0"><svg width="{{width}}" height="{{height}}" role="group" aria-label="Steps, from left to right">
    {{#edges}}<path d="M{{x1}} {{y1}}H{{bend}}C{{turn}} {{y1}} {{turn}} {{y2}} {{x2}} {{y2}}m-5-3l5 3l-5 3"/>{{/edges}}
    {{#steps}}
    <g class="{{state}}" transform="translate({{x}} {{y}})"><title>{{name}}{{#after}}, after {{after}}{{/after}}</title>
      <rect width="150" height="42" rx="6"/>
      <svg width="146" height="42" style="overflow: hidden"><text x="9" y="18">{{label}}</text><text x="9" y="33">{{state}}{{#jobs}} &middot; {{jobs}}{{/jobs}}{{#always}} &middot; always{{/always}}</text></svg>
    </g>
    {{/steps}}
  </svg></div>
  <p class="note narrow">Scroll sideways for later steps.</p>
  {{/graph}}
  {{#retry_id}}<p class="note">Once the cause is mended: <code>SELECT recur.retry({{retry_id}});</code></p>{{/retry_id}}
</article>
{{/failures}}
{{#failures_left_out}}<p class="note">Left out: {{failures_left_out}}. See <code>recur.job_errors</code>.</p>{{/failures_left_out}}
</section>

{{#any_running}}
<section id="running-now">
<h2>Running now</h2>
<div class="card rows">
  {{#running}}
  <div class="row">
    <h3>{{#schedule}}{{schedule}}{{/schedule}}{{^schedule}}One-off job{{/schedule}}{{#step}} &rsaquo; {{step}}{{/step}}
      <small>job {{id}} &middot; attempt {{attempt}} &middot; for {{age}}</small></h3>
    <div><small><code>{{work}}</code></small>{{#total}}<progress value="{{done}}" max="{{total}}"></progress>{{/total}}{{#done}}{{done}}{{#total}} of {{total}}{{/total}} done{{/done}}{{#note}} &middot; {{note}}{{/note}}{{#message}}<small>{{message}}</small>{{/message}}</div>
  </div>
  {{/running}}
</div>
{{#running_left_out}}<p class="note">Left out: {{running_left_out}}. See <code>recur.running</code>.</p>{{/running_left_out}}
</section>
{{/any_running}}

<section id="blocked">
<h2>What is blocked, and why</h2>
{{^any_blocked}}<div class="card">No job is blocked.</div>{{/any_blocked}}
{{#any_blocked}}
<div class="card rows">
  {{#blocked}}
  <div class="row">
    <div class="title"><h3>{{#subject}}{{subject}}{{/subject}}{{^subject}}One-off jobs{{/subject}}</h3><span class="badge idle">{{blocked_by}}</span></div>
    <div>
      {{jobs}}
      {{#limit}}under a limit of {{#max_running}}{{max_running}} at once{{#rate}} and {{/rate}}{{/max_running}}{{#rate}}{{rate}} in {{per}}{{/rate}}{{/limit}}
      {{#pause}}held while the schedule is paused{{/pause}}
      {{#overlap}}behind an earlier run of the schedule{{/overlap}}
      {{#unique_key}}behind a job with the same unique key{{/unique_key}}
      {{#step}}waiting for earlier steps{{/step}}
      {{#wait}}<small>The oldest has waited {{wait}}.</small>{{/wait}}
    </div>
  </div>
  {{/blocked}}
</div>
{{#blocked_left_out}}<p class="note">Left out: {{blocked_left_out}}. See <code>recur.jobs.blocked_by</code>.</p>{{/blocked_left_out}}
{{/any_blocked}}
</section>

<section id="load">
<h2>Coming load</h2>
<div class="card">
  {{^load}}Nothing is due in the next 24 hours.{{/load}}
  {{#load}}
  <p>{{runs}} in the next 24 hours. The busiest hour starts at {{peak_at}} and has {{peak}}.</p>
  <svg class="load" width="100%" height="90" role="img" aria-label="Runs in each coming hour">
    {{#hours}}<rect x="{{x}}%" y="{{y}}" width="3.4%" height="{{height}}" rx="1"><title>{{at}}: {{runs}}</title></rect>{{/hours}}
    <line x2="100%" y1="90" y2="90"/>
  </svg>
  <div class="axis">{{#ticks}}<span>{{at}}</span>{{/ticks}}</div>
  {{#is_rough}}<p class="note">With so many different timings, only each schedule's next run is counted. <code>recur.forecast()</code> counts them all.</p>{{/is_rough}}
  {{/load}}
</div>
</section>

<section id="changes">
<h2>Recent changes</h2>
{{^any_changes}}<div class="card">No schedule was changed in the last {{period}}.</div>{{/any_changes}}
{{#any_changes}}
<div class="card rows">
  {{#changes}}
  <div class="row">
    <h3>{{schedule}} <small>{{at}} &middot; by {{by}}</small></h3>
    <div>{{action}}{{#values}}<small>{{name}}: {{#old}}<code>{{old}}</code> &rarr; {{/old}}<code>{{new}}</code></small>{{/values}}{{#values_left_out}}<small>and {{values_left_out}} more</small>{{/values_left_out}}</div>
  </div>
  {{/changes}}
</div>
{{#changes_left_out}}<p class="note">Left out: {{changes_left_out}}. See <code>recur.schedule_changes</code>.</p>{{/changes_left_out}}
{{/any_changes}}
</section>
</main>

<footer class="note">Made by pg_recur {{version}} from what role {{role}} may see. Times are in {{time_zone}}, unless they name another zone.</footer>
</body>
</html>
$template$, E'\n'), '{{style.css}}', $template$
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --well: #f0f2f5; --line: #dcdfe5; --text: #1b1f27; --soft: #59616e;
  --good: #1c7548; --good-fill: #e6f4ec; --bad: #b9231b; --bad-fill: #fdecea;
  --warn: #865800; --warn-fill: #fdf3d9; --accent: #2d5fb8; --accent-fill: #e8effc;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #111419; --card: #1a1e25; --well: #232831; --line: #343a46; --text: #e7eaef; --soft: #a0a8b6;
    --good: #62c793; --good-fill: #16301f; --bad: #ff8f86; --bad-fill: #3b1d1c;
    --warn: #ebbd5c; --warn-fill: #362b11; --accent: #8bb2f7; --accent-fill: #1a2842;
  }
}

* { box-sizing: border-box; }
body {
  max-width: 68rem; margin: 0 auto; padding: 1.5rem 1rem; background: var(--page); color: var(--text);
  font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere;
}
h1 { margin: .15rem 0; font-size: 1.65rem; line-height: 1.2; }
h2 { margin: 2rem 0 .6rem; font-size: 1.15rem; }
h3 { margin: 0; font-size: 1rem; }
h4 { margin: .8rem 0 .25rem; color: var(--soft); font-size: .8rem; font-weight: 600; }
p { margin: .25rem 0; }
a { color: var(--accent); }
pre, code { font: .85rem/1.45 ui-monospace, monospace; }
pre { margin: .25rem 0; padding: .5rem .7rem; border-radius: 6px; background: var(--well); white-space: pre-wrap; }
small, .note { color: var(--soft); font-size: .85rem; font-weight: 400; }
.note { margin-top: .5rem; }
.whole { white-space: nowrap; }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.1rem; margin: .7rem 0 -.6rem; font-size: .9rem; }
footer { margin-top: 2rem; }

/* A state sets a colour, and also a sign that can be told without it. */
.ok, .succeeded, .faster { --tone: var(--good); --fill: var(--good-fill); --sign: "\2713"; }
.failing, .failed { --tone: var(--bad); --fill: var(--bad-fill); --sign: "\2715"; }
.late, .expired, .slower { --tone: var(--warn); --fill: var(--warn-fill); --sign: "!"; }
.running { --tone: var(--accent); --fill: var(--accent-fill); --sign: "\25B8"; }
.idle, .pending, .cancelled, .skipped, .steady { --tone: var(--soft); --fill: var(--well); --sign: "\2013"; }
.badge {
  padding: .05rem .55rem; border-radius: 1rem; background: var(--fill); color: var(--tone);
  font-size: .8rem; font-weight: 600; white-space: nowrap;
}
.badge::before, h1::before { content: var(--sign) "\A0"; color: var(--tone); }
.slower::before { content: "\2191\A0"; }
.faster::before { content: "\2193\A0"; }

header, .card { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
header { padding: 1.1rem 1.25rem; border-color: var(--tone); background: var(--fill); }
.card { margin-bottom: .6rem; padding: .8rem 1rem; break-inside: avoid; }
.figures { display: flex; flex-wrap: wrap; gap: .4rem 2rem; margin: .9rem 0 0; }
.figures dt { color: var(--soft); font-size: .8rem; }
.figures dd { margin: 0; font-size: 1.25rem; font-weight: 600; }
.title { display: flex; flex-wrap: wrap; gap: .2rem .6rem; align-items: baseline; }
.error { color: var(--bad); font-weight: 600; white-space: pre-wrap; }

.rows { padding-block: .2rem; break-inside: auto; }
.row {
  display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); gap: .3rem 1.5rem; align-items: center;
  padding: .55rem 0;
}
.row + .row { border-top: 1px solid var(--line); }
.row small { display: block; }
.trend { display: grid; grid-template-columns: minmax(0, 1fr) 5rem 5rem 7.5rem; gap: .8rem; align-items: center; }
.trend > :last-child { justify-self: end; }
.axis { display: flex; justify-content: space-between; color: var(--soft); font-size: .8rem; }
.axis.halves { display: grid; grid-template-columns: 1fr auto 1fr; }
.axis.halves :last-child { text-align: right; }
progress { width: 100%; accent-color: var(--accent); }

svg { display: block; overflow: visible; }
.shapes { position: absolute; }
.timeline { border-radius: 4px; background: var(--well); }
use { color: var(--tone); fill: currentColor; }
.span { fill: var(--tone); }
.legend, .legend span { display: flex; flex-wrap: wrap; align-items: center; }
.legend { column-gap: .9rem; }
.spark polyline { fill: none; stroke: var(--accent); stroke-width: 1.5; vector-effect: non-scaling-stroke; }
.load rect { fill: var(--accent); }
.load line, .spark line { stroke: var(--line); vector-effect: non-scaling-stroke; }
.graph { overflow-x: auto; }
.graph path { fill: none; stroke: var(--soft); stroke-width: 1.2; }
.graph rect { fill: var(--fill); stroke: var(--tone); }
.graph .failed rect { stroke-width: 2.5; }
.graph .skipped rect, .graph .pending rect, .graph .cancelled rect { stroke-dasharray: 4 3; }
.graph text { fill: var(--text); font-size: 13px; font-weight: 600; }
.graph text + text { fill: var(--tone); font-size: 11.5px; font-weight: 400; }

.narrow { display: none; }
@media (max-width: 44rem) {
  .narrow { display: block; }
  body { padding: .75rem .6rem; }
  h1 { font-size: 1.3rem; }
  .figures { gap: .4rem 1.2rem; }
  .row { grid-template-columns: minmax(0, 1fr); }
  .row > :empty { display: none; }
  .trend { grid-template-columns: minmax(0, 1fr) 3.8rem 3.8rem 7.4rem; gap: .4rem; font-size: .9rem; }
}
$template$);
COMMENT ON FUNCTION recur.report_template IS 'Internal: the markup and style of recur.report().';

CREATE FUNCTION recur.report_excerpt(words text, most integer) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN substr(words, most + 1, 1) = '' THEN words ELSE substr(words, 1, most - 3) || '...' END;
COMMENT ON FUNCTION recur.report_excerpt IS 'Internal: a text, cut to a number of characters.';

CREATE FUNCTION recur.report_count(number numeric, noun text = NULL) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN number <> 0
            THEN concat_ws(' ', to_char(number, 'FM999,999,999,999,999'), noun || CASE number WHEN 1 THEN '' ELSE 's' END)
       END;
COMMENT ON FUNCTION recur.report_count IS 'Internal: a count such as "1,200 jobs"; NULL for none.';

CREATE FUNCTION recur.report_duration(length interval) RETURNS text LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT trim_scale(round(seconds / size, (seconds / size < 10)::integer)) || ' ' || unit
    FROM extract(epoch FROM length) seconds,
         (VALUES (172800, 86400, 'days'), (3600, 3600, 'h'), (60, 60, 'min'), (1, 1, 's'), (NULL, 0.001, 'ms'))
             units (least_seconds, size, unit)
    WHERE seconds >= least_seconds OR least_seconds IS NULL
    ORDER BY size DESC LIMIT 1;
END;
COMMENT ON FUNCTION recur.report_duration IS 'Internal: an interval in one round unit, such as "4.2 min".';

CREATE FUNCTION recur.report_time(instant timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN to_char(instant, 'Mon FMDD, HH24:MI:SS');
COMMENT ON FUNCTION recur.report_time IS 'Internal: an instant as recur.report() shows it.';

-- The sections of recur.report() about single jobs. See also 48_report_schedules.sql.

-- A step stands one column right of the last that it waits for. Of a large run, the failed steps and their
-- neighbours are drawn first.
CREATE FUNCTION recur.report_graph(run bigint) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_steps constant integer := 30;
    most_edges constant integer := 90;
    -- In pixels. The box is drawn in page.html.
    box_width constant integer := 150;
    box_height constant integer := 42;
    gap_x constant integer := 36;
    gap_y constant integer := 12;
    margin constant integer := 2;
    steps constant bigint := (SELECT count(*) FROM recur.steps WHERE run_id = run);
    each_step record;
    columns jsonb := '{}';
BEGIN
    FOR each_step IN
        WITH failed AS (SELECT name, after FROM recur.steps WHERE run_id = run AND state = 'failed' LIMIT most_steps)
        SELECT * FROM (
            SELECT name, after, ordinal FROM recur.steps
            WHERE run_id = run
            ORDER BY state <> 'failed', NOT after && ARRAY(SELECT name COLLATE "default" FROM failed),
                     name NOT IN (SELECT unnest(after) FROM failed), ordinal
            LIMIT most_steps) chosen
        ORDER BY ordinal
    LOOP
        columns[each_step.name] := (SELECT to_jsonb(coalesce(max((columns ->> earlier)::integer) + 1, 0))
                                    FROM unnest(each_step.after) earlier);
    END LOOP;

    RETURN (
        WITH placed AS (
            SELECT s.*, margin + (columns ->> name)::integer * (box_width + gap_x) AS x,
                   margin + (row_number() OVER (PARTITION BY columns -> name ORDER BY ordinal) - 1) * (box_height + gap_y) AS y
            FROM recur.steps s WHERE run_id = run AND columns ? name
        ), edges AS (
            SELECT a.x + box_width AS x1, a.y + box_height / 2 AS y1, b.x - gap_x AS bend, b.x - gap_x / 2 AS turn,
                   b.x AS x2, b.y + box_height / 2 AS y2
            FROM placed a JOIN placed b ON a.name = ANY (b.after)
            ORDER BY 'failed' NOT IN (a.state, b.state), b.x - a.x
        )
        SELECT jsonb_build_object(
            'run_id', run,
            'left_out', nullif(concat_ws(' and ', recur.report_count(steps - count(*), 'step'),
                                         recur.report_count(greatest((SELECT count(*) FROM edges) - most_edges, 0), 'arrow')), ''),
            'width', max(x) + box_width + margin,
            'height', max(y) + box_height + margin,
            'edges', (SELECT jsonb_agg(e) FROM (SELECT * FROM edges LIMIT most_edges) e),
            'steps', jsonb_agg(jsonb_build_object(
                'name', recur.report_excerpt(name, 60), 'label', recur.report_excerpt(name, 18),
                'after', recur.report_excerpt(nullif(array_to_string(after, ', '), ''), 60),
                'state', state, 'always', always, 'x', x, 'y', y,
                'jobs', CASE WHEN jobs = 1 THEN NULL
                             WHEN state <> 'failed' THEN coalesce(recur.report_count(jobs, 'job'), 'no jobs')
                             ELSE (SELECT count(*) || ' of ' || recur.report_count(jobs, 'job') FROM recur.jobs j
                                   WHERE j.run_id = run AND j.step = name AND finished_at IS NOT NULL AND j.state = 'failed')
                        END) ORDER BY ordinal))
        FROM placed
        HAVING count(*) > 0);
END
$$;
COMMENT ON FUNCTION recur.report_graph IS 'Internal: where the steps of a run are drawn, for recur.report().';

CREATE FUNCTION recur.report_failure(job recur.jobs) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_lines constant integer := 15;
    error recur.job_errors;
    lines bigint;
BEGIN
    SELECT * INTO error FROM recur.job_errors WHERE job_id = job.id ORDER BY attempt DESC LIMIT 1;
    SELECT count(*) INTO lines FROM recur.job_log WHERE (job_id, attempt) = (job.id, error.attempt);
    RETURN jsonb_build_object(
        'id', job.id,
        'schedule', recur.report_excerpt(job.schedule_name, 100),
        'step', recur.report_excerpt(job.step, 100),
        'state', CASE WHEN job.finished_at IS NULL THEN 'retrying' ELSE job.state END,
        'tone', CASE job.state WHEN 'failed' THEN 'failed' ELSE 'late' END,
        'attempt', coalesce(error.attempt, job.attempt),
        'max_attempts', job.max_attempts,
        'at', recur.report_time(coalesce(job.finished_at, error.failed_at)),
        'message', recur.report_excerpt(coalesce(error.message, job.last_error, 'It was not started in time.'), 500),
        'sqlstate', recur.report_excerpt(error.sqlstate, 5),
        'detail', recur.report_excerpt(error.detail, 400),
        'hint', recur.report_excerpt(error.hint, 300),
        'context', recur.report_excerpt(error.context, 500),
        'kind', CASE WHEN job.command IS NOT NULL THEN 'Command' WHEN job.handler IS NOT NULL THEN 'Handler' ELSE 'Queue' END,
        'work', recur.report_excerpt(btrim(coalesce(job.command, job.handler, job.queue), E' \r\n'), 600),
        'payload', recur.report_excerpt(nullif(job.payload, '{}')::text, 200),
        'retry_id', CASE WHEN job.finished_at IS NOT NULL THEN coalesce(job.run_id, job.id) END,
        'any_log', lines > 0,
        'log_left_out', recur.report_count(greatest(lines - most_lines, 0), 'line'),
        'log', (SELECT jsonb_agg(jsonb_build_object('at', to_char(logged_at, 'HH24:MI:SS'), 'level', level,
                                                    'message', recur.report_excerpt(message, 200)) ORDER BY line)
                FROM (SELECT * FROM recur.job_log WHERE (job_id, attempt) = (job.id, error.attempt)
                      ORDER BY line DESC LIMIT most_lines) last_lines));
END
$$;
COMMENT ON FUNCTION recur.report_failure IS 'Internal: the error and log of a job, for recur.report().';

-- The jobs that have failed in the period or are being retried, in groups, so that one noisy schedule does not crowd
-- out the others. A schedule that is failing has its last failure shown however old that is.
CREATE FUNCTION recur.report_failures(from_at timestamptz, failing bigint[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 10;
    last_runs constant bigint[] := ARRAY(
        SELECT r.id
        FROM unnest(failing) s (id),
             LATERAL (SELECT id, ended_at FROM recur.ended_runs r
                      WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome <> 'cancelled'
                      ORDER BY r.schedule_id DESC, r.id DESC LIMIT 1) r
        WHERE ended_at <= from_at);
BEGIN
    RETURN (
        WITH groups AS MATERIALIZED (
            SELECT max(id) AS id, count(*) AS jobs, max(coalesce(finished_at, started_at)) AS at,
                   (schedule_id = ANY (failing)) IS TRUE AS is_failing
            FROM recur.jobs
            WHERE state IN ('failed', 'expired') AND (finished_at > from_at OR coalesce(run_id, id) = ANY (last_runs))
               OR finished_at IS NULL AND last_error IS NOT NULL
            GROUP BY schedule_id, step, CASE WHEN schedule_id IS NULL THEN left(last_error, 200) END
        ), shown AS (
            SELECT *, row_number() OVER (ORDER BY is_failing DESC, at DESC, id DESC) AS place
            FROM (SELECT * FROM groups ORDER BY is_failing DESC, at DESC, id DESC LIMIT most_rows) worst
        ), cards AS (
            SELECT place, jobs,
                   recur.report_failure(j) || jsonb_build_object(
                       'alike', recur.report_count(jobs - 1, 'other failure'),
                       'graph', CASE WHEN place = min(place) OVER (PARTITION BY j.run_id) AND j.run_id IS NOT NULL
                                     THEN recur.report_graph(j.run_id) END) AS card
            FROM shown JOIN recur.jobs j USING (id)
        )
        SELECT jsonb_build_object(
            'failures', jsonb_agg(card ORDER BY place),
            'failures_left_out', recur.report_count((SELECT sum(jobs) FROM groups) - sum(jobs), 'failed job'))
        FROM cards);
END
$$;
COMMENT ON FUNCTION recur.report_failures IS 'Internal: the latest failures, for recur.report().';

CREATE FUNCTION recur.report_running() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 15;
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'any_running', count(*) > 0,
            'running_left_out', recur.report_count(max(jobs) - count(*), 'younger job'),
            'running', jsonb_agg(jsonb_build_object(
                'id', job_id, 'attempt', attempt, 'done', done, 'total', nullif(total, 0),
                'schedule', recur.report_excerpt(schedule_name, 100), 'step', recur.report_excerpt(step, 100),
                'work', (SELECT recur.report_excerpt(coalesce(command, handler, 'queue ' || queue), 100)
                         FROM recur.jobs WHERE id = job_id),
                'age', recur.report_duration(greatest(statement_timestamp() - started_at, '0')),
                'note', recur.report_excerpt(note, 150), 'message', recur.report_excerpt(last_message, 150)
            ) ORDER BY started_at))
        FROM (SELECT *, count(*) OVER () AS jobs FROM recur.running ORDER BY started_at LIMIT most_rows) oldest);
END
$$;
COMMENT ON FUNCTION recur.report_running IS 'Internal: the jobs that have been running longest, for recur.report().';

CREATE FUNCTION recur.report_blocked() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 15;
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'any_blocked', count(*) > 0,
            'blocked_left_out', recur.report_count(max(all_jobs) - sum(jobs), 'blocked job'),
            'blocked', jsonb_agg(jsonb_build_object(
                'subject', recur.report_excerpt(subject, 100),
                'blocked_by', blocked_by,
                'jobs', recur.report_count(jobs, 'job'),
                'wait', CASE WHEN due_at < statement_timestamp() THEN recur.report_duration(statement_timestamp() - due_at) END,
                'pause', blocked_by = 'pause', 'overlap', blocked_by = 'overlap',
                'unique_key', blocked_by = 'unique_key', 'step', blocked_by = 'step',
                'limit', l.name IS NOT NULL, 'max_running', max_running, 'rate', rate, 'per', recur.report_duration(per)
            ) ORDER BY due_at))
        FROM (SELECT blocked_by, CASE blocked_by WHEN 'limit' THEN limit_name ELSE schedule_name END AS subject,
                     count(*) AS jobs, sum(count(*)) OVER () AS all_jobs, min(run_at) AS due_at
              FROM recur.jobs WHERE blocked_by IS NOT NULL
              GROUP BY 1, 2 ORDER BY due_at LIMIT most_rows) oldest
        LEFT JOIN recur.limits l ON blocked_by = 'limit' AND l.name = subject);
END
$$;
COMMENT ON FUNCTION recur.report_blocked IS 'Internal: the jobs that may not start, by cause, for recur.report().';

-- The sections of recur.report(), each as the values that its part of src/report/page.html names. Every list and
-- every text has a bound, which together keep the page small whatever the tables hold.

CREATE FUNCTION recur.report_timeline(schedule bigint, from_at timestamptz, slot interval) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    worst_first constant text[] := '{failed, expired, running, succeeded, cancelled, skipped}';
    until constant timestamptz := statement_timestamp();
    slot_seconds constant double precision := date_part('epoch', slot);
    slots constant integer := round(date_part('epoch', until - from_at) / slot_seconds);
BEGIN
    RETURN (
        WITH events (outcome, began_at, ended_at, count) AS (
            SELECT outcome, coalesce(started_at, ended_at), ended_at, 1::bigint FROM recur.ended_runs
            WHERE schedule_id = schedule AND ended_at > from_at
            UNION ALL
            SELECT DISTINCT 'running', running_since, until, 1 FROM recur.open_work
            WHERE schedule_id = schedule AND running_since IS NOT NULL
            UNION ALL
            SELECT 'skipped', first_at, last_at, count FROM recur.skips
            WHERE schedule_id = schedule AND last_at > from_at
        ), groups AS (
            SELECT least(greatest(floor(date_part('epoch', began_at - from_at) / slot_seconds), 0), slots - 1) AS number,
                   outcome, sum(count) AS count, min(began_at) AS began_at, max(ended_at) AS ended_at,
                   max(ended_at - began_at) > slot AS is_long
            FROM events GROUP BY 1, 2
        ), marks AS (
            SELECT number,
                   round((100 * (number + 0.5) / slots)::numeric, 1) AS x,
                   (array_agg(outcome ORDER BY array_position(worst_first, outcome)))[1] AS outcome,
                   recur.report_time(min(began_at)) AS at,
                   string_agg(recur.report_count(count) || ' ' || outcome, ', ' ORDER BY outcome DESC) AS tally,
                   CASE WHEN bool_or(is_long) THEN round((100.0 / slots * greatest(0,
                       date_part('epoch', least(max(ended_at), until) - from_at) / slot_seconds - number - 0.5))::numeric, 1)
                   END AS length
            FROM groups GROUP BY number
        )
        SELECT jsonb_build_object(
            'marks', (SELECT jsonb_agg(marks ORDER BY number) FROM marks),
            'tally', (SELECT coalesce(string_agg(recur.report_count(count) || ' ' || outcome, ', '
                                                 ORDER BY array_position(worst_first, outcome)), 'no runs in this period')
                      FROM (SELECT outcome, sum(count) AS count FROM groups GROUP BY outcome) totals)));
END
$$;
COMMENT ON FUNCTION recur.report_timeline IS 'Internal: one schedule''s runs and skips, for recur.report().';

CREATE FUNCTION recur.report_durations(schedules bigint[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 20;
    fewest_runs_for_trend constant integer := 6;
    least_factor constant numeric := 1.25;
    -- Smaller differences are noise, however large their ratio.
    least_seconds constant double precision := 0.02;
BEGIN
    RETURN (
        WITH runs AS (
            SELECT s.name, seconds,
                   row_number() OVER (w ORDER BY r.id) AS number, ntile(3) OVER (w ORDER BY r.id) AS third,
                   count(*) OVER w AS runs, max(seconds) OVER w AS longest
            FROM recur.schedules s,
                 LATERAL (SELECT id, greatest(date_part('epoch', ended_at - started_at), 1e-6) AS seconds
                          FROM recur.ended_runs r
                          WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome = 'succeeded'
                          ORDER BY r.schedule_id DESC, r.id DESC LIMIT 100) r
            WHERE s.id = ANY (schedules)
            WINDOW w AS (PARTITION BY s.name)
        ), trends AS (
            SELECT name, runs,
                   percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) AS median,
                   percentile_cont(0.95) WITHIN GROUP (ORDER BY seconds) AS p95,
                   percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) FILTER (WHERE third = 1) AS before,
                   percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds) FILTER (WHERE third = 3) AS lately,
                   string_agg(format('%s,%s', round(100.0 * (number - 1) / greatest(runs - 1, 1), 1),
                                     round((27 - 25 * seconds / longest)::numeric, 1)), ' ' ORDER BY number) AS points
            FROM runs GROUP BY name, runs
        ), shown AS (
            SELECT recur.report_excerpt(name, 100) AS name, recur.report_count(runs, 'run') AS runs, points, direction,
                   recur.report_duration(make_interval(secs => median)) AS median,
                   recur.report_duration(make_interval(secs => p95)) AS p95,
                   CASE WHEN direction <> 'steady' THEN round(factor, 1) END AS factor,
                   row_number() OVER (ORDER BY CASE direction WHEN 'slower' THEN factor ELSE 0 END DESC,
                                               median DESC, name) AS place
            FROM trends,
                 LATERAL (SELECT greatest(lately / before, before / lately)::numeric AS factor) ratio,
                 LATERAL (SELECT CASE WHEN runs < fewest_runs_for_trend THEN NULL
                                      WHEN factor < least_factor OR abs(lately - before) < least_seconds THEN 'steady'
                                      WHEN lately > before THEN 'slower' ELSE 'faster' END AS direction) judged
        )
        SELECT jsonb_build_object(
            'any_durations', count(*) > 0,
            'durations', jsonb_agg(shown ORDER BY place) FILTER (WHERE place <= most_rows),
            'durations_left_out', recur.report_count(count(*) FILTER (WHERE place > most_rows), 'schedule'))
        FROM shown);
END
$$;
COMMENT ON FUNCTION recur.report_durations IS 'Internal: durations and their trend, for recur.report().';

-- troubled are the schedules with a failure in the period, which come first among those of one verdict.
CREATE FUNCTION recur.report_schedules(from_at timestamptz, troubled bigint[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 100;
    worst_first constant text[] := '{failing, late, never fires, ok, paused, finished}';
    period constant interval := make_interval(secs => date_part('epoch', statement_timestamp() - from_at));
    slot constant interval := period / 48;
    -- An object, because a key is found at once however many there are.
    troubled_names constant jsonb := (SELECT coalesce(jsonb_object_agg(name, true), '{}')
                                      FROM recur.schedules WHERE id = ANY (troubled));
    names text[];
    verdicts jsonb;
    left_out text;
BEGIN
    WITH ranked AS MATERIALIZED (
        SELECT name, verdict,
               row_number() OVER (ORDER BY array_position(worst_first, verdict), troubled_names ? name DESC, name) AS place
        FROM recur.status
    ), counted AS (
        SELECT verdict, count(*) AS count, count(*) FILTER (WHERE place > most_rows) AS unshown
        FROM ranked GROUP BY verdict
    )
    SELECT ARRAY(SELECT name FROM ranked WHERE place <= most_rows ORDER BY place),
           coalesce(jsonb_object_agg(verdict, count), '{}'),
           recur.report_count(sum(unshown), 'schedule') || ' ('
               || string_agg(recur.report_count(unshown) || ' ' || verdict, ', ' ORDER BY array_position(worst_first, verdict))
               || ')'
    INTO names, verdicts, left_out
    FROM counted;

    RETURN (
        SELECT jsonb_build_object(
                   'verdicts', verdicts,
                   'any_schedules', count(*) > 0,
                   'schedules_left_out', left_out,
                   'failing_ids', coalesce(jsonb_agg(s.id) FILTER (WHERE verdict = 'failing'), '[]'),
                   'from', recur.report_time(from_at),
                   'midway', recur.report_time(from_at + period / 2),
                   'slot', recur.report_duration(slot),
                   'outcomes', (SELECT jsonb_agg(o)
                                FROM (SELECT unnest('{succeeded, failed, expired, running, cancelled, skipped}'::text[]) AS name) o),
                   'schedules', jsonb_agg(jsonb_build_object(
                       'name', recur.report_excerpt(name, 100),
                       'verdict', verdict,
                       'tone', CASE WHEN verdict IN ('ok', 'failing', 'late') THEN verdict ELSE 'idle' END,
                       'reason', upper(left(reason, 1) COLLATE "C") || substr(reason, 2),
                       'description', recur.report_excerpt(description, 60),
                       'next_run', next_run
                   ) || recur.report_timeline(s.id, from_at, slot) ORDER BY array_position(names, name))
               ) || recur.report_durations(array_agg(s.id))
        FROM (SELECT * FROM recur.status WHERE name = ANY (names)) status
        JOIN recur.schedules s USING (name));
END
$$;
COMMENT ON FUNCTION recur.report_schedules IS 'Internal: the schedules that are worst off, for recur.report().';

CREATE FUNCTION recur.report_load() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    after constant timestamptz := statement_timestamp();
    horizon constant interval := '24 hours';
    first_hour constant timestamptz := date_trunc('hour', after);
    chart_height constant integer := 90;
    -- A forecast plans each distinct timing once for each hour.
    most_timings constant integer := 2000;
    is_rough constant boolean := (
        SELECT count(*) > most_timings
        FROM (SELECT DISTINCT cron, time_zone, next_fire_at, starts_at, ends_at, calendar, when_closed,
                              CASE WHEN spread IS NOT NULL THEN id END
              FROM recur.schedules
              WHERE next_fire_at <= after + horizon AND NOT paused LIMIT most_timings + 1) timings);
BEGIN
    RETURN jsonb_build_object('load', (
        WITH counts (at, runs) AS (
            SELECT slot_start, runs FROM recur.forecast(horizon, '1 hour', after) WHERE NOT is_rough
            UNION ALL
            SELECT date_bin('1 hour', due_at, first_hour), count(*)
            FROM (SELECT next_fire_at FROM recur.schedules WHERE NOT paused AND problem IS NULL
                  UNION ALL
                  SELECT run_at FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NULL
                  UNION ALL
                  SELECT run_at FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NOT NULL) due (due_at)
            WHERE is_rough AND due_at > after AND due_at <= after + horizon
            GROUP BY 1
        ), hours AS (
            SELECT at, runs, greatest(2, round(chart_height * runs::numeric / max(runs) OVER ())) AS height
            FROM counts WHERE runs > 0
        )
        SELECT jsonb_build_object(
            'is_rough', is_rough,
            'runs', recur.report_count(sum(runs), 'run'),
            'peak', recur.report_count(max(runs)),
            'peak_at', to_char((array_agg(at ORDER BY runs DESC, at))[1], 'HH24:MI'),
            -- The chart is 25 hours wide, since the first and the last are partial.
            'ticks', (SELECT jsonb_agg(jsonb_build_object('at', to_char(first_hour + n * interval '1 hour', 'HH24:MI')))
                      FROM generate_series(0, 25, 5) n),
            'hours', jsonb_agg(jsonb_build_object(
                'x', round(extract(epoch FROM at - first_hour) / 3600 * 100 / 25 + 0.3, 1),
                'y', chart_height - height, 'height', height,
                'at', to_char(at, 'Dy HH24:MI'), 'runs', recur.report_count(runs, 'run')) ORDER BY at))
        FROM hours
        HAVING count(*) > 0));
END
$$;
COMMENT ON FUNCTION recur.report_load IS 'Internal: the runs of the coming day, for recur.report().';

CREATE FUNCTION recur.report_changes(from_at timestamptz) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 15;
    most_values constant integer := 5;
    changes constant bigint := (SELECT count(*) FROM recur.schedule_changes WHERE changed_at > from_at);
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'any_changes', changes > 0,
            'changes_left_out', recur.report_count(changes - count(*), 'earlier change'),
            'changes', jsonb_agg(jsonb_build_object(
                'schedule', recur.report_excerpt(schedule_name, 100),
                'at', recur.report_time(changed_at),
                'by', changed_by,
                'action', CASE action WHEN 'create' THEN 'Created' WHEN 'alter' THEN 'Changed' WHEN 'pause' THEN 'Paused'
                                      WHEN 'resume' THEN 'Resumed' ELSE 'Removed' END,
                'values', v.shown,
                'values_left_out', recur.report_count(v.unshown)) ORDER BY changed_at DESC))
        FROM (SELECT * FROM recur.schedule_changes WHERE changed_at > from_at ORDER BY changed_at DESC LIMIT most_rows) c,
             LATERAL (
                 SELECT jsonb_agg(jsonb_build_object(
                            'name', key,
                            'old', CASE action WHEN 'alter' THEN recur.report_excerpt(coalesce(old_values ->> key, 'none'), 80) END,
                            'new', recur.report_excerpt(coalesce(new_values ->> key, 'none'), 80)
                        )) FILTER (WHERE place <= most_values) AS shown,
                        count(*) FILTER (WHERE place > most_values) AS unshown
                 FROM jsonb_object_keys(old_values || new_values) WITH ORDINALITY keys (key, place)
                 WHERE action = 'alter' OR action = 'create' AND key = 'cron') v);
END
$$;
COMMENT ON FUNCTION recur.report_changes IS 'Internal: the latest changes to schedules, for recur.report().';

CREATE FUNCTION recur.report(since interval = '1 day') RETURNS text
    -- STABLE gives the sections one snapshot.
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    made_at constant timestamptz := statement_timestamp();
    from_at timestamptz;
    page jsonb;
    checks record;
    jobs record;
    schedules bigint;
    failing bigint;
    late bigint;
    faults text[];
BEGIN
    since := coalesce(since, '1 day');
    IF since NOT BETWEEN '1 second' AND '10 years' OR made_at - since >= made_at THEN
        RAISE EXCEPTION 'since is out of range'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give an interval from 1 second to 10 years.';
    END IF;
    from_at := made_at - since;

    SELECT count(*) AS total, count(*) FILTER (WHERE NOT ok) AS failing,
           jsonb_agg(jsonb_build_object('name', name, 'detail', recur.report_excerpt(detail, 400),
                                        'remedy', recur.report_excerpt(remedy, 400))) FILTER (WHERE NOT ok) AS list
    INTO checks
    FROM recur.health();

    SELECT count(*) FILTER (WHERE state = 'succeeded') AS succeeded,
           count(*) FILTER (WHERE state IN ('failed', 'expired')) AS failed,
           array_agg(DISTINCT schedule_id) FILTER (WHERE state IN ('failed', 'expired')) AS troubled
    INTO jobs
    FROM recur.jobs WHERE finished_at > from_at;

    page := recur.report_schedules(from_at, jobs.troubled);
    page := page || recur.report_failures(from_at, ARRAY(SELECT jsonb_array_elements(page -> 'failing_ids')::bigint))
                 || recur.report_running() || recur.report_blocked() || recur.report_load()
                 || recur.report_changes(from_at);

    schedules := (SELECT sum(value::bigint) FROM jsonb_each(page -> 'verdicts'));
    failing := page #> '{verdicts, failing}';
    late := page #> '{verdicts, late}';
    faults := array_remove(ARRAY[recur.report_count(failing, 'schedule') || ' failing',
                                 recur.report_count(late, CASE WHEN failing IS NULL THEN 'schedule' END) || ' late',
                                 recur.report_count(checks.failing, 'check') || ' failing'], NULL);

    page := page || jsonb_build_object(
        'tone', CASE WHEN failing > 0 OR checks.failing > 0 THEN 'failing'
                     WHEN late > 0 THEN 'late'
                     WHEN schedules IS NULL AND jobs.failed > 0 THEN 'late'
                     WHEN schedules IS NULL AND jobs.succeeded = 0 THEN 'idle'
                     ELSE 'ok' END,
        'headline', CASE WHEN faults <> '{}' THEN array_to_string(faults, ', ')
                         WHEN schedules IS NULL AND jobs.failed > 0 THEN recur.report_count(jobs.failed, 'job') || ' failed'
                         WHEN schedules IS NULL AND jobs.succeeded = 0 THEN 'Nothing is scheduled'
                         WHEN jobs.failed > 0 THEN 'No schedule is failing now'
                         ELSE 'All is well' END,
        'subline', CASE WHEN checks.failing = 0 THEN format('All %s health checks pass.', checks.total) END,
        'figures', (SELECT jsonb_agg(jsonb_build_object('label', label, 'count', coalesce(recur.report_count(count), '0')))
                    FROM (VALUES ('schedules', coalesce(schedules, 0)),
                                 ('ok', (page #> '{verdicts, ok}')::bigint),
                                 ('failing', failing),
                                 ('late', late),
                                 ('paused', (page #> '{verdicts, paused}')::bigint),
                                 ('jobs succeeded', jobs.succeeded),
                                 ('jobs failed', jobs.failed)) figures (label, count)
                    WHERE count IS NOT NULL),
        'any_checks', checks.failing > 0,
        'checks', checks.list,
        'database', current_database(),
        'role', current_user,
        'version', recur.library_version(),
        'made_at', to_char(made_at, 'YYYY-MM-DD HH24:MI TZ'),
        'period', recur.report_duration(made_at - from_at),
        'time_zone', current_setting('TimeZone'),
        -- The page arrives in the client's encoding, of which browsers have their own names.
        'charset', (SELECT CASE WHEN name IN ('UTF8', 'SQL_ASCII') THEN 'utf-8'
                                WHEN name = 'LATIN9' THEN 'iso-8859-15'
                                ELSE replace(replace(lower(name COLLATE "C"), 'win', 'windows-'), '_', '-') END
                    FROM pg_client_encoding() name));

    RETURN recur.report_fill(string_to_array(replace(recur.report_template(), '}}', '{{'), '{{'), page);
END
$$;
COMMENT ON FUNCTION recur.report IS
    'One self-contained HTML page on the schedules and jobs that the caller may see, looking back for since.';

-- Follows pg_cron's parser, not its manual: each field is read as far as it makes sense, and the
-- rest of it is dropped, like all that comes after the fifth. It names nothing in schema recur, so
-- it also serves a caller who has no USAGE there.
CREATE OR REPLACE FUNCTION recur.translate_pg_cron(schedule text, match_both_days boolean, OUT cron text, OUT notes text[])
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
AS $$
DECLARE
    months constant text[] := '{jan, feb, mar, apr, may, jun, jul, aug, sep, oct, nov, dec}';
    weekdays constant text[] := '{sun, mon, tue, wed, thu, fri, sat}';
    lowest constant integer[] := '{0, 0, 1, 1, 0}';
    highest constant integer[] := '{59, 23, 31, 12, 7}';
    part constant text := '(?:\*|\d+-\d+)(?:/\d+)?|\d+';
    -- pg_cron reads no text of 1,000 bytes or more.
    line constant text := CASE WHEN octet_length(schedule) < 1000
                               THEN btrim(regexp_replace(schedule, '^(\s*#[^\n]*\n)*', ''), E' \t\r\n') END COLLATE "C";
    words constant text[] := regexp_split_to_array(line, '\s+');
    seconds constant integer := substring(lower(line COLLATE "C") FROM '^\+?0*(\d\d?)\s*seconds?$');
    fields text[];
    field text;
    known text;
    ignored text[] := '{}';
    is_readable boolean;
    piece record;
    chosen integer[];
    lists text[];        -- the values of each field, as a recurrence rule writes them
    is_full boolean[];   -- whether the field takes every value
BEGIN
    notes := '{}';
    IF seconds BETWEEN 1 AND 59 THEN
        cron := format(CASE WHEN 60 % seconds = 0 THEN '*/%s * * * * *' ELSE 'extended every %s seconds' END, seconds);
        notes := '{"The period now follows the clock, not the previous run."}';
        RETURN;
    ELSIF words[1] IN ('@reboot', '@restart') THEN
        RAISE EXCEPTION 'pg_recur has no schedule for the start of the server'
            USING ERRCODE = 'feature_not_supported', HINT = 'Run the command from the script that starts it.';
    ELSIF line LIKE '@%' THEN
        fields := string_to_array(CASE WHEN words[1] IN ('@yearly', '@annually') THEN '0 0 1 1 *'
                                       WHEN words[1] = '@monthly' THEN '0 0 1 * *'
                                       WHEN words[1] = '@weekly' THEN '0 0 * * 0'
                                       WHEN words[1] IN ('@daily', '@midnight') THEN '0 0 * * *'
                                       WHEN words[1] = '@hourly' THEN '0 * * * *' END, ' ') || words[2:];
        IF words[1] IN ('@yearly', '@annually') THEN
            notes := ARRAY[format('pg_cron 1.6 never fires "%s", and the schedule fires on 1 January.', words[1])];
        END IF;
    ELSE
        fields := words;
    END IF;

    FOR i IN 1..5 LOOP
        field := lower(fields[i] COLLATE "C");
        IF i = 3 AND field = '$' THEN
            lists[i] := '-1';
            is_full[i] := false;
            CONTINUE;
        END IF;
        known := field;
        FOR n IN 1..CASE i WHEN 4 THEN 12 WHEN 5 THEN 7 ELSE 0 END LOOP
            -- Padded to the name's length, so that what is left over can be quoted as it was written.
            known := CASE i WHEN 4 THEN regexp_replace(known, '\m' || months[n] || '\M', lpad(n::text, 3), 'g')
                            ELSE regexp_replace(known, '\m' || weekdays[n] || '\M', lpad((n - 1)::text, 3), 'g') END;
        END LOOP;
        known := left(known, length(substring(replace(known, ' ', '0') FROM format('^(?:%s)(?:,(?:%1$s))*', part))));
        is_readable := known IS NOT NULL AND substr(field, length(known) + 1) !~ '^[,/]'
                       AND (known ~ '\*$' OR substr(field, length(known) + 1) !~ '^[a-z]');
        chosen := '{}';
        FOR piece IN SELECT coalesce(m[1]::numeric, lowest[i]) AS first, coalesce(m[3]::numeric, 1) AS step,
                            coalesce(m[2]::numeric, m[1]::numeric, highest[i]) AS last
                     FROM regexp_matches(replace(known, ' ', ''), '(?:\*|(\d+)(?:-(\d+))?)(?:/(\d+))?', 'g') m
        LOOP
            is_readable := is_readable AND piece.step > 0 AND least(piece.first, piece.last) >= lowest[i]
                           AND greatest(piece.first, piece.last) <= highest[i];
            EXIT WHEN NOT is_readable;
            IF piece.first > piece.last THEN
                RAISE EXCEPTION 'a range in "%" runs backwards, which pg_cron does not support', fields[i]
                    USING ERRCODE = 'invalid_parameter_value',
                          HINT = 'Write it as a list, such as 22-23,0-2 for 22-2.';
            END IF;
            chosen := chosen || ARRAY(SELECT generate_series(piece.first, piece.last, piece.step)::integer);
        END LOOP;
        EXIT WHEN NOT is_readable;
        chosen := ARRAY(SELECT DISTINCT CASE i WHEN 5 THEN n % 7 ELSE n END FROM unnest(chosen) n ORDER BY 1);
        is_full[i] := cardinality(chosen) = CASE i WHEN 5 THEN 7 ELSE highest[i] - lowest[i] + 1 END;
        lists[i] := (SELECT string_agg(CASE i WHEN 5 THEN upper(left(weekdays[n + 1], 2) COLLATE "C") ELSE n::text END, ',')
                     FROM unnest(chosen) n);
        ignored := ignored || nullif(substr(fields[i], length(known) + 1), '');
        fields[i] := replace(known, ' ', '');
    END LOOP;
    IF NOT is_readable THEN
        RAISE EXCEPTION 'invalid schedule: %', schedule
            USING ERRCODE = 'invalid_parameter_value', DETAIL = 'pg_cron itself cannot read it.',
                  HINT = 'Give five cron fields, such as "5 4 * * *", or 1 to 59 seconds, such as "30 seconds".';
    END IF;
    ignored := ignored || nullif(array_to_string(fields[6:], ' '), '');
    notes := notes || ARRAY(SELECT format('pg_cron ignores "%s" in the schedule, so it is left out.', rest)
                            FROM unnest(ignored) rest WHERE rest IS NOT NULL);

    -- Here pg_cron wants both day fields to match, where cron text takes either. Unless one of them
    -- takes every day, only a recurrence rule can say that.
    IF '*' NOT IN (fields[3], fields[5]) AND (match_both_days OR fields[3] LIKE '*%' OR fields[5] LIKE '*%') THEN
        IF is_full[5] THEN
            fields[5] := '*';
        ELSIF is_full[3] THEN
            fields[3] := '*';
        ELSE
            cron := concat_ws(';', CASE WHEN is_full[2] THEN 'FREQ=HOURLY' ELSE 'FREQ=DAILY;BYHOUR=' || lists[2] END,
                              CASE WHEN NOT is_full[4] THEN 'BYMONTH=' || lists[4] END, 'BYMONTHDAY=' || lists[3],
                              'BYDAY=' || lists[5], 'BYMINUTE=' || lists[1], 'BYSECOND=0');
            notes := notes || text 'pg_cron wants both day fields to match, so it becomes a recurrence rule.';
            RETURN;
        END IF;
    END IF;

    cron := array_to_string(fields[:5], ' ');
    IF fields[3] = '$' THEN
        cron := 'extended ' || replace(cron, '$', 'L');
    END IF;
END
$$;
COMMENT ON FUNCTION recur.translate_pg_cron IS
    'Internal: cron text or a rule that fires when pg_cron fires this schedule, or an error that says why there is none.';

-- Without the extension, cron.job could be anybody's view, and would run as whoever reads it.
CREATE FUNCTION recur.pg_cron_table() RETURNS regclass
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT c.oid FROM pg_class c
    JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e')
    JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'pg_cron'
    WHERE (c.relnamespace, c.relname, c.relkind) = (to_regnamespace('cron')::oid, 'job', 'r')
$$;
COMMENT ON FUNCTION recur.pg_cron_table IS 'Internal: the table cron.job of a real pg_cron, or NULL.';

CREATE OR REPLACE FUNCTION recur.can_create(name text, command text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_can_create' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.can_create IS
    'Internal: whether a name is free. Raises what recur.schedule() would for a bad name or command.';

-- A command takes no payload, so a schedule's payload is free to record what it was in pg_cron:
--     {"pg_cron": {"jobid": 7, "jobname": "nightly", "schedule": "@daily", "cron": "0 0 0 * * *"}}
CREATE OR REPLACE FUNCTION recur.import_pg_cron(dry_run boolean = true)
    RETURNS TABLE (jobid bigint, outcome text, name text, owner text, cron text, time_zone text,
                   paused boolean, note text, run_there text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
AS $$
DECLARE
    by_superuser constant boolean := (SELECT rolsuper FROM pg_roles WHERE rolname = current_user);
    -- Only what this pg_cron defines and the caller may see.
    settings constant jsonb :=
        (SELECT coalesce(jsonb_object_agg(s.name, s.setting), '{}') FROM pg_settings s WHERE s.name LIKE 'cron.%');
    job record;
    job_role pg_roles;
    existing recur.schedules;
    server text;
    differs boolean;
    is_here boolean;
    place text;
    names text[];
    given jsonb := '{}';  -- the names handed out so far, as keys, each after its place
    notes text[];
    origin jsonb;
    deactivation text;
    new_id bigint;
    hint text;
    detail text;
BEGIN
    dry_run := coalesce(dry_run, true);
    IF recur.pg_cron_table() IS NULL THEN
        RAISE EXCEPTION 'pg_cron is not installed in this database'
            USING ERRCODE = 'object_not_in_prerequisite_state',
                  HINT = 'Call this in the database that cron.database_name names.';
    END IF;
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE EXCEPTION 'cannot import jobs in a read-only transaction'
            USING ERRCODE = 'read_only_sql_transaction', HINT = 'Only a dry run works here.';
    END IF;

    FOR job IN SELECT j.*, nullif(btrim(j.jobname, E' \t\r\n'), '') IS NOT NULL AS is_named
               FROM cron.job j ORDER BY j.jobid
    LOOP
        jobid := job.jobid;
        name := CASE WHEN job.is_named THEN job.jobname::text ELSE 'pg_cron_' || job.jobid END;
        owner := job.username;
        paused := NOT job.active;
        SELECT NULL, NULL, NULL INTO cron, time_zone, run_there;
        BEGIN
            -- When it fires.
            SELECT t.cron, t.notes INTO cron, notes
            FROM recur.translate_pg_cron(job.schedule, settings @> '{"cron.match_dom_and_dow": "on"}') t;
            cron := recur.cron_canonical(cron);
            time_zone := coalesce(nullif(nullif(current_setting('cron.timezone', true), ''), 'GMT'), 'UTC');
            IF time_zone ~* '^UTC[+-]' OR NOT recur.can_plan(cron, time_zone) THEN
                RAISE EXCEPTION 'cron.timezone is "%", which is not an IANA zone', time_zone
                    USING HINT = 'Set it to one, such as Europe/Paris.';
            ELSIF time_zone <> 'UTC' AND NOT settings ? 'cron.timezone' THEN
                notes := notes || text 'This pg_cron ignores cron.timezone and ran the job in UTC; the schedule follows the setting.';
            END IF;
            -- A job that runs in every hour meets a clock change alike in both.
            IF cron !~ '^(extended )?(\S+ \S+ \* |every )|FREQ=HOURLY'
               AND (SELECT count(DISTINCT timezone(time_zone, day) - timezone('UTC', day)) > 1
                    FROM generate_series(now(), now() + interval '1 year', interval '1 week') day) THEN
                notes := notes || text 'Runs in a clock change now differ: a skipped time fires after the gap, '
                                       'and a repeated time fires once.';
            END IF;
            origin := jsonb_build_object('pg_cron', jsonb_strip_nulls(jsonb_build_object(
                'jobid', job.jobid, 'jobname', job.jobname, 'schedule', job.schedule, 'cron', cron)));
            -- With cron.enable_superuser_jobs off, cron.alter_job() refuses a superuser whoever owns the job.
            deactivation := format(CASE WHEN by_superuser THEN 'UPDATE cron.job SET active = false WHERE jobid = %s'
                                        ELSE 'SELECT cron.alter_job(%s, active => false)' END, jobid);

            -- Where it runs, and as whom.
            server := CASE WHEN NOT settings @> '{"cron.use_background_workers": "on"}'
                                AND (lower(job.nodename) !~ '^(localhost|127\.0\.0\.1|::1|[/@].*|)$'
                                     OR job.nodeport <> current_setting('port')::integer)
                           THEN format(' on %s:%s', job.nodename, job.nodeport) END;
            place := concat(format('database "%s"', job.database), server);
            is_here := server IS NULL AND job.database = current_database();
            SELECT * INTO job_role FROM pg_roles WHERE rolname = job.username;
            IF job.username <> current_user AND NOT by_superuser THEN
                RAISE EXCEPTION 'the job belongs to another role' USING HINT = 'Import as that role or as a superuser.';
            ELSIF server IS NOT NULL THEN
                NULL;  -- that server has its own roles and databases
            ELSIF job_role.oid IS NULL THEN
                RAISE EXCEPTION 'role "%" does not exist', owner
                    USING HINT = 'Give the job another with cron.alter_job(), or remove it.';
            ELSIF NOT (CASE WHEN is_here THEN recur.role_can_run_jobs(job_role.oid)
                            ELSE job_role.rolcanlogin AND has_database_privilege(job_role.oid, job.database, 'CONNECT') END) THEN
                RAISE EXCEPTION 'role "%" cannot connect to %', owner, place USING HINT = 'Give it LOGIN and CONNECT.';
            ELSIF job_role.rolsuper AND settings @> '{"cron.enable_superuser_jobs": "off"}' THEN
                RAISE EXCEPTION 'cron.enable_superuser_jobs forbids this job'
                    USING HINT = 'Give it another role with cron.alter_job().';
            END IF;

            -- Its name. A second run finds the schedule under the same two.
            names := ARRAY(SELECT n FROM unnest(ARRAY[name, format('%s (%s)', name, owner)]) n
                           WHERE NOT given ? (place || n));
            SELECT * INTO existing FROM recur.schedules s
            WHERE is_here AND s.name = ANY (names) AND recur.role_oid(s.owner) = job_role.oid
            ORDER BY s.command = job.command DESC NULLS LAST, s.name LIMIT 1;
            differs := (existing.command, existing.cron, lower(existing.time_zone))
                       IS DISTINCT FROM (job.command, cron, lower(time_zone));
            IF existing.id IS NULL THEN
                -- can_create() also checks the command, so it comes first.
                names := ARRAY(SELECT n FROM unnest(names) n
                               WHERE CASE WHEN recur.can_create(n, job.command) THEN true ELSE NOT is_here END);
            ELSIF differs AND job.active THEN
                RAISE EXCEPTION 'its owner already has a schedule "%" with another definition', existing.name
                    USING HINT = 'Unless that has replaced this job, unschedule it and import again.';
            ELSE
                names := ARRAY[existing.name];
            END IF;
            IF names = '{}' THEN
                RAISE EXCEPTION 'the name is taken' USING HINT = 'Schedule the job under another name.';
            ELSIF names[1] <> name THEN
                notes := notes || format('The name "%s" is taken.', name);
                name := names[1];
            END IF;

            notes := notes || text 'A run missed while the server is down will now fire late.';
            IF job.command ~* '\mcron"?\s*\.' THEN
                notes := notes || text 'Its command still refers to pg_cron.';
            END IF;
            IF job.active AND settings @> '{"cron.launch_active_jobs": "off"}' THEN
                notes := notes || text 'cron.launch_active_jobs does not hold it back any more.';
            END IF;

            IF NOT is_here THEN
                outcome := 'elsewhere';
                -- One transaction, so that nothing is scheduled as the caller if the role is missing there.
                run_there := format(
                    'BEGIN; SET LOCAL ROLE %I; SELECT recur.schedule(%2$L, %L, %L, %L, payload => %L, max_attempts => 1)%s '
                    'WHERE NOT EXISTS (SELECT FROM recur.schedules WHERE name = %2$L); COMMIT;',
                    owner, name, cron, job.command, time_zone, origin,
                    CASE WHEN paused THEN format(', recur.pause(%L)', name) END);
                notes := format('Run run_there in %s, and if it returns a row, here: %s.', place, deactivation) || notes;
            ELSIF existing.id IS NOT NULL AND NOT job.active THEN
                outcome := 'already imported';
                paused := existing.paused;
                notes := ARRAY[CASE WHEN differs THEN 'The schedule of this name has another definition by now.' END];
            ELSE
                IF job.active AND NOT has_function_privilege(
                        'cron.alter_job(bigint, text, text, text, text, boolean)', 'EXECUTE') THEN
                    RAISE EXCEPTION 'you may not deactivate the job in pg_cron, so it would run twice'
                        USING HINT = 'Import as a superuser, or have one grant you EXECUTE on cron.alter_job.';
                END IF;
                IF existing.paused THEN
                    notes := notes || text 'Its paused schedule is resumed.';
                END IF;
                IF NOT has_schema_privilege(job_role.oid, 'recur', 'USAGE') THEN
                    notes := notes || text 'To see or change it, its owner needs USAGE on schema recur.';
                END IF;
                outcome := CASE WHEN dry_run THEN 'would import' ELSE 'imported' END;
            END IF;

            IF outcome = 'imported' THEN
                IF existing.id IS NULL THEN
                    new_id := recur.schedule(name, cron, job.command, time_zone, payload => origin, max_attempts => 1);
                    -- schedule() is an upsert, and one that was made meanwhile must not change hands.
                    IF new_id <> currval('recur.schedules_id_seq') THEN
                        RAISE EXCEPTION 'the name was taken during the import' USING HINT = 'Import again.';
                    END IF;
                    -- No other session has seen the row, so nothing ever runs as the caller.
                    IF job.username <> current_user THEN
                        PERFORM recur.alter_schedule(name, owner => job.username);
                    END IF;
                END IF;
                IF job.active THEN
                    PERFORM recur.resume(name);
                    IF by_superuser THEN
                        EXECUTE deactivation;
                    ELSE
                        PERFORM cron.alter_job(job.jobid, NULL::text, NULL::text, NULL::text, NULL::text, false);
                    END IF;
                ELSE
                    PERFORM recur.pause(name);
                END IF;
            END IF;
            -- Version 0.1.0 recorded no origin.
            IF NOT dry_run AND NOT differs AND existing.payload = '{}' THEN
                PERFORM recur.alter_schedule(name, payload => origin);
            END IF;
            given := given || jsonb_build_object(place || name, true);
            note := nullif(array_to_string(notes, ' '), '');
        EXCEPTION WHEN OTHERS THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
            outcome := 'cannot import';
            note := concat_ws(' ', SQLERRM || '.', nullif(detail, ''), nullif(hint, ''));
        END;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION recur.import_pg_cron IS
    'Reports what each pg_cron job would become. With dry_run => false, creates the schedules and deactivates the jobs.';

-- A monitoring role cannot read other roles' rows in cron.job, so this runs as the extension's owner.
-- It takes no arguments, gives only ids, and reads no table that an ordinary role could redefine.
CREATE FUNCTION recur.pg_cron_double_ids() RETURNS TABLE (schedule_id bigint, jobid bigint)
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    job record;
    timing text;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class c JOIN pg_roles r ON r.oid = c.relowner
                   WHERE c.oid = recur.pg_cron_table() AND r.rolsuper) THEN
        RETURN;
    END IF;
    FOR job IN
        SELECT j.jobid, j.schedule, s.id, s.cron,
               -- A schedule that 0.1.0 imported has no origin, and is known by its one attempt.
               coalesce(s.payload -> 'pg_cron' ->> 'jobname' = j.jobname::text, false)
               OR (s.name IN (j.jobname::text, j.jobname::text || ' (' || j.username || ')' COLLATE "C")
                   AND (s.command = j.command OR s.max_attempts = 1)) IS TRUE AS has_its_name,
               s.command = j.command AS has_its_command
        FROM cron.job j
        JOIN pg_roles r ON r.rolname = j.username
        JOIN recur.schedules s ON recur.role_oid(s.owner) = r.oid AND NOT s.paused
        WHERE j.active AND j.database = current_database()
          AND (s.command = j.command OR s.payload -> 'pg_cron' ->> 'jobname' = j.jobname::text
               OR starts_with(s.name, j.jobname::text))
    LOOP
        BEGIN
            timing := recur.cron_canonical((recur.translate_pg_cron(job.schedule, false)).cron);
        EXCEPTION WHEN invalid_parameter_value OR feature_not_supported THEN
            timing := NULL;
        END;
        IF job.has_its_name OR (job.has_its_command AND timing = job.cron) THEN
            RETURN QUERY SELECT job.id, job.jobid;
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION recur.pg_cron_double_ids IS 'Internal: the ids behind recur.pg_cron_doubles(), for all roles.';

CREATE FUNCTION recur.pg_cron_doubles() RETURNS TABLE (schedule_name text, jobid bigint)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT s.name COLLATE "default", d.jobid FROM recur.pg_cron_double_ids() d JOIN recur.schedules s ON s.id = d.schedule_id
$$;
COMMENT ON FUNCTION recur.pg_cron_doubles IS
    'Internal: the unpaused schedules whose job is also active in pg_cron, among those that the caller may see.';

-- USAGE on the schema is the gate. Behind it, a role reads its own rows, writes none, and calls the
-- functions. The installer's default privileges are undone first: TRIGGER on a table, say, would let
-- a role remove its guard. What an earlier version has granted is the DBA's by now, and is left alone.
DO $$
DECLARE
    member record;
    grantee regrole;
    earlier constant oid[] := current_setting('pg_recur.earlier_members');
BEGIN
    FOR member IN
        SELECT CASE WHEN p.oid IS NULL THEN 'TABLE ' || c.oid::regclass ELSE 'ROUTINE ' || p.oid::regprocedure END AS name,
               CASE WHEN p.oid IS NULL THEN 'SELECT' WHEN p.prorettype <> 'trigger'::regtype THEN 'EXECUTE' END AS for_all,
               coalesce(c.relacl, p.proacl) AS acl, coalesce(c.relowner, p.proowner) AS owner
        FROM pg_depend d
        LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
        LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (d.classid, d.objid)
        WHERE d.refclassid = 'pg_extension'::regclass AND d.deptype = 'e'
          AND d.refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_recur')
          AND (c.relkind IN ('r', 'v', 'S') OR p.oid IS NOT NULL)
          AND d.objid <> ALL (earlier)
    LOOP
        FOR grantee IN SELECT DISTINCT a.grantee FROM aclexplode(member.acl) a WHERE a.grantee NOT IN (0, member.owner) LOOP
            EXECUTE format('REVOKE ALL ON %s FROM %s', member.name, grantee);
        END LOOP;
        EXECUTE format('REVOKE ALL ON %s FROM PUBLIC', member.name);
        IF member.for_all IS NOT NULL THEN
            EXECUTE format('GRANT %s ON %s TO PUBLIC', member.for_all, member.name);
        END IF;
    END LOOP;
END
$$;

-- What the DBA has granted or revoked moves from each old signature to the new one. pg_dump leaves out
-- the grants of an extension's script, so these must not be noted as such.
CREATE FUNCTION recur.run_outside_script(statement text) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_run_outside_script' LANGUAGE c STRICT;
DO $$
DECLARE
    moved record;
    entry record;
BEGIN
    FOR moved IN
        SELECT before.oid::regprocedure AS before, after.oid::regprocedure AS after, before.proacl, before.proowner
        FROM pg_proc before
        JOIN pg_proc after ON (after.pronamespace, after.proname || '_0_1') = (before.pronamespace, before.proname::text)
        WHERE before.pronamespace = 'recur'::regnamespace
    LOOP
        PERFORM recur.run_outside_script(format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', moved.after));
        FOR entry IN
            SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee, is_grantable
            FROM aclexplode(coalesce(moved.proacl, acldefault('f', moved.proowner))) WHERE grantee <> moved.proowner
        LOOP
            PERFORM recur.run_outside_script(format('GRANT EXECUTE ON FUNCTION %s TO %s %s', moved.after, entry.grantee,
                                                    CASE WHEN entry.is_grantable THEN 'WITH GRANT OPTION' END));
            PERFORM recur.run_outside_script(format('REVOKE ALL ON FUNCTION %s FROM %s CASCADE', moved.before, entry.grantee));
        END LOOP;
        -- It only calls the new one, whose grants decide.
        PERFORM recur.run_outside_script(format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', moved.before));
    END LOOP;
END
$$;
DROP FUNCTION recur.run_outside_script(text);

-- Has the workers look at this database, or warns that there are none.
CREATE FUNCTION recur.announce_install() RETURNS void
    AS 'MODULE_PATHNAME', 'recur_announce_install' LANGUAGE c;
SELECT recur.announce_install();
DROP FUNCTION recur.announce_install();
