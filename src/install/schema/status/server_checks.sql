
CREATE FUNCTION recur.short_of_slots() RETURNS boolean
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

    -- The lock of src/claim/restore_lock.cpp, read here because pg_locks also tells who has it.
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
