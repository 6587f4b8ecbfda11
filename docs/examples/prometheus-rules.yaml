# Alerts for Prometheus: name this file under rule_files. The first half of each expression is for
# prometheus-sql-exporter.yaml and the second for prometheus.yaml, so it works with either.

groups:
  - name: pg_recur
    rules:
      # It lasts until someone has dealt with the failure, so it cannot be missed.
      - alert: RecurOpenFailures
        expr: >
          sql_pg_recur_health{col="value", check="open_failures"} > 0
          or pg_recur_health_value{check="open_failures"} > 0
        annotations:
          summary: "{{ $labels.datname }} has scheduled work that is not done ({{ $value }} open failures)"
          description: SELECT name, job_id, error FROM recur.status WHERE verdict = 'failing'

      # A standby fails the check "primary", and a logical replica "subscription".
      - alert: RecurCheckFails
        expr: >
          sql_pg_recur_health{col="ok", check!~"open_failures|primary|subscription"} == 0
          or pg_recur_health_ok{check!~"open_failures|primary|subscription"} == 0
        for: 5m
        annotations:
          summary: "The check {{ $labels.check }} fails in {{ $labels.datname }}"
          description: SELECT name, detail, remedy FROM recur.health() WHERE NOT ok

      - alert: RecurScheduleNotOk
        expr: sql_pg_recur_schedule{col="ok"} == 0 or pg_recur_schedule_ok == 0
        for: 15m
        annotations:
          summary: "Schedule {{ $labels.schedule }} in {{ $labels.datname }} is failing or late"
          description: SELECT name, verdict, reason, job_id, error FROM recur.status WHERE reason IS NOT NULL

      - alert: RecurExporterSilent
        expr: absent(sql_pg_recur_health) and absent(pg_recur_health_ok)
        for: 10m
        annotations:
          summary: No exporter reports on pg_recur
