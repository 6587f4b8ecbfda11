# Queries for sql_exporter, Debian's package prometheus-sql-exporter:
#
#     prometheus-sql-exporter -config.file prometheus-sql-exporter.yaml
#
# List each database that has pg_recur under connections, as a member of pg_monitor with USAGE on schema recur.
# The exporter puts sql_ before each name, and the column in the label col. prometheus-rules.yaml has the alerts.

jobs:
  - name: pg_recur
    interval: 1m
    connections:
      - postgres:///app?host=/run/postgresql&user=exporter
    queries:
      - name: pg_recur_health
        help: The rows of recur.health()
        labels: [datname, check]
        values: [ok, value]
        query: |
          SELECT current_database() AS datname, name AS "check", ok::integer AS ok, value
          FROM recur.health()

      - name: pg_recur_schedules
        help: Schedules by their verdict in recur.status
        labels: [datname, verdict]
        values: [count]
        query: |
          SELECT current_database() AS datname, verdict, coalesce(count, 0) AS count
          FROM unnest(ARRAY['ok', 'failing', 'late', 'paused', 'finished', 'never fires']) verdict
          LEFT JOIN (SELECT verdict, count(*) FROM recur.status GROUP BY verdict) counted USING (verdict)

      # Eight series for each schedule. With many thousands, add a WHERE that picks those you alert on.
      - name: pg_recur_schedule
        help: Figures for each schedule, from recur.stats
        labels: [datname, schedule]
        values:
          - ok
          - last_success_timestamp_seconds
          - next_fire_timestamp_seconds
          - running_seconds
          - failures_in_a_row
          - open_failures
          - median_duration_seconds
          - p95_duration_seconds
        allow_zero_rows: true
        query: |
          SELECT current_database() AS datname, name AS schedule,
                 (verdict NOT IN ('failing', 'late'))::integer AS ok,
                 coalesce(date_part('epoch', last_success_at), 0) AS last_success_timestamp_seconds,
                 coalesce(date_part('epoch', next_fire_at), 'NaN') AS next_fire_timestamp_seconds,
                 coalesce(date_part('epoch', clock_timestamp() - running_since), 0) AS running_seconds,
                 failures_in_a_row, open_failures,
                 coalesce(date_part('epoch', median_duration), 'NaN') AS median_duration_seconds,
                 coalesce(date_part('epoch', p95_duration), 'NaN') AS p95_duration_seconds
          FROM recur.stats JOIN recur.status USING (name)

      - name: pg_recur_jobs
        help: Jobs that run, that are due, and that failed for good in the last five minutes
        labels: [datname]
        values: [running, due, failed_recently]
        query: |
          SELECT current_database() AS datname,
                 (SELECT count(*) FROM recur.jobs WHERE state = 'running') AS running,
                 (SELECT count(*) FROM recur.jobs
                  WHERE state = 'pending' AND NOT held AND queue IS NULL AND run_at <= now())
                 + (SELECT count(*) FROM recur.jobs
                    WHERE state = 'pending' AND NOT held AND queue IS NOT NULL AND run_at <= now()) AS due,
                 (SELECT count(*) FROM recur.jobs
                  WHERE state = 'failed' AND NOT kept AND run_id IS NULL AND finished_at > now() - interval '5 minutes')
                 + (SELECT count(*) FROM recur.jobs
                    WHERE state = 'failed' AND run_id IS NOT NULL AND finished_at > now() - interval '5 minutes') AS failed_recently
