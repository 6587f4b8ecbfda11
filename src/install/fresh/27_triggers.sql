
CREATE TRIGGER delete_errors AFTER DELETE OR TRUNCATE ON recur.jobs
    FOR EACH STATEMENT EXECUTE FUNCTION recur.delete_orphaned_errors();
