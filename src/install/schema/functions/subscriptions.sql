
CREATE FUNCTION recur.subscription_checks()
    RETURNS TABLE (name text, ok boolean, value numeric, detail text, remedy text)
    LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$
    SELECT 'subscription', count(*) = 0, count(*)::numeric,
           format('This database subscribes to the tables of pg_recur (%s), so no job runs or is claimed here.',
                  string_agg(format('subscription %I', subname), ', ' ORDER BY subname)) COLLATE "default",
           format('Check the publisher. To take its jobs over, stop them there, and then run %s here.',
                  string_agg(format('DROP SUBSCRIPTION %I', subname), '; ' ORDER BY subname)) COLLATE "default"
    FROM pg_subscription s
    WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND s.oid IN (SELECT srsubid FROM pg_subscription_rel
                    WHERE srrelid IN ('recur.schedules'::regclass, 'recur.jobs'::regclass))
$$;
COMMENT ON FUNCTION recur.subscription_checks IS 'Internal: the row of recur.health() on logical replication.';
