
-- The sections of recur.report() about single jobs. See also report_schedules.sql.

-- A step stands one column right of the last that it waits for. Of a large run, the failed steps and their
-- neighbours are drawn first.
CREATE FUNCTION recur.report_graph(run bigint) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_steps constant integer := 30;
    most_edges constant integer := 90;
    -- In pixels. The box is drawn in page.html.
    box_width constant integer := 150;
    box_height constant integer := 42;
    gap_x constant integer := 36;
    gap_y constant integer := 12;
    margin constant integer := 2;
    steps constant bigint := (SELECT count(*) FROM recur.steps WHERE run_id = run);
    each_step record;
    columns jsonb := '{}';
BEGIN
    FOR each_step IN
        WITH failed AS (SELECT name, after FROM recur.steps WHERE run_id = run AND state = 'failed' LIMIT most_steps)
        SELECT * FROM (
            SELECT name, after, ordinal FROM recur.steps
            WHERE run_id = run
            ORDER BY state <> 'failed', NOT after && ARRAY(SELECT name COLLATE "default" FROM failed),
                     name NOT IN (SELECT unnest(after) FROM failed), ordinal
            LIMIT most_steps) chosen
        ORDER BY ordinal
    LOOP
        columns[each_step.name] := (SELECT to_jsonb(coalesce(max((columns ->> earlier)::integer) + 1, 0))
                                    FROM unnest(each_step.after) earlier);
    END LOOP;

    RETURN (
        WITH placed AS (
            SELECT s.*, margin + (columns ->> name)::integer * (box_width + gap_x) AS x,
                   margin + (row_number() OVER (PARTITION BY columns -> name ORDER BY ordinal) - 1) * (box_height + gap_y) AS y
            FROM recur.steps s WHERE run_id = run AND columns ? name
        ), edges AS (
            SELECT a.x + box_width AS x1, a.y + box_height / 2 AS y1, b.x - gap_x AS bend, b.x - gap_x / 2 AS turn,
                   b.x AS x2, b.y + box_height / 2 AS y2
            FROM placed a JOIN placed b ON a.name = ANY (b.after)
            ORDER BY 'failed' NOT IN (a.state, b.state), b.x - a.x
        )
        SELECT jsonb_build_object(
            'run_id', run,
            'left_out', nullif(concat_ws(' and ', recur.report_count(steps - count(*), 'step'),
                                         recur.report_count(greatest((SELECT count(*) FROM edges) - most_edges, 0), 'arrow')), ''),
            'width', max(x) + box_width + margin,
            'height', max(y) + box_height + margin,
            'edges', (SELECT jsonb_agg(e) FROM (SELECT * FROM edges LIMIT most_edges) e),
            'steps', jsonb_agg(jsonb_build_object(
                'name', recur.report_excerpt(name, 60), 'label', recur.report_excerpt(name, 18),
                'after', recur.report_excerpt(nullif(array_to_string(after, ', '), ''), 60),
                'state', state, 'always', always, 'x', x, 'y', y,
                'jobs', CASE WHEN jobs = 1 THEN NULL
                             WHEN state <> 'failed' THEN coalesce(recur.report_count(jobs, 'job'), 'no jobs')
                             ELSE (SELECT count(*) || ' of ' || recur.report_count(jobs, 'job') FROM recur.jobs j
                                   WHERE j.run_id = run AND j.step = name AND finished_at IS NOT NULL AND j.state = 'failed')
                        END) ORDER BY ordinal))
        FROM placed
        HAVING count(*) > 0);
END
$$;
COMMENT ON FUNCTION recur.report_graph IS 'Internal: where the steps of a run are drawn, for recur.report().';

CREATE FUNCTION recur.report_failure(job recur.jobs) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_lines constant integer := 15;
    error recur.job_errors;
    lines bigint;
