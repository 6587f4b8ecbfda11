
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
