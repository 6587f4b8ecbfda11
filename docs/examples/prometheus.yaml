# Queries for postgres_exporter, which has deprecated such files. prometheus-sql-exporter.yaml has the same:
#
#     prometheus-postgres-exporter --extend.query-path=prometheus.yaml
#
# Connect it to each database that has pg_recur, as a member of pg_monitor with USAGE on schema recur.
# prometheus-rules.yaml has the alerts.

pg_recur_health:
  query: |
    SELECT current_database() AS datname, name AS "check", ok::integer AS ok, value
    FROM recur.health()
  metrics:
    - datname:
        usage: LABEL
        description: The database
    - check:
        usage: LABEL
        description: The row of recur.health()
    - ok:
        usage: GAUGE
        description: 1 if the check passes
    - value:
        usage: GAUGE
        description: What the check measured, in seconds for a lag

pg_recur_schedules:
  # This reads the recent history of every schedule.
  cache_seconds: 60
  query: |
    SELECT current_database() AS datname, verdict, coalesce(count, 0) AS count
    FROM unnest(ARRAY['ok', 'failing', 'late', 'paused', 'finished', 'never fires']) verdict
    LEFT JOIN (SELECT verdict, count(*) FROM recur.status GROUP BY verdict) counted USING (verdict)
  metrics:
    - datname:
        usage: LABEL
        description: The database
    - verdict:
        usage: LABEL
        description: The verdict in recur.status
    - count:
        usage: GAUGE
        description: Schedules with this verdict

# Eight series for each schedule. With many thousands, add a WHERE that picks those you alert on.
pg_recur_schedule:
  cache_seconds: 60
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
  metrics:
    - datname:
        usage: LABEL
        description: The database
    - schedule:
        usage: LABEL
        description: The name of the schedule
    - ok:
        usage: GAUGE
        description: 0 if it is failing or late
    - last_success_timestamp_seconds:
        usage: GAUGE
        description: When a run last succeeded; 0 if none has
    - next_fire_timestamp_seconds:
        usage: GAUGE
        description: Its next occurrence; NaN if there is none, or it is paused
    - running_seconds:
        usage: GAUGE
        description: How long its oldest run has been under way
    - failures_in_a_row:
        usage: GAUGE
        description: Failed and expired runs since its newest success
    - open_failures:
        usage: GAUGE
        description: Failed and expired runs that have not been dealt with
    - median_duration_seconds:
        usage: GAUGE
        description: The median of its newest 100 successful runs
    - p95_duration_seconds:
        usage: GAUGE
        description: The 95th percentile of the same runs

pg_recur_jobs:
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
  metrics:
    - datname:
        usage: LABEL
        description: The database
    - running:
        usage: GAUGE
        description: Jobs that are running
    - due:
        usage: GAUGE
        description: Jobs that are due and wait for a worker
    - failed_recently:
        usage: GAUGE
        description: Jobs that failed for good in the last five minutes
