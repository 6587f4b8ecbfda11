
-- src/pg/queue_service.h says how a companion is recognized.
CREATE FUNCTION recur.missing_companions()
    RETURNS TABLE (prefix text, extension text, problem text)
    LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    SELECT prefix COLLATE "default", name::text COLLATE "default",
           format('nothing sends the jobs of queues named "%s:...", because the extension %s is missing',
                  prefix, name) COLLATE "default"
    FROM pg_available_extensions, "substring"(comment, 'queues named ([a-z0-9]+):') prefix
    WHERE starts_with(name, 'pg_recur_') AND installed_version IS NULL AND prefix IS NOT NULL
$$;
COMMENT ON FUNCTION recur.missing_companions IS 'Internal: the extensions that would serve some queues, if they were installed.';

CREATE FUNCTION recur.companion_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
    SELECT 'companions', count(*) = 0, count(*),
           min(upper(left(problem, 1)) || substr(problem, 2) || '.'), min(format('CREATE EXTENSION %I', extension))
    FROM recur.missing_companions()
    WHERE EXISTS (SELECT FROM recur.schedules WHERE starts_with(queue, prefix || ':') AND NOT paused)
       -- ";" follows ":", so this is a range of the index.
       OR EXISTS (SELECT FROM recur.jobs
                  WHERE queue >= prefix || ':' AND queue < prefix || ';' AND state = 'pending' AND NOT held)
$$;
COMMENT ON FUNCTION recur.companion_checks IS 'Internal: the row of recur.health() on queues whose extension is missing.';
