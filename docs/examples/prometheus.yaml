# Queries for postgres_exporter:
#
#     prometheus-postgres-exporter --extend.query-path=prometheus.yaml
#
# Connect it to each database that has pg_recur, as a member of pg_monitor with USAGE on schema recur.
# To be told of any fault, alert on
#
#     pg_recur_health_ok{check!="primary"} == 0   or   pg_recur_schedules_count{verdict="failing"} > 0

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
    FROM unnest(ARRAY['ok', 'failing', 'late', 'paused', 'never fires']) verdict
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

pg_recur_jobs:
  query: |
    SELECT current_database() AS datname,
           (SELECT count(*) FROM recur.jobs WHERE state = 'running') AS running,
           (SELECT count(*) FROM recur.jobs
            WHERE state = 'pending' AND NOT held AND queue IS NULL AND run_at <= now())
           + (SELECT count(*) FROM recur.jobs
              WHERE state = 'pending' AND NOT held AND queue IS NOT NULL AND run_at <= now()) AS due,
           (SELECT count(*) FROM recur.jobs
            WHERE state = 'failed' AND NOT kept AND finished_at > now() - interval '5 minutes') AS failed_recently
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
