CREATE FUNCTION recur.new_rows(row_type anyelement) RETURNS SETOF anyelement
    AS 'MODULE_PATHNAME', 'recur_new_rows' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.new_rows IS
    'Inside a job of a schedule with new_rows_of, or a step of it: the run''s rows. Give NULL::the_table.';

CREATE FUNCTION recur.new_rows_bound(source oid, is_last boolean) RETURNS bigint
    AS 'MODULE_PATHNAME', 'recur_new_rows_bound' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.new_rows_bound IS 'Internal: the id before the run''s new rows, or that of the last.';

CREATE FUNCTION recur.set_bookmark(name text, last_id bigint) RETURNS void
    AS 'MODULE_PATHNAME', 'recur_set_bookmark' LANGUAGE c;
COMMENT ON FUNCTION recur.set_bookmark IS 'Moves a schedule''s bookmark. Its next job gets the rows with higher ids.';

CREATE FUNCTION recur.awaited_writers(job_id bigint) RETURNS integer[]
    LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT DISTINCT coalesce(l.pid, 0)
    FROM recur.ranges r JOIN pg_locks l ON l.virtualtransaction = ANY (r.writers)
    WHERE r.run_id = job_id AND r.writers <> '{}'
    ORDER BY 1);
COMMENT ON FUNCTION recur.awaited_writers IS
    'The pids of the open transactions that a job waits for before it gets its new rows; 0 for a prepared one.';

CREATE FUNCTION recur.describe_writers(job_id bigint) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (
        SELECT coalesce('it waits for open transactions that write to ' || new_rows_of || ': '
                            || recur.describe_processes(recur.awaited_writers(id)),
                        'it waits for a lock on ' || new_rows_of || ' or its sequence')
        FROM recur.jobs WHERE id = job_id AND blocked_by = 'writers');
END
$$;
COMMENT ON FUNCTION recur.describe_writers IS 'Internal: what a job waits for before it gets its new rows, in words.';

CREATE FUNCTION recur.new_rows_problem(schedule_id bigint) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_new_rows_problem' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.new_rows_problem IS
    'Internal: the error that a schedule''s next job would meet in its table or sequence; NULL if none.';

CREATE FUNCTION recur.run_holding_rows(schedule_name text, new_rows_of text) RETURNS bigint
    LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    RETURN (
        SELECT min(j.id)
        FROM recur.ranges r JOIN recur.jobs j ON j.id = r.run_id
        WHERE r.schedule_name = $1 COLLATE "C" AND r.new_rows_of = $2 COLLATE "C" AND r.last_id > r.after_id
          AND coalesce(j.run_state, j.state) IN ('failed', 'cancelled', 'expired')
          AND EXISTS (SELECT FROM recur.schedules s
                      WHERE s.name = r.schedule_name AND recur.role_oid(s.owner) = recur.role_oid(r.owner)));
END
$$;
COMMENT ON FUNCTION recur.run_holding_rows IS
    'Internal: a run that has committed some of its work on new rows, and has ended without success.';

CREATE FUNCTION recur.new_rows_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    waiting record;
    held record;
BEGIN
    SELECT r.run_id, r.schedule_name, extract(epoch FROM clock_timestamp() - r.noted_at) AS seconds
    INTO waiting
    FROM recur.ranges r JOIN recur.jobs j ON j.id = r.run_id
    WHERE r.writers <> '{}' AND j.blocked_by = 'writers'
    ORDER BY r.noted_at LIMIT 1;

    SELECT count(*) OVER () AS count, run_id, r.schedule_name INTO held
    FROM (SELECT DISTINCT schedule_name, new_rows_of FROM recur.ranges) r
    JOIN recur.schedules s ON s.name = r.schedule_name AND s.new_rows_of = r.new_rows_of,
         recur.run_holding_rows(s.name, s.new_rows_of) run_id
    WHERE run_id IS NOT NULL
    ORDER BY run_id LIMIT 1;

    RETURN QUERY VALUES
        ('open_writers', coalesce(waiting.seconds < 60, true), waiting.seconds,
         format('Schedule "%s" has been held up for %s s: %s.',
                waiting.schedule_name, round(waiting.seconds), recur.describe_writers(waiting.run_id)),
         'End those transactions. See pg_stat_activity and pg_prepared_xacts.'),
        ('held_rows', held.count IS NULL, held.count,
         format('Schedule "%s" cannot go on: run %s has committed some of its work on new rows, and has not succeeded.',
                held.schedule_name, held.run_id),
         format('Finish it with recur.retry(%s), or pass over its rows with recur.mark_done(%1$s).', held.run_id));
END
$$;
COMMENT ON FUNCTION recur.new_rows_checks IS 'Internal: the rows of recur.health() about new rows.';
