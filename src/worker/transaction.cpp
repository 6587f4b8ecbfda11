#include "worker/transaction.h"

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

}  // namespace

void begin_own_transaction(Flush flush) {
    SetCurrentStatementStartTimestamp();
    MemoryContextSwitchTo(TopMemoryContext);
    StartTransactionCommand();
    XactIsoLevel = XACT_READ_COMMITTED;
    XactReadOnly = false;
#if PG_VERSION_NUM >= 170000
    disable_timeout(TRANSACTION_TIMEOUT, false);
#endif
    // A standby gets these records before the commit of any job that depends on them.
    set_config_option("synchronous_commit", flush == Flush::now ? "local" : "off", PGC_USERSET,
                      PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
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

bool in_own_transaction_unless_blocked(void (*action)(store::Store&)) {
    static void (*current)(store::Store&) = nullptr;
    current = action;
    ErrorData* error = catch_error(TopMemoryContext, [] {
        begin_own_transaction(Flush::now);
        set_config_option("lock_timeout", "1s", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true,
                          0, false);
        if (!store::with_store_if_installed(current)) {
            leave(Outcome::absent);
        }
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

WallTime Revisit::after(const store::Frontier& frontier) {
    constexpr Duration kSoonest = 2ms;
    constexpr Duration kLongestWait = 500ms;
    delay_ = frontier.passed_locked ? std::clamp(delay_ * 2, kSoonest, kLongestWait) : 0s;
    return delay_ > 0s ? std::min(frontier.next_at, pg::now() + delay_) : frontier.next_at;
}

}  // namespace recur::worker
