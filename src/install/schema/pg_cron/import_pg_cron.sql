
CREATE FUNCTION recur.can_create(name text, command text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_can_create' LANGUAGE c STABLE;
COMMENT ON FUNCTION recur.can_create IS
    'Internal: whether a name is free. Raises what recur.schedule() would for a bad name or command.';

CREATE FUNCTION recur.pg_cron_command(command text, database text) RETURNS text
    AS 'MODULE_PATHNAME', 'recur_pg_cron_command' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION recur.pg_cron_command IS 'Internal: the command of a pg_cron job, as its schedule stores it.';

CREATE FUNCTION recur.import_pg_cron_job(jobid bigint, name text, cron text, origin jsonb) RETURNS boolean
    AS 'MODULE_PATHNAME', 'recur_import_pg_cron_job' LANGUAGE c STRICT SET search_path = pg_catalog, pg_temp;
COMMENT ON FUNCTION recur.import_pg_cron_job IS
    'Internal: creates the schedule for a job of the real pg_cron. False if the name is taken.';

-- A command takes no payload, so a schedule's payload is free to record what it was in pg_cron:
--     {"pg_cron": {"jobid": 7, "jobname": "nightly", "schedule": "@daily", "cron": "0 0 0 * * *"}}
CREATE FUNCTION recur.import_pg_cron(dry_run boolean = true)
    RETURNS TABLE (jobid bigint, outcome text, name text, owner text, cron text, time_zone text,
                   paused boolean, note text, run_there text)
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET jit = off
AS $$
DECLARE
    by_superuser constant boolean := (SELECT rolsuper FROM pg_roles WHERE rolname = current_user);
    -- Only what this pg_cron defines and the caller may see.
    settings constant jsonb :=
        (SELECT coalesce(jsonb_object_agg(s.name, s.setting), '{}') FROM pg_settings s WHERE s.name LIKE 'cron.%');
    job record;
    job_role pg_roles;
    existing recur.schedules;
    server text;
    differs boolean;
    is_here boolean;
    place text;
    names text[];
    given jsonb := '{}';  -- the names handed out so far, as keys, each after its place
    notes text[];
    origin jsonb;
    deactivation text;
    stored_command text;
    hint text;
    detail text;
BEGIN
    dry_run := coalesce(dry_run, true);
    IF recur.pg_cron_table() IS NULL THEN
        RAISE EXCEPTION 'pg_cron is not installed in this database'
            USING ERRCODE = 'object_not_in_prerequisite_state',
                  HINT = 'Call this in the database that cron.database_name names.';
    END IF;
    IF NOT dry_run AND current_setting('transaction_read_only')::boolean THEN
        RAISE EXCEPTION 'cannot import jobs in a read-only transaction'
            USING ERRCODE = 'read_only_sql_transaction', HINT = 'Only a dry run works here.';
    END IF;

    FOR job IN SELECT j.*, nullif(btrim(j.jobname, E' \t\r\n'), '') IS NOT NULL AS is_named
               FROM cron.job j ORDER BY j.jobid
    LOOP
        jobid := job.jobid;
        name := CASE WHEN job.is_named THEN job.jobname::text ELSE 'pg_cron_' || job.jobid END;
        owner := job.username;
        paused := NOT job.active;
        SELECT NULL, NULL, NULL INTO cron, time_zone, run_there;
        BEGIN
            -- When it fires.
            SELECT t.cron, t.notes INTO cron, notes
            FROM recur.translate_pg_cron(job.schedule, settings @> '{"cron.match_dom_and_dow": "on"}') t;
            cron := recur.cron_canonical(cron);
            time_zone := coalesce(nullif(nullif(current_setting('cron.timezone', true), ''), 'GMT'), 'UTC');
            IF time_zone ~* '^UTC[+-]' OR NOT recur.can_plan(cron, time_zone) THEN
                RAISE EXCEPTION 'cron.timezone is "%", which is not an IANA zone', time_zone
                    USING HINT = 'Set it to one, such as Europe/Paris.';
            ELSIF time_zone <> 'UTC' AND NOT settings ? 'cron.timezone' THEN
                notes := notes || text 'This pg_cron ignores cron.timezone and ran the job in UTC; the schedule follows the setting.';
            END IF;
            -- A job that runs in every hour meets a clock change alike in both.
            IF cron !~ '^(extended )?(\S+ \S+ \* |every )|FREQ=HOURLY'
               AND (SELECT count(DISTINCT timezone(time_zone, day) - timezone('UTC', day)) > 1
                    FROM generate_series(now(), now() + interval '1 year', interval '1 week') day) THEN
                notes := notes || text 'Runs in a clock change now differ: a skipped time fires after the gap, '
                                       'and a repeated time fires once.';
            END IF;
            origin := jsonb_build_object('pg_cron', jsonb_strip_nulls(jsonb_build_object(
                'jobid', job.jobid, 'jobname', job.jobname, 'schedule', job.schedule, 'cron', cron)));
            -- With cron.enable_superuser_jobs off, cron.alter_job() refuses a superuser whoever owns the job.
            deactivation := format(CASE WHEN by_superuser THEN 'UPDATE cron.job SET active = false WHERE jobid = %s'
                                        ELSE 'SELECT cron.alter_job(%s, active => false)' END, jobid);

            -- Where it runs, and as whom.
            server := CASE WHEN NOT settings @> '{"cron.use_background_workers": "on"}'
                                AND (lower(job.nodename) !~ '^(localhost|127\.0\.0\.1|::1|[/@].*|)$'
                                     AND job.nodename IS DISTINCT FROM settings ->> 'cron.host'
                                     OR job.nodeport <> current_setting('port')::integer)
                           THEN format(' on %s:%s', job.nodename, job.nodeport) END;
            is_here := server IS NULL;
            place := CASE WHEN is_here THEN 'this server' ELSE concat(format('database "%s"', job.database), server) END;
            stored_command := recur.pg_cron_command(job.command, job.database);
            SELECT * INTO job_role FROM pg_roles WHERE rolname = job.username;
            IF job.username <> current_user AND NOT by_superuser THEN
                RAISE EXCEPTION 'the job belongs to another role' USING HINT = 'Import as that role or as a superuser.';
            ELSIF server IS NOT NULL THEN
                NULL;  -- that server has its own roles and databases
            ELSIF job_role.oid IS NULL THEN
                RAISE EXCEPTION 'role "%" does not exist', owner
                    USING HINT = 'Give the job another with cron.alter_job(), or remove it.';
            ELSIF NOT recur.role_can_run_jobs(job_role.oid) OR NOT has_database_privilege(job_role.oid, job.database, 'CONNECT') THEN
                RAISE EXCEPTION 'role "%" cannot connect to database "%"', owner,
                    CASE WHEN recur.role_can_run_jobs(job_role.oid) THEN job.database ELSE current_database() END
                    USING HINT = 'Give it LOGIN and CONNECT.';
            ELSIF job_role.rolsuper AND settings @> '{"cron.enable_superuser_jobs": "off"}' THEN
                RAISE EXCEPTION 'cron.enable_superuser_jobs forbids this job'
                    USING HINT = 'Give it another role with cron.alter_job().';
            END IF;

            -- Its name. A second run finds the schedule under the same two.
            names := ARRAY(SELECT n FROM unnest(ARRAY[name, format('%s (%s)', name, owner)]) n
                           WHERE NOT given ? (place || n));
            SELECT * INTO existing FROM recur.schedules s
            WHERE is_here AND s.name = ANY (names) AND recur.role_oid(s.owner) = job_role.oid
            ORDER BY s.command = stored_command DESC NULLS LAST, s.name LIMIT 1;
            differs := (existing.command, existing.cron, lower(existing.time_zone))
                       IS DISTINCT FROM (stored_command, cron, lower(time_zone));
            IF existing.id IS NULL THEN
                -- can_create() also checks the command, so it comes first.
                names := ARRAY(SELECT n FROM unnest(names) n
                               WHERE CASE WHEN recur.can_create(n, job.command) THEN true ELSE NOT is_here END);
            ELSIF differs AND job.active THEN
                RAISE EXCEPTION 'its owner already has a schedule "%" with another definition', existing.name
                    USING HINT = 'Unless that has replaced this job, unschedule it and import again.';
            ELSE
                names := ARRAY[existing.name];
            END IF;
            IF names = '{}' THEN
                RAISE EXCEPTION 'the name is taken' USING HINT = 'Schedule the job under another name.';
            ELSIF names[1] <> name THEN
                notes := notes || format('The name "%s" is taken.', name);
                name := names[1];
            END IF;

            notes := notes || text 'A run missed while the server is down will now fire late.';
            IF is_here AND job.database <> current_database() THEN
                notes := notes || format('It runs in database "%s", and keeps its history here.', job.database);
            END IF;
            IF job.command ~* '\mcron"?\s*\.' THEN
                notes := notes || text 'Its command still refers to pg_cron.';
            END IF;
            IF job.active AND settings @> '{"cron.launch_active_jobs": "off"}' THEN
                notes := notes || text 'cron.launch_active_jobs does not hold it back any more.';
            END IF;

            IF NOT is_here THEN
                outcome := 'elsewhere';
                -- One transaction, so that nothing is scheduled as the caller if the role is missing there.
                run_there := format(
                    'BEGIN; SET LOCAL ROLE %I; SELECT recur.schedule(%2$L, %L, %L, %L, payload => %L, max_attempts => 1)%s '
                    'WHERE NOT EXISTS (SELECT FROM recur.schedules WHERE name = %2$L); COMMIT;',
                    owner, name, cron, job.command, time_zone, origin,
                    CASE WHEN paused THEN format(', recur.pause(%L)', name) END);
                notes := format('Run run_there in %s, and if it returns a row, here: %s.', place, deactivation) || notes;
            ELSIF existing.id IS NOT NULL AND NOT job.active THEN
                outcome := 'already imported';
                paused := existing.paused;
                notes := ARRAY[CASE WHEN differs THEN 'The schedule of this name has another definition by now.' END];
            ELSE
                IF job.active AND NOT has_function_privilege(
                        'cron.alter_job(bigint, text, text, text, text, boolean)', 'EXECUTE') THEN
                    RAISE EXCEPTION 'you may not deactivate the job in pg_cron, so it would run twice'
                        USING HINT = 'Import as a superuser, or have one grant you EXECUTE on cron.alter_job.';
                END IF;
                IF existing.paused THEN
                    notes := notes || text 'Its paused schedule is resumed.';
                END IF;
                IF NOT has_schema_privilege(job_role.oid, 'recur', 'USAGE') THEN
                    notes := notes || text 'To see or change it, its owner needs USAGE on schema recur.';
                END IF;
                outcome := CASE WHEN dry_run THEN 'would import' ELSE 'imported' END;
            END IF;

            IF outcome = 'imported' THEN
                IF existing.id IS NULL AND NOT recur.import_pg_cron_job(job.jobid, name, cron, origin) THEN
                    RAISE EXCEPTION 'the name was taken during the import' USING HINT = 'Import again.';
                END IF;
                IF job.active THEN
                    PERFORM recur.resume(name);
                    IF by_superuser THEN
                        EXECUTE deactivation;
                    ELSE
                        PERFORM cron.alter_job(job.jobid, NULL::text, NULL::text, NULL::text, NULL::text, false);
                    END IF;
                ELSE
                    PERFORM recur.pause(name);
                END IF;
            END IF;
            -- Version 0.1.0 recorded no origin.
            IF NOT dry_run AND NOT differs AND existing.payload = '{}' THEN
                PERFORM recur.alter_schedule(name, payload => origin);
            END IF;
            given := given || jsonb_build_object(place || name, true);
            note := nullif(array_to_string(notes, ' '), '');
        EXCEPTION WHEN OTHERS THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
            outcome := 'cannot import';
            note := concat_ws(' ', SQLERRM || '.', nullif(detail, ''), nullif(hint, ''));
        END;
        RETURN NEXT;
    END LOOP;
END
$$;
COMMENT ON FUNCTION recur.import_pg_cron IS
    'Reports what each pg_cron job would become. With dry_run => false, creates the schedules and deactivates the jobs.';
