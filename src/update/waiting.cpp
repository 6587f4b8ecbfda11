#include "update/waiting.h"

#include "ipc/pool.h"
#include "pg/settings.h"
#include "update/locks.h"
#include "update/obstacles.h"
#include "update/versions.h"

namespace recur::update {
namespace {

constexpr Duration kPollPause = 20ms;

// An obstacle that is younger may be only a query that is about to end.
constexpr Duration kPassingObstacle = 1s;

bool is_template() {
    HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
    if (!HeapTupleIsValid(tuple)) {
        elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);
    }
    const auto* row = reinterpret_cast<Form_pg_database>(GETSTRUCT(tuple));
    const bool result = row->datistemplate || !row->datallowconn;
    ReleaseSysCache(tuple);
    return result;
}

// Null if a scheduler looks after this database.
const char* why_no_scheduler() {
    if (RecoveryInProgress()) {
        return "this server is a standby";
    }
    if (ipc::pool == nullptr) {
        return "pg_recur is not in shared_preload_libraries";
    }
    if (is_template()) {
        return "it is a template";
    }
    return pg::is_enabled_for_caller() ? nullptr : "recur.enabled is off";
}

bool may_wait() {
    return MyBackendType == B_BACKEND && !creating_extension && why_no_scheduler() == nullptr &&
           !is_in_way_of_update();
}

// All the waits of a statement share one allowance. True once the schema is no longer outdated.
template <typename GiveUp>
bool wait_unless(GiveUp give_up) {
    const WallTime started_at = pg::wall_time(GetCurrentStatementStartTimestamp());
    const SteadyTime end = pg::steady_now() + pg::time_until(started_at + kPatience, kPatience);
    while (pg::steady_now() < end && !give_up()) {
        pg::sleep_on_latch(kPollPause);
        if (!is_outdated()) {
            // An update sends its invalidations after its commit, and before it lets go of this.
            const Oid extension = get_extension_oid(kExtension, true);
            LockDatabaseObject(ExtensionRelationId, extension, 0, AccessShareLock);
            UnlockDatabaseObject(ExtensionRelationId, extension, 0, AccessShareLock);
            return true;
        }
    }
    return false;
}

bool is_held_up() {
    const auto obstacle = find_obstacle();
    return obstacle && pg::steady_now() - obstacle->since > kPassingObstacle;
}

const char* update_statements() {
    StringInfoData statements;
    initStringInfo(&statements);
    List* outdated = outdated_extensions();
    ListCell* cell = nullptr;
    foreach (cell, outdated) {
        appendStringInfo(&statements, "%sALTER EXTENSION %s UPDATE", statements.len > 0 ? "; " : "",
                         quote_identifier(static_cast<Extension*>(lfirst(cell))->name));
    }
    return statements.data;
}

[[noreturn]] void refuse_outdated(const char* version) {
    if (const char* reason = why_no_scheduler()) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("this database has pg_recur %s, and needs the update to %s", version, kVersion),
            errdetail("It does not update itself, because %s.", reason),
            errhint("As a superuser, run %s%s.", update_statements(),
                    RecoveryInProgress() ? " on the primary" : ""));
    }
    const auto obstacle = find_obstacle();
    const bool is_own_fault = is_in_way_of_update();
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("the update of pg_recur from %s to %s %s", version, kVersion,
                   obstacle       ? obstacle->text.data()
                   : is_own_fault ? "waits for this transaction"
                                  : "has not begun"),
            obstacle       ? errhint("It goes ahead by itself once that is out of the way.")
            : is_own_fault ? errhint("End the transaction, and call again.")
                           : errhint("See whether max_worker_processes leaves room for a "
                                     "scheduler, or as a superuser run %s.",
                                     update_statements()));
}

}  // namespace

void wait_at_name_lookup(Oid schema) {
    // Only a new installation brings an old version back, and point (2) serves for that.
    static bool has_seen_no_need = false;
    if (has_seen_no_need || schema != get_namespace_oid("recur", true)) {
        return;
    }
    has_seen_no_need = !is_outdated();
    if (!has_seen_no_need && may_wait()) {
        wait_unless(is_held_up);
    }
}

bool wait_for_update() {
    return may_wait() && wait_unless([] { return false; });
}

void refuse_other_version() {
    const auto extension = find_extension();
    const char* version = extension ? extension->version : kVersion;
    if (is_earlier_release(version)) {
        refuse_outdated(version);
    }
    if (strcmp(version, kVersion) == 0) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("pg_recur was being installed, updated or dropped during this call"),
                errhint("Call again."));
    }
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("this database has pg_recur %s, but the server has loaded the library of %s",
                   version, kVersion),
            errhint("Install the files of pg_recur %s, and restart the server.", version));
}

}  // namespace recur::update
