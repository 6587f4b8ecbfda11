
CREATE FUNCTION recur.report(since interval = '1 day') RETURNS text
    -- STABLE gives the sections one snapshot.
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
DECLARE
    made_at constant timestamptz := statement_timestamp();
    from_at timestamptz;
    page jsonb;
    checks record;
    jobs record;
    schedules bigint;
    failing bigint;
    late bigint;
    faults text[];
BEGIN
    since := coalesce(since, '1 day');
    IF since NOT BETWEEN '1 second' AND '10 years' OR made_at - since >= made_at THEN
        RAISE EXCEPTION 'since is out of range'
            USING ERRCODE = 'invalid_parameter_value', HINT = 'Give an interval from 1 second to 10 years.';
    END IF;
    from_at := made_at - since;

    -- Open failures have a section of their own.
    SELECT count(*) AS total, bool_and(ok) AS all_pass, count(*) FILTER (WHERE is_shown) AS failing,
           jsonb_agg(jsonb_build_object('name', name, 'detail', recur.report_excerpt(detail, 400),
                                        'remedy', recur.report_excerpt(remedy, 400))) FILTER (WHERE is_shown) AS list
    INTO checks
    FROM recur.health(), LATERAL (SELECT NOT ok AND name <> 'open_failures' AS is_shown) judged;

    SELECT count(*) FILTER (WHERE state = 'succeeded') AS succeeded,
           count(*) FILTER (WHERE state IN ('failed', 'expired')) AS failed,
           array_agg(DISTINCT schedule_id) FILTER (WHERE state IN ('failed', 'expired')) AS troubled
    INTO jobs
    FROM recur.jobs WHERE finished_at > from_at;

    page := recur.report_schedules(from_at, jobs.troubled);
    page := page || recur.report_failures(from_at, ARRAY(SELECT jsonb_array_elements(page -> 'failing_ids')::bigint))
                 || recur.report_open_failures() || recur.report_waits()
                 || recur.report_running() || recur.report_blocked() || recur.report_load()
                 || recur.report_changes(from_at);

    schedules := (SELECT sum(value::bigint) FROM jsonb_each(page -> 'verdicts'));
    failing := page #> '{verdicts, failing}';
    late := page #> '{verdicts, late}';
    faults := array_remove(ARRAY[recur.report_count(failing, 'schedule') || ' failing',
                                 recur.report_count(late, CASE WHEN failing IS NULL THEN 'schedule' END) || ' late',
                                 recur.report_count(checks.failing, 'check') || ' failing'], NULL);

    page := page || jsonb_build_object(
        'tone', CASE WHEN failing > 0 OR checks.failing > 0 THEN 'failing'
                     WHEN late > 0 THEN 'late'
                     WHEN schedules IS NULL AND jobs.failed > 0 THEN 'late'
                     WHEN schedules IS NULL AND jobs.succeeded = 0 THEN 'idle'
                     ELSE 'ok' END,
        'headline', CASE WHEN faults <> '{}' THEN array_to_string(faults, ', ')
                         WHEN schedules IS NULL AND jobs.failed > 0 THEN recur.report_count(jobs.failed, 'job') || ' failed'
                         WHEN schedules IS NULL AND jobs.succeeded = 0 THEN 'Nothing is scheduled'
                         WHEN jobs.failed > 0 THEN 'No schedule is failing now'
                         ELSE 'All is well' END,
        'subline', CASE WHEN checks.all_pass THEN format('All %s health checks pass.', checks.total) END,
        'figures', (SELECT jsonb_agg(jsonb_build_object('label', label, 'count', coalesce(recur.report_count(count), '0')))
                    FROM (VALUES ('schedules', coalesce(schedules, 0)),
                                 ('ok', (page #> '{verdicts, ok}')::bigint),
                                 ('failing', failing),
                                 ('late', late),
                                 ('paused', (page #> '{verdicts, paused}')::bigint),
                                 ('jobs succeeded', jobs.succeeded),
                                 ('jobs failed', jobs.failed)) figures (label, count)
                    WHERE count IS NOT NULL),
        'any_checks', checks.failing > 0,
        'checks', checks.list,
        'database', current_database(),
        'role', current_user,
        'version', recur.library_version(),
        'made_at', to_char(made_at, 'YYYY-MM-DD HH24:MI TZ'),
        'period', recur.report_duration(made_at - from_at),
        'time_zone', current_setting('TimeZone'),
        -- The page arrives in the client's encoding, of which browsers have their own names.
        'charset', (SELECT CASE WHEN name IN ('UTF8', 'SQL_ASCII') THEN 'utf-8'
                                WHEN name = 'LATIN9' THEN 'iso-8859-15'
                                ELSE replace(replace(lower(name COLLATE "C"), 'win', 'windows-'), '_', '-') END
                    FROM pg_client_encoding() name));

    RETURN recur.report_fill(string_to_array(replace(recur.report_template(), '}}', '{{'), '{{'), page);
END
$$;
COMMENT ON FUNCTION recur.report IS
    'One self-contained HTML page on the schedules and jobs that the caller may see, looking back for since.';
