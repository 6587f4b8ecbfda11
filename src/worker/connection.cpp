#include "worker/connection.h"

#include "pg/compat.h"
#include "pg/role.h"
#include "pg/role_settings.h"
#include "worker/exit_cause.h"
#include "worker/lifetime.h"

namespace recur::worker {

namespace own_slot = ipc::own_slot;

namespace {

bool connecting_as_owner = false;

// These concern the server or the database, and say nothing against the owner.
bool is_passing_trouble(int sqlstate) {
    const int category = ERRCODE_TO_CATEGORY(sqlstate);
    return category == ERRCODE_OPERATOR_INTERVENTION ||
           category == ERRCODE_INSUFFICIENT_RESOURCES ||
           category == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE ||
           sqlstate == ERRCODE_UNDEFINED_DATABASE;
}

void report_refusal(int /*code*/, Datum /*unused*/) {
    const ipc::Refusal& error = fatal_error();
    if (connecting_as_owner && error.sqlstate != 0 && !is_passing_trouble(error.sqlstate)) {
        own_slot::set_outcome(ipc::Outcome::refused, error);
    }
}

void exit_if_locked_out(Oid owner) {
    MemoryContext caller = CurrentMemoryContext;
    StartTransactionCommand();
    if (const auto lockout = pg::find_lockout(owner)) {
        ereport(FATAL, errcode(lockout->sqlstate), errmsg("%s", lockout->message));
    }
    CommitTransactionCommand();
    MemoryContextSwitchTo(caller);
}

void connect_as_owner(Oid owner) {
    connecting_as_owner = true;
    BackgroundWorkerInitializeConnectionByOid(own_slot::lane().database, owner,
                                              pg::compat::kBypassLoginCheck);
    // PostgreSQL's own check for LOGIN knows nothing of recur.allow_nologin.
    if (pg::compat::kBypassLoginCheck != 0) {
        exit_if_locked_out(owner);
    }
    connecting_as_owner = false;
}

}  // namespace

void join_lane(Datum slot) {
    uint64 generation = 0;
    memcpy(&generation, MyBgworkerEntry->bgw_extra, sizeof generation);
    if (!own_slot::take(DatumGetInt32(slot), generation)) {
        proc_exit(0);
    }
    watch_for_exit_cause();
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    on_shmem_exit(report_refusal, 0);
}

void connect_as(Oid role) {
    BackgroundWorkerUnblockSignals();
    // From a weak source, so that it is what RESET ALL restores and a role's default still wins.
    SetConfigOption("application_name", MyBgworkerEntry->bgw_type, PGC_USERSET, PGC_S_ARGV);
    if (OidIsValid(role)) {
        connect_as_owner(role);
    } else {
        pg::without_role_settings([] {
            BackgroundWorkerInitializeConnectionByOid(own_slot::lane().database, InvalidOid, 0);
        });
    }
    note_connection();
}

}  // namespace recur::worker
