// Changes that do not come through the functions: installing, restoring, and a DBA's own
// statements.
#include "api/caller.h"
#include "hooks/locks.h"
#include "ipc/on_commit.h"
#include "jobs/loading.h"
#include "jobs/requests.h"

namespace recur::api {

// Fires before each statement that writes to one of the tables, and after each row that logical
// replication applies. The extension's own writes fire no triggers.
RECUR_SQL_FUNCTION(recur_guard_direct_write) {
    if (!CALLED_AS_TRIGGER(fcinfo)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("recur.guard_direct_write() must be called as a trigger"));
    }
    const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
    const Oid table = RelationGetRelid(trigger->tg_relation);
    if (!superuser()) {
        hooks::refuse_direct_access(table);
    }
    if (TRIGGER_FIRED_FOR_ROW(trigger->tg_event)) {
        return PointerGetDatum(nullptr);
    }
    if (TRIGGER_FIRED_BY_INSERT(trigger->tg_event)) {
        store::hold_workers();
    }
    store::with_store([&](store::Store& store) {
        if (table == store::catalog::table_oid(store::Table::schedules) ||
            table == store::catalog::table_oid(store::Table::jobs)) {
            store::request_settle_all(store);
        }
    });
    ipc::on_commit::wake_scheduler(ipc::kRecheck);
    return PointerGetDatum(nullptr);
}

// The last step of CREATE EXTENSION.
RECUR_SQL_FUNCTION(recur_announce_install) {
    warn_if_not_preloaded();
    ipc::on_commit::wake_scheduler(ipc::kRecheck);
    PG_RETURN_VOID();
}

}  // namespace recur::api
