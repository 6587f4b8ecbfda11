#include "api/guards.h"

#include "api/caller.h"
#include "shared/on_commit.h"
#include "store/loading.h"
#include "store/requests.h"

namespace recur::api {
namespace {

[[noreturn]] void refuse_direct_access(Oid table) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied for table %s", get_rel_name(table)),
            errdetail("Only a superuser may write or lock the tables of pg_recur directly."),
            errhint("Use the functions in schema recur."));
}

bool is_locked_against_writers(Oid table) {
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, table);
    const auto modes = {ShareUpdateExclusiveLock, ShareLock, ShareRowExclusiveLock, ExclusiveLock,
                        AccessExclusiveLock};
    return std::any_of(modes.begin(), modes.end(), [&](LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
        return LockHeldByMe(&tag, mode, false);
#else
        return LockHeldByMe(&tag, mode);
#endif
    });
}

// Takes no lock, since it runs in every session whether or not that uses the extension.
template <typename Test>
void refuse_any_table(Test test) {
    for (const Oid table : store::catalog::table_oids_if_installed()) {
        if (OidIsValid(table) && test(table)) {
            refuse_direct_access(table);
        }
    }
}

// The first test is cheap, because every SELECT FOR UPDATE in the server comes through here.
void refuse_if_ours(Oid relation) {
    if (get_rel_namespace(relation) == get_namespace_oid("recur", true)) {
        refuse_any_table([&](Oid table) { return table == relation; });
    }
}

}  // namespace

void refuse_table_locks(const LockStmt* statement) {
    if (statement->mode <= RowExclusiveLock || superuser()) {
        return;
    }
    ListCell* cell = nullptr;
    foreach (cell, statement->relations) {
        refuse_if_ours(RangeVarGetRelid(lfirst_node(RangeVar, cell), NoLock, true));
    }
}

void refuse_held_table_locks() {
    if (!superuser()) {
        refuse_any_table(is_locked_against_writers);
    }
}

void refuse_row_locks(const PlannedStmt* plan) {
    if (plan->rowMarks == NIL || superuser()) {
        return;
    }
    ListCell* cell = nullptr;
    foreach (cell, plan->rowMarks) {
        const auto* mark = lfirst_node(PlanRowMark, cell);
        if (RowMarkRequiresRowShareLock(mark->markType)) {
            refuse_if_ours(rt_fetch(mark->rti, plan->rtable)->relid);
        }
    }
}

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
        refuse_direct_access(table);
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
    shared::on_commit::wake_scheduler(shared::kRecheck);
    return PointerGetDatum(nullptr);
}

// The last step of CREATE EXTENSION.
RECUR_SQL_FUNCTION(recur_announce_install) {
    warn_if_not_preloaded();
    shared::on_commit::wake_scheduler(shared::kRecheck);
    PG_RETURN_VOID();
}

}  // namespace recur::api
