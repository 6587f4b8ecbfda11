
-- src/pg/queue_service.h says how a companion is recognized.
CREATE FUNCTION recur.companion_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    WITH offered AS MATERIALIZED (
        SELECT name::text COLLATE "default" AS extension, substring(comment FROM 'queues named ([a-z0-9]+:)') AS prefix
        FROM pg_available_extensions
        WHERE starts_with(name, 'pg_recur_') AND installed_version IS NULL
    )
    SELECT 'companions', count(*) = 0, count(*),
           min(format('Nothing sends the jobs of queues named "%s...", because the extension %s is missing.', prefix, extension)),
           min(format('CREATE EXTENSION %I', extension))
    FROM offered
    WHERE prefix IS NOT NULL
      AND (EXISTS (SELECT FROM recur.schedules WHERE starts_with(queue, prefix) AND NOT paused)
           OR EXISTS (SELECT FROM recur.jobs
                      WHERE queue >= prefix AND queue < translate(prefix, ':', ';') AND state = 'pending' AND NOT held))
$$;
COMMENT ON FUNCTION recur.companion_checks IS 'Internal: the row of recur.health() on queues whose extension is missing.';
