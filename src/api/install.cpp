// What the install and update scripts call.
#include "api/caller.h"
#include "ipc/on_commit.h"
#include "update/locks.h"
#include "update/redefine.h"
#include "update/users_functions.h"
#include "update/versions.h"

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
    return pg::text_datum(update::kVersion);
}

// The update from 0.1.0 calls this where later ones call recur_begin_update.
RECUR_SQL_FUNCTION(recur_lock_for_update) {
    require_script();
    update::take_locks();
    PG_RETURN_VOID();
}

// Takes the version that the script leads to, and keeps everyone out until the commit.
RECUR_SQL_FUNCTION(recur_begin_update) {
    require_script();
    const std::string_view version = pg::text_view(PG_GETARG_DATUM(0));
    if (version != update::kVersion && !update::is_earlier_release(version)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the server is still running the library of pg_recur %s", update::kVersion),
                errhint("Restart the server. The update then happens by itself."));
    }
    update::take_locks();
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_redefine) {
    require_script();
    List* defined = update::redefine(TextDatumGetCString(PG_GETARG_DATUM(1)),
                                     TextDatumGetCString(PG_GETARG_DATUM(0)));
    ArrayBuildState* oids = initArrayResult(OIDOID, CurrentMemoryContext, false);
    ListCell* cell = nullptr;
    foreach (cell, defined) {
        accumArrayResult(oids, ObjectIdGetDatum(lfirst_oid(cell)), false, OIDOID,
                         CurrentMemoryContext);
    }
    return makeArrayResult(oids, CurrentMemoryContext);
}

RECUR_SQL_FUNCTION(recur_find_misfit) {
    require_script();
    const char* reason = update::find_misfit(PG_GETARG_OID(0));
    fcinfo->isnull = reason == nullptr;
    return reason != nullptr ? CStringGetTextDatum(reason) : 0;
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
