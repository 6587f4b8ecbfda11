// Changes that do not come through the functions: restoring, and a DBA's own statements.
#include "ipc/direct_writes.h"
#include "api/caller.h"
#include "claim/restore_lock.h"
#include "engine/engine.h"
#include "gates/requests.h"
#include "hooks/locks.h"
#include "ipc/on_commit.h"
#include "ipc/queues.h"
#include "update/versions.h"

namespace recur::api {

using table::Table;

namespace {

bool has_lost_requests = false;

void at_transaction_event(XactEvent event, void* /*unused*/) {
    if (std::exchange(has_lost_requests, false) &&
        (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)) {
        engine::with_store_if_installed(gates::request_review_of_all);
    }
}

// The trigger fires before its statement, which would remove a request that was made now.
void review_all_at_commit() {
    static bool is_registered = false;
    if (!std::exchange(is_registered, true)) {
        RegisterXactCallback(at_transaction_event, nullptr);
    }
    has_lost_requests = true;
}

}  // namespace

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
    ipc::direct_writes::note();
    ipc::queues::note_unknown_change();
    if (TRIGGER_FIRED_FOR_ROW(trigger->tg_event) || update::is_in_own_script()) {
        return PointerGetDatum(nullptr);
    }
    if (TRIGGER_FIRED_BY_INSERT(trigger->tg_event)) {
        claim::begin_restore();
    }
    // An old dump may load into its own release. The update then has everything reviewed.
    if (update::is_outdated()) {
        return PointerGetDatum(nullptr);
    }
    engine::with_store([&](gates::Store& store) {
        const auto is = [&](Table each) { return table == table::catalog::table_oid(each); };
        if (is(Table::requests) && !TRIGGER_FIRED_BY_INSERT(trigger->tg_event)) {
            review_all_at_commit();
        } else if (is(Table::schedules) || is(Table::jobs) || is(Table::limits) ||
                   is(Table::steps)) {
            gates::request_review_of_all(store);
        }
    });
    ipc::on_commit::wake_scheduler(ipc::kRecheck);
    return PointerGetDatum(nullptr);
}

}  // namespace recur::api
