
CREATE OR REPLACE FUNCTION recur.can_plan(cron text, time_zone text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_can_plan' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION recur.can_plan IS
    'Internal: false where the planner would raise an error, as for a zone that has vanished.';

CREATE OR REPLACE FUNCTION recur.short_of_slots() RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_short_of_slots' LANGUAGE c;
COMMENT ON FUNCTION recur.short_of_slots IS
    'Internal: whether work waited for a worker slot in the last minute; NULL if not preloaded.';

CREATE OR REPLACE FUNCTION recur.health()
    RETURNS TABLE (name text, ok boolean, value double precision, detail text, remedy text)
    LANGUAGE plpgsql ROWS 13 SET search_path = pg_catalog, pg_temp SET jit = off SET intervalstyle = postgres
AS $$
#variable_conflict use_column
DECLARE
    checked_at constant timestamptz := clock_timestamp();
    grace constant interval := '1 minute';
    short_of_slots constant boolean := recur.short_of_slots();
    library constant text := recur.library_version();
    installed constant text := (SELECT extversion FROM pg_extension WHERE extname = 'pg_recur');
    here pg_database;
    enabled boolean;
    disabled_role record;
    loaders text;
    late_schedule record;
    waiting_schedule record;
    late_job record;
    late_queue record;
    locked_out record;
    future record;
    broken record;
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

    -- The lock of src/store/loading.cpp, read here because pg_locks also tells who has it.
    SELECT string_agg(pid::text, ', ' ORDER BY pid) INTO loaders
    FROM pg_locks
    WHERE locktype = 'advisory' AND database = here.oid AND objsubid = x'7263'::integer
      AND mode = 'RowExclusiveLock';

    SELECT name, checked_at - next_fire_at AS lag INTO late_schedule
    FROM recur.schedules
    WHERE next_fire_at < checked_at AND NOT paused AND NOT waiting AND problem IS NULL
    ORDER BY next_fire_at, id LIMIT 1;

    SELECT name, checked_at - next_fire_at AS lag INTO waiting_schedule
    FROM recur.schedules
    WHERE next_fire_at < checked_at AND NOT paused AND waiting
    ORDER BY next_fire_at, id LIMIT 1;

    SELECT id, checked_at - run_at AS lag INTO late_job
    FROM recur.jobs
    WHERE run_at < checked_at AND state = 'pending' AND NOT held AND queue IS NULL
    ORDER BY run_at, id LIMIT 1;

    SELECT queue, checked_at - run_at AS lag INTO late_queue
    FROM recur.jobs
    WHERE run_at < checked_at AND state = 'pending' AND NOT held AND queue IS NOT NULL
    ORDER BY run_at, id LIMIT 1;

    SELECT count(DISTINCT owner::text) AS count, min(owner::text) AS example INTO locked_out
    FROM (SELECT owner FROM recur.schedules WHERE NOT paused
          UNION ALL
          SELECT owner FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NULL
          UNION ALL
          SELECT owner FROM recur.jobs WHERE state = 'pending' AND NOT held AND queue IS NOT NULL) work
    WHERE recur.role_oid(owner) NOT IN (SELECT oid FROM pg_roles WHERE recur.role_can_run_jobs(oid));

    SELECT count(*) AS count, min(name) AS example INTO future
    FROM recur.schedules
    WHERE NOT paused AND next_fire_at > checked_at + grace
      AND CASE WHEN recur.can_plan(cron, time_zone) THEN
          next_fire_at > recur.cron_next(cron, greatest(checked_at + grace, starts_at), time_zone) END;

    SELECT count(*) AS count,
           min(format('"%s": %s', name,
                      coalesce(problem, format('cannot plan "%s" in time zone "%s"', cron, time_zone)))) AS example
    INTO broken
    FROM recur.schedules
    WHERE NOT paused AND (problem IS NOT NULL OR NOT recur.can_plan(cron, time_zone));

    RETURN QUERY
    SELECT name, ok, round(coalesce(value, 0), 3)::double precision,
           CASE WHEN NOT ok THEN detail END COLLATE "default", CASE WHEN NOT ok THEN remedy END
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
         'Work waited for a background worker slot in the last minute.',
         format('Raise max_worker_processes, now %s, and restart the server. pg_recur needs %s of them.',
                current_setting('max_worker_processes'), current_setting('recur.max_executors')::integer + 3)),
        ('restore_hold', loaders IS NULL, (loaders IS NOT NULL)::integer,
         format('The workers are held because process %s loaded rows into the recur tables.', loaders),
         'Let the restore finish, and close its connection.'),
        ('schedule_lag', (late_schedule.lag > grace) IS NOT TRUE, extract(epoch FROM late_schedule.lag),
         format('Schedule "%s" is overdue by %s.', late_schedule.name, late_schedule.lag::interval(0)),
         'Mend the checks above. Then look for an open transaction that has changed the schedule.'),
        ('overlap_lag', (waiting_schedule.lag > grace) IS NOT TRUE, extract(epoch FROM waiting_schedule.lag),
         format('Schedule "%s" has waited %s for its own unfinished job.',
                waiting_schedule.name, waiting_schedule.lag::interval(0)),
         'If that job is stuck, recur.cancel() it and set a timeout. If this is normal, use overlap => ''forbid''.'),
        ('job_lag', (late_job.lag > grace) IS NOT TRUE, extract(epoch FROM late_job.lag),
         format('Job %s is overdue by %s.', late_job.id, late_job.lag::interval(0)),
         'Mend the checks above. If running jobs take every executor, raise recur.max_executors.'),
        ('queue_lag', (late_queue.lag > grace) IS NOT TRUE, extract(epoch FROM late_queue.lag),
         format('Queue "%s" has a job that is overdue by %s.', late_queue.queue, late_queue.lag::interval(0)),
         'Start more workers that call recur.claim() for this queue.'),
        ('locked_out_owners', locked_out.count = 0, locked_out.count,
         format('Jobs cannot connect as role "%s".', locked_out.example),
         CASE WHEN locked_out.example LIKE '% (missing)'
              THEN 'The role is gone, and a new one of its name gets nothing. As a superuser, unschedule its work, '
                   'or read the commands and UPDATE the owner in recur.schedules and recur.jobs.'
              ELSE 'Give the role LOGIN and CONNECT, or unschedule its work and schedule it again as another role.'
         END),
        ('future_schedules', future.count = 0, future.count,
         format('Schedule "%s" will pass over its coming runs, as after the clock was set back.', future.example),
         'Check the clock. If it is right, unschedule the schedule and create it again; occurrences may then repeat.'),
        ('broken_schedules', broken.count = 0, broken.count,
         format('Schedule %s.', broken.example),
         'Mend the cause, or define the schedule again with recur.schedule().'),
        ('version', installed = library, (installed = library)::integer,
         format('This database has pg_recur %s, but the server has loaded %s.', installed, library),
         CASE WHEN EXISTS (SELECT FROM pg_extension_update_paths('pg_recur')
                           WHERE source = installed AND target = library AND path IS NOT NULL)
              THEN 'ALTER EXTENSION pg_recur UPDATE'
              ELSE format('Install the files of pg_recur %s, and restart the server.', installed)
         END)
    ) checks (name, ok, value, detail, remedy);
END
$$;
COMMENT ON FUNCTION recur.health IS
    'One row for each thing that can keep jobs from running. A check that is not ok has a detail and a remedy.';
