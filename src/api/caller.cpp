#include "api/caller.h"

#include "ipc/pool.h"
#include "pg/role.h"

namespace recur::api {

void require_writable(const char* function) {
    PreventCommandIfReadOnly(function);
    PreventCommandIfParallelMode(function);
}

bool caller_acts_for(Datum owner) { return has_privs_of_role(GetUserId(), pg::role_oid(owner)); }

void require_owner(const store::Row& row) {
    const bool is_job = row.table == store::Table::jobs;
    if (caller_acts_for(row.get(is_job ? store::jobs::owner : store::schedules::owner))) {
        return;
    }
    if (is_job) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("job " INT64_FORMAT " belongs to another role", row.get(store::jobs::id)),
                errhint("Call as a role that has its owner's privileges."));
    }
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("schedule \"%s\" belongs to another role",
                   pg::c_string(row.get(store::schedules::name))),
            errhint("Names are unique in the database. Choose another, or call as a role that has "
                    "the owner's privileges."));
}

bool lock_as_owner(store::Store& store, store::Row& row) {
    require_owner(row);
    if (store.lock(row, store::Wait::yes) != store::Lock::taken) {
        return false;
    }
    require_owner(row);
    return true;
}

void warn_if_not_preloaded() {
    if (ipc::pool == nullptr) {
        ereport(WARNING, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("pg_recur is not preloaded, so nothing will run"),
                errhint("Add pg_recur to shared_preload_libraries and restart the server."));
    }
}

}  // namespace recur::api
