
-- What status, stats, health() and report() have in common, so that they cannot disagree.

CREATE FUNCTION recur.can_plan(cron text, time_zone text) RETURNS boolean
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
