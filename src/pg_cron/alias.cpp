// What the script of the alias named pg_cron calls.
#include "pg/postgres.h"

namespace recur::pg_cron {

// Does what "requires" and CASCADE would. PostgreSQL refuses a CREATE EXTENSION in a script,
// because it remembers only one extension as being created, so this one is set aside meanwhile.
RECUR_SQL_FUNCTION(recur_cron_bring_in) {
    if (!creating_extension || !superuser()) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("this function can only be called from the script of an extension"));
    }
    const ObjectAddress alias{ExtensionRelationId, CurrentExtensionObject, 0};
    creating_extension = false;
    SPI_connect();
    SPI_execute("CREATE EXTENSION IF NOT EXISTS pg_recur_cron CASCADE", false, 0);
    SPI_finish();
    // After an error, the script's own clean-up resets these two.
    creating_extension = true;
    CurrentExtensionObject = alias.objectId;

    const ObjectAddress real{ExtensionRelationId, get_extension_oid("pg_recur_cron", false), 0};
    recordDependencyOn(&alias, &real, DEPENDENCY_NORMAL);
    PG_RETURN_VOID();
}

}  // namespace recur::pg_cron
