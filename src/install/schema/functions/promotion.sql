
-- See src/replication/promotion.h. It is not dumped, since a dump's new home has its own timeline.
CREATE SEQUENCE IF NOT EXISTS recur.jobs_timeline_seq;
COMMENT ON SEQUENCE recur.jobs_timeline_seq IS 'Internal: the timeline on which job ids were last drawn.';

-- An update may come right after a promotion, if the server has been in recovery since it started.
SELECT setval('recur.jobs_timeline_seq',
              greatest(('x' || left(pg_walfile_name(pg_current_wal_insert_lsn()), 8))::bit(32)::bigint
                       - (pg_last_wal_replay_lsn() IS NOT NULL AND current_setting('pg_recur.earlier_members') <> '{}')::integer,
                       1))
WHERE NOT (SELECT is_called FROM recur.jobs_timeline_seq);