BEGIN
    SELECT * INTO error FROM recur.job_errors WHERE job_id = job.id ORDER BY attempt DESC LIMIT 1;
    SELECT count(*) INTO lines FROM recur.job_log WHERE (job_id, attempt) = (job.id, error.attempt);
    RETURN jsonb_build_object(
        'id', job.id,
        'schedule', recur.report_excerpt(job.schedule_name, 100),
        'step', recur.report_excerpt(job.step, 100),
        'state', CASE WHEN job.finished_at IS NULL THEN 'retrying' ELSE job.state END,
        'tone', CASE job.state WHEN 'failed' THEN 'failed' ELSE 'late' END,
        'attempt', coalesce(error.attempt, job.attempt),
        'max_attempts', job.max_attempts,
        'at', recur.report_time(coalesce(job.finished_at, error.failed_at)),
        'message', recur.report_excerpt(coalesce(error.message, job.last_error, 'It was not started in time.'), 500),
        'sqlstate', recur.report_excerpt(error.sqlstate, 5),
        'detail', recur.report_excerpt(error.detail, 400),
        'hint', recur.report_excerpt(error.hint, 300),
        'context', recur.report_excerpt(error.context, 500),
        'kind', CASE WHEN job.command IS NOT NULL THEN 'Command' WHEN job.handler IS NOT NULL THEN 'Handler' ELSE 'Queue' END,
        'work', recur.report_excerpt(btrim(coalesce(job.command, job.handler, job.queue), E' \r\n'), 600),
        'payload', recur.report_excerpt(nullif(job.payload, '{}')::text, 200),
        'retry_id', CASE WHEN job.finished_at IS NOT NULL AND job.schedule_id IS NULL THEN coalesce(job.run_id, job.id) END,
        'any_log', lines > 0,
        'log_left_out', recur.report_count(greatest(lines - most_lines, 0), 'line'),
        'log', (SELECT jsonb_agg(jsonb_build_object('at', to_char(logged_at, 'HH24:MI:SS'), 'level', level,
                                                    'message', recur.report_excerpt(message, 200)) ORDER BY line)
                FROM (SELECT * FROM recur.job_log WHERE (job_id, attempt) = (job.id, error.attempt)
                      ORDER BY line DESC LIMIT most_lines) last_lines));
END
$$;
COMMENT ON FUNCTION recur.report_failure IS 'Internal: the error and log of a job, for recur.report().';

