
-- These two views repeat the predicates of the partial indexes, so that a query by schedule_id can use them.
CREATE VIEW recur.ended_runs WITH (security_invoker) AS
SELECT id, schedule_id, coalesce(run_state, state) AS outcome,
       -- The time until someone marked it done is no duration.
       CASE WHEN starts_with(result, 'marked done by ') THEN NULL ELSE started_at END AS started_at,
       coalesce(run_finished_at, finished_at) AS ended_at
FROM recur.jobs
WHERE schedule_id IS NOT NULL AND finished_at IS NOT NULL AND run_id IS NULL
  AND (run_state IS NULL OR run_finished_at IS NOT NULL);

COMMENT ON VIEW recur.ended_runs IS 'Internal: the runs of schedules whose jobs have all ended.';
COMMENT ON COLUMN recur.ended_runs.id IS 'The first job.';
COMMENT ON COLUMN recur.ended_runs.schedule_id IS 'Its schedule.';
COMMENT ON COLUMN recur.ended_runs.outcome IS 'succeeded, failed, cancelled or expired.';
COMMENT ON COLUMN recur.ended_runs.started_at IS 'When the last attempt of the first job started; NULL if it was marked done.';
COMMENT ON COLUMN recur.ended_runs.ended_at IS 'When the last job ended.';

CREATE VIEW recur.open_work WITH (security_invoker) AS
SELECT schedule_id, state, blocked_by, limit_name, run_at, started_at, last_error,
       CASE WHEN state = 'running' THEN started_at END AS running_since,
       id AS run_id, scheduled_for, attempt, limit_key, awaits
FROM recur.jobs
WHERE schedule_id IS NOT NULL AND finished_at IS NULL AND run_id IS NULL
UNION ALL
SELECT first.schedule_id, j.state, j.blocked_by, j.limit_name, j.run_at, j.started_at, j.last_error,
       CASE WHEN first.run_state = 'running' THEN first.started_at END,
       first.id, j.scheduled_for, j.attempt, j.limit_key, j.awaits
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
COMMENT ON COLUMN recur.open_work.run_id IS 'The first job of its run.';
COMMENT ON COLUMN recur.open_work.scheduled_for IS 'As in recur.jobs.';
COMMENT ON COLUMN recur.open_work.attempt IS 'As in recur.jobs.';
COMMENT ON COLUMN recur.open_work.limit_key IS 'As in recur.jobs.';
COMMENT ON COLUMN recur.open_work.awaits IS 'As in recur.jobs.';

CREATE FUNCTION recur.error_of_run(run bigint) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN coalesce(
        (SELECT last_error FROM recur.jobs WHERE run_id = run AND finished_at IS NOT NULL AND state = 'failed'
         ORDER BY finished_at LIMIT 1),
        (SELECT last_error FROM recur.jobs WHERE run_id = run AND finished_at IS NULL AND last_error IS NOT NULL
         ORDER BY started_at DESC LIMIT 1),
        (SELECT CASE state WHEN 'expired' THEN 'the job did not start before it expired'
                           WHEN 'succeeded' THEN NULL
                           WHEN 'cancelled' THEN coalesce(last_error, CASE WHEN is_open_failure AND NOT urgent
                               THEN 'recur.unschedule() cancelled the job while it was waiting' END)
                           ELSE last_error END
         FROM recur.jobs WHERE id = run));
END
$$;
COMMENT ON FUNCTION recur.error_of_run IS 'Internal: why a run has failed, or is failing.';
