-- The installer's default privileges neither open the tables nor close the functions.
BEGIN;
SET LOCAL client_min_messages = error;
CREATE TEMP VIEW grants AS
SELECT oid::regclass::text AS object, a.grantee, a.privilege_type
FROM pg_class, aclexplode(relacl) a WHERE relnamespace = 'recur'::regnamespace
UNION ALL
SELECT oid::regprocedure::text, a.grantee, a.privilege_type
FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner))) a WHERE pronamespace = 'recur'::regnamespace;
CREATE TEMP TABLE usual AS TABLE grants;
SELECT DISTINCT privilege_type FROM usual WHERE grantee = 0 ORDER BY 1;

DROP EXTENSION pg_recur;
CREATE ROLE regress_app;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_app, PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO regress_app;
ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO regress_app;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;
CREATE EXTENSION pg_recur;
(TABLE grants EXCEPT TABLE usual) UNION ALL (TABLE usual EXCEPT TABLE grants);
ROLLBACK;
