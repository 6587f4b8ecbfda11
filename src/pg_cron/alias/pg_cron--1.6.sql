-- Installed by pg_recur's "make install-pg-cron-alias".
\echo Use "CREATE EXTENSION pg_cron" to load this file. \quit

-- "requires" in the control file would need CASCADE, which old migrations do not say.
CREATE FUNCTION pg_catalog.recur_cron_bring_in() RETURNS pg_catalog.void
    AS 'MODULE_PATHNAME', 'recur_cron_bring_in' LANGUAGE c;
SELECT pg_catalog.recur_cron_bring_in();
DROP FUNCTION pg_catalog.recur_cron_bring_in();
