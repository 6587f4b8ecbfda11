// What the install and update scripts call.
#include "api/caller.h"
#include "ipc/on_commit.h"

namespace recur::api {
namespace {

void require_script() {
    if (!creating_extension || !superuser()) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("this function can only be called from the scripts of pg_recur"));
    }
}

}  // namespace

RECUR_SQL_FUNCTION(recur_library_version) {
    static_cast<void>(fcinfo);
    return pg::text_datum(table::kVersion);
}

// Keeps every worker and every call out until the update has committed.
RECUR_SQL_FUNCTION(recur_lock_for_update) {
    require_script();
    LockDatabaseObject(ExtensionRelationId, CurrentExtensionObject, 0, AccessExclusiveLock);
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_run_outside_script) {
    require_script();
    const char* statement = TextDatumGetCString(PG_GETARG_DATUM(0));
    creating_extension = false;
    PG_TRY();
    {
        SPI_connect();
        SPI_execute(statement, false, 0);
        SPI_finish();
    }
    PG_FINALLY();
    { creating_extension = true; }
    PG_END_TRY();
    PG_RETURN_VOID();
}

// The last step of both scripts.
RECUR_SQL_FUNCTION(recur_announce_install) {
    warn_if_not_preloaded();
    ipc::on_commit::wake_scheduler(ipc::kRecheck);
    PG_RETURN_VOID();
}

}  // namespace recur::api
