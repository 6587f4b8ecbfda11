
-- Before the indexes are built, which would otherwise list these rows twice. The guard is set aside
-- because it calls the library, which expects the finished tables.
ALTER TABLE recur.jobs DISABLE TRIGGER guard, DISABLE TRIGGER guard_replica;
UPDATE recur.jobs j
SET blocked_by = CASE WHEN NOT urgent AND (SELECT paused FROM recur.schedules s WHERE s.id = j.schedule_id)
                      THEN 'pause' ELSE 'overlap' END
WHERE held AND finished_at IS NULL;
ALTER TABLE recur.jobs ENABLE ALWAYS TRIGGER guard, ENABLE REPLICA TRIGGER guard_replica;
