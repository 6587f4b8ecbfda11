CREATE FUNCTION recur.executor_departures()
    RETURNS TABLE (owner name, reason text, name text, count bigint, last_at timestamptz, frequent_at timestamptz)
    AS 'MODULE_PATHNAME', 'recur_executor_departures' LANGUAGE c ROWS 4;
COMMENT ON FUNCTION recur.executor_departures IS
    'How often executors have left after a job, and why, since the server started.';

CREATE FUNCTION recur.unstoppable_jobs() RETURNS TABLE (job_id bigint, pid integer, seconds integer)
    AS 'MODULE_PATHNAME', 'recur_unstoppable_jobs' LANGUAGE c ROWS 1;
COMMENT ON FUNCTION recur.unstoppable_jobs IS
    'Internal: the jobs that have outlasted both a cancel and the termination of their executor.';

CREATE FUNCTION recur.executor_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
#variable_conflict use_column
DECLARE
    worst record;
    stuck record;
BEGIN
    SELECT * INTO worst FROM recur.executor_departures()
    WHERE frequent_at > clock_timestamp() - interval '1 minute'
    ORDER BY count DESC LIMIT 1;

    SELECT *, count(*) OVER () AS count INTO stuck FROM recur.unstoppable_jobs() ORDER BY seconds DESC LIMIT 1;

    RETURN QUERY VALUES
        ('executor_restarts', worst.count IS NULL, coalesce(worst.count, 0)::numeric,
         format('Executors of role %I are leaving several times a second, %s times so far, because %s.',
                coalesce(worst.owner, ''), worst.count,
                CASE worst.reason
                    WHEN 'library' THEN format('jobs load the library %s, which may keep state', worst.name)
                    WHEN 'stateful_code' THEN format('jobs use %s, which keeps state', worst.name)
                    WHEN 'temporary_table' THEN 'jobs fill temporary tables'
                    WHEN 'custom_settings' THEN 'jobs set many custom settings'
                    WHEN 'login_trigger' THEN 'a login trigger sets up their sessions'
                    ELSE 'jobs leave a replication origin or a backup behind'
                END) COLLATE "default",
         CASE worst.reason
             WHEN 'library' THEN format('If it keeps nothing from one job for the next, add %s to session_preload_libraries.', worst.name)
             WHEN 'custom_settings' THEN 'Use SET LOCAL rather than set_config(), and fewer names.'
             WHEN 'login_trigger' THEN 'Use ALTER ROLE ... SET instead, or have the trigger pass over pg_recur''s executors.'
             ELSE 'Give each such job more to do, as a batch handler does.'
         END),
        ('unstoppable_jobs', stuck.count IS NULL, coalesce(stuck.count, 0),
         format('Job %s was told to stop %s seconds ago, and process %s runs code that takes no interrupts, such as a loop in PL/Perl.',
                stuck.job_id, stuck.seconds, stuck.pid),
         format('Call recur.cancel(%s), so that it does not start again. Then wait for that code to return, '
                'or restart the server with pg_ctl restart --mode=immediate.', stuck.job_id));
END
$$;
COMMENT ON FUNCTION recur.executor_checks IS 'Internal: the rows of recur.health() on what jobs do to their executors.';
