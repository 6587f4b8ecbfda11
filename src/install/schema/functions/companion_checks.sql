
CREATE FUNCTION recur.companion_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    SELECT 'companions', count(*) = 0, count(*),
           min(format('Nothing sends the jobs of queues named "%s...", because the extension %s is missing.', prefix, extension)),
           min(format('CREATE EXTENSION %I', extension))
    FROM recur.missing_companions()
    WHERE EXISTS (SELECT FROM recur.schedules WHERE starts_with(queue, prefix) AND NOT paused)
       OR EXISTS (SELECT FROM recur.jobs
                  WHERE queue >= prefix AND queue < translate(prefix, ':', ';') AND state = 'pending' AND NOT held)
$$;
COMMENT ON FUNCTION recur.companion_checks IS 'Internal: the row of recur.health() on queues whose extension is missing.';