-- The jobs that have failed in the period or are being retried, in groups, so that one noisy schedule does not crowd
-- out the others. A schedule that is failing has its last failure shown however old that is. Open failures have their
-- own section.
CREATE FUNCTION recur.report_failures(from_at timestamptz, failing bigint[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 10;
    last_runs constant bigint[] := ARRAY(
        SELECT r.id
        FROM unnest(failing) s (id),
             LATERAL (SELECT id, ended_at FROM recur.ended_runs r
                      WHERE r.schedule_id BETWEEN s.id AND s.id AND outcome <> 'cancelled'
                      ORDER BY r.schedule_id DESC, r.id DESC LIMIT 1) r
        WHERE ended_at <= from_at);
BEGIN
    RETURN (
        WITH groups AS MATERIALIZED (
            SELECT max(id) AS id, count(*) AS jobs, max(coalesce(finished_at, started_at)) AS at,
                   (schedule_id = ANY (failing)) IS TRUE AS is_failing
            FROM recur.jobs j
            WHERE (state IN ('failed', 'expired') AND (finished_at > from_at OR coalesce(run_id, id) = ANY (last_runs))
                   OR finished_at IS NULL AND last_error IS NOT NULL)
              AND NOT is_open_failure
              AND NOT EXISTS (SELECT FROM recur.jobs first WHERE first.id = j.run_id AND first.is_open_failure)
            GROUP BY schedule_id, step, CASE WHEN schedule_id IS NULL THEN left(last_error, 200) END
        ), shown AS (
            SELECT *, row_number() OVER (ORDER BY is_failing DESC, at DESC, id DESC) AS place
            FROM (SELECT * FROM groups ORDER BY is_failing DESC, at DESC, id DESC LIMIT most_rows) worst
        ), cards AS (
            SELECT place, jobs,
                   recur.report_failure(j) || jsonb_build_object(
                       'alike', recur.report_count(jobs - 1, 'other failure'),
                       'graph', CASE WHEN place = min(place) OVER (PARTITION BY j.run_id) AND j.run_id IS NOT NULL
                                     THEN recur.report_graph(j.run_id) END) AS card
            FROM shown JOIN recur.jobs j USING (id)
        )
        SELECT jsonb_build_object(
            'any_failures', count(*) > 0,
            'failures', jsonb_agg(card ORDER BY place),
            'failures_left_out', recur.report_count((SELECT sum(jobs) FROM groups) - sum(jobs), 'failed job'))
        FROM cards);
END
$$;
COMMENT ON FUNCTION recur.report_failures IS 'Internal: the latest failures, for recur.report().';

CREATE FUNCTION recur.report_running() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 15;
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'any_running', count(*) > 0,
            'running_left_out', recur.report_count(max(jobs) - count(*), 'younger job'),
            'running', jsonb_agg(jsonb_build_object(
                'id', job_id, 'attempt', attempt, 'done', done, 'total', nullif(total, 0),
                'schedule', recur.report_excerpt(schedule_name, 100), 'step', recur.report_excerpt(step, 100),
                'work', (SELECT recur.report_excerpt(coalesce(command, handler, 'queue ' || queue), 100)
                         FROM recur.jobs WHERE id = job_id),
                'age', recur.report_duration(greatest(statement_timestamp() - started_at, '0')),
                'note', recur.report_excerpt(note, 150), 'message', recur.report_excerpt(last_message, 150)
            ) ORDER BY started_at))
        FROM (SELECT *, count(*) OVER () AS jobs FROM recur.running ORDER BY started_at LIMIT most_rows) oldest);
END
$$;
COMMENT ON FUNCTION recur.report_running IS 'Internal: the jobs that have been running longest, for recur.report().';

CREATE FUNCTION recur.report_blocked() RETURNS jsonb
    LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
    most_rows constant integer := 15;
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'any_blocked', count(*) > 0,
            'blocked_left_out', recur.report_count(max(all_jobs) - sum(jobs), 'blocked job'),
            'blocked', jsonb_agg(jsonb_build_object(
                'subject', recur.report_excerpt(subject, 100),
                'blocked_by', blocked_by,
                'jobs', recur.report_count(jobs, 'job'),
                'wait', CASE WHEN due_at < statement_timestamp() THEN recur.report_duration(statement_timestamp() - due_at) END,
                'pause', blocked_by = 'pause', 'overlap', blocked_by = 'overlap',
                'unique_key', blocked_by = 'unique_key', 'step', blocked_by = 'step',
                'awaits', recur.report_excerpt(awaits, 100), 'writers', blocked_by = 'writers',
                'bookmark', blocked_by = 'bookmark',
                'limit', l.name IS NOT NULL, 'max_running', max_running, 'rate', rate, 'per', recur.report_duration(per)
            ) ORDER BY due_at))
        FROM (SELECT blocked_by, CASE blocked_by WHEN 'limit' THEN limit_name ELSE schedule_name END AS subject,
                     count(*) AS jobs, sum(count(*)) OVER () AS all_jobs, min(run_at) AS due_at, min(awaits) AS awaits
              FROM recur.jobs WHERE blocked_by IS NOT NULL
              GROUP BY 1, 2 ORDER BY due_at LIMIT most_rows) oldest
        LEFT JOIN recur.limits l ON blocked_by = 'limit' AND l.name = subject);
END
$$;
COMMENT ON FUNCTION recur.report_blocked IS 'Internal: the jobs that may not start, by cause, for recur.report().';
