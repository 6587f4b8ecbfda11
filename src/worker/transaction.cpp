#include "worker/transaction.h"

#include "engine/engine.h"
#include "ipc/counters.h"
#include "pg/compat.h"
#include "replication/subscriber.h"
#include "update/versions.h"

namespace recur::worker {

using ipc::Outcome;

namespace {

// What PostgresMain() does after an error.
void recover_from_error() {
    disable_all_timeouts(false);
    QueryCancelPending = 0;
    debug_query_string = nullptr;
    AbortOutOfAnyTransaction();
    PortalErrorCleanup();
    if (MyReplicationSlot != nullptr) {
        ReplicationSlotRelease();
    }
    jit_reset_after_error();
}

void log_newer_version() {
    const auto extension = update::find_extension();
    if (extension && ipc::counters::is_first_mention(true)) {
        ereport(LOG,
                errmsg("pg_recur runs no jobs in database \"%s\", which has version %s while the "
                       "library is that of %s",
                       get_database_name(MyDatabaseId), extension->version, update::kVersion),
                errhint("Install the files of that version, and restart the server."));
    }
}

}  // namespace

void begin_own_transaction(Flush flush) {
    SetCurrentStatementStartTimestamp();
    MemoryContextSwitchTo(TopMemoryContext);
    StartTransactionCommand();
    XactIsoLevel = XACT_READ_COMMITTED;
    XactReadOnly = false;
    if (const auto timer = pg::compat::kTransactionTimeout) {
        disable_timeout(*timer, false);
    }
    // A standby gets these records before the commit of any job that depends on them.
    set_config_option("synchronous_commit", flush == Flush::now ? "local" : "off", PGC_USERSET,
                      PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

void require_extension() {
    namespace catalog = table::catalog;
    const catalog::Installed installed = catalog::lock_extension();
    // Whoever has put an earlier release here has woken the scheduler, which updates it.
    if (installed == catalog::Installed::no ||
        (installed == catalog::Installed::unknown && update::is_outdated())) {
        leave(Outcome::absent);
    }
    if (installed == catalog::Installed::unknown) {
        log_newer_version();
        leave(Outcome::unsupported);
    }
    if (replication::is_subscriber()) {
        leave(Outcome::disabled);
    }
}

void commit_transaction() {
    CommitTransactionCommand();
    MemoryContextSwitchTo(TopMemoryContext);
}

ErrorData* catch_error(MemoryContext memory, void (*action)()) {
    ErrorData* volatile error = nullptr;
    PG_TRY();
    { action(); }
    PG_CATCH();
    {
        HOLD_INTERRUPTS();
        MemoryContextSwitchTo(memory);
        error = CopyErrorData();
        recover_from_error();
        MemoryContextSwitchTo(TopMemoryContext);
        FlushErrorState();
        RESUME_INTERRUPTS();
    }
    PG_END_TRY();
    return error;
}

bool in_own_transaction_unless_blocked(void (*action)(gates::Store&)) {
    static void (*current)(gates::Store&) = nullptr;
    current = action;
    ErrorData* error = catch_error(TopMemoryContext, [] {
        begin_own_transaction(synchronous_commit == SYNCHRONOUS_COMMIT_OFF ? Flush::later
                                                                           : Flush::now);
        set_config_option("lock_timeout", "1s", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true,
                          0, false);
        require_extension();
        engine::with_store(current);
        commit_transaction();
    });
    if (error == nullptr) {
        return true;
    }
    if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) {
        ReThrowError(error);
    }
    FreeErrorData(error);
    return false;
}

WallTime Revisit::after(const gates::ScanEnd& end) {
    constexpr Duration kSoonest = 2ms;
    constexpr Duration kLongestWait = 500ms;
    delay_ = end.passed_locked ? std::clamp(delay_ * 2, kSoonest, kLongestWait) : 0s;
    return delay_ > 0s ? std::min(end.next_at, pg::now() + delay_) : end.next_at;
}

}  // namespace recur::worker
