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
    LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT DISTINCT coalesce(l.pid, 0)
    FROM recur.ranges r JOIN pg_locks l ON l.virtualtransaction = ANY (r.writers)
    WHERE r.run_id = job_id AND r.writers <> '{}'
    ORDER BY 1);
COMMENT ON FUNCTION recur.awaited_writers IS
    'The pids of the open transactions that a job waits for before it gets its new rows; 0 for a prepared one.';

CREATE FUNCTION recur.new_rows_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    waiting record;
    held record;
BEGIN
    SELECT r.run_id, r.schedule_name, r.new_rows_of, extract(epoch FROM clock_timestamp() - r.noted_at) AS seconds
    INTO waiting
    FROM recur.ranges r JOIN recur.jobs j ON j.id = r.run_id
    WHERE r.writers <> '{}' AND j.blocked_by = 'writers'
    ORDER BY r.noted_at LIMIT 1;

    SELECT count(*) OVER () AS count, r.run_id, r.schedule_name INTO held
    FROM recur.ranges r JOIN recur.jobs j ON j.id = r.run_id
    WHERE r.last_id > r.after_id AND coalesce(j.run_state, j.state) IN ('failed', 'cancelled', 'expired')
      AND EXISTS (SELECT FROM recur.schedules s WHERE s.name = r.schedule_name AND s.new_rows_of = r.new_rows_of)
    ORDER BY r.run_id LIMIT 1;

    RETURN QUERY VALUES
        ('open_writers', coalesce(waiting.seconds < 60, true), waiting.seconds,
         format('Schedule "%s" has waited %s s for open transactions that write to %s: %s.',
                waiting.schedule_name, round(waiting.seconds), waiting.new_rows_of,
                (SELECT string_agg(CASE WHEN pid = 0 THEN 'a prepared one' ELSE 'pid ' || pid END, ', ')
                 FROM unnest(recur.awaited_writers(waiting.run_id)) pid)),
         'End those transactions. See pg_stat_activity and pg_prepared_xacts.'),
        ('held_rows', held.count IS NULL, held.count,
         format('Schedule "%s" cannot go on: run %s has committed some of its work on new rows, and has not succeeded.',
                held.schedule_name, held.run_id),
         format('Finish it with recur.retry(%s), or pass over its rows with recur.mark_done(%1$s).', held.run_id));
END
$$;
COMMENT ON FUNCTION recur.new_rows_checks IS 'Internal: the rows of recur.health() about new rows.';
