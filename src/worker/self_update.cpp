#include "worker/self_update.h"

#include "claim/restore_lock.h"
#include "update/automatic.h"
#include "update/locks.h"
#include "update/obstacles.h"
#include "update/versions.h"
#include "worker/transaction.h"

namespace recur::worker {
namespace {

constexpr Duration kHeldUpPause = 500ms;

MemoryContext memory = nullptr;
const char* database = nullptr;  // its name, in `memory`
bool is_core_outdated = false;
SteadyTime try_again_at{};

void stand_back(Duration pause, const char* obstacle, const ErrorData* error = nullptr) {
    try_again_at = pg::steady_now() + pause;
    update::report_obstacle(database, obstacle, error);
}

// A try that fails has kept readers out, and leaves dead rows in the catalogs.
Duration pause_after_failure() {
    const auto obstacle = update::find_obstacle();
    const Duration failing_for = obstacle ? pg::steady_now() - obstacle->since : 0s;
    return std::clamp<Duration>(failing_for / 10, 2s, kLongestSleep);
}

void try_to_update() {
    begin_own_transaction(Flush::now);
    PushActiveSnapshot(GetTransactionSnapshot());
    MemoryContextSwitchTo(memory);
    is_core_outdated = update::is_outdated();
    database = get_database_name(MyDatabaseId);
    List* updated = NIL;
    if (update::outdated_extensions() == NIL) {
        update::forget_obstacle();
    } else if (claim::restore_is_running()) {
        stand_back(kHeldUpPause, "is held up by a session that has restored rows");
    } else if (const char* holders = update::try_locks()) {
        stand_back(kHeldUpPause, psprintf("is held up by %s", holders));
    } else {
        pgstat_report_activity(STATE_RUNNING, "updating the extension");
        // Someone else may have done it before the locks were free.
        updated = update::outdated_extensions();
        update::alter_extensions(updated);
    }
    PopActiveSnapshot();
    commit_transaction();
    if (updated != NIL) {
        is_core_outdated = false;
        update::report_success(database, updated);
    }
}

}  // namespace

std::optional<Duration> update_extension() {
    if (memory == nullptr) {
        memory = AllocSetContextCreate(TopMemoryContext, "pg_recur update", ALLOCSET_SMALL_SIZES);
    }
    if (pg::steady_now() >= try_again_at) {
        database = "";
        if (const ErrorData* error = catch_error(memory, try_to_update)) {
            MemoryContextSwitchTo(memory);
            stand_back(pause_after_failure(), psprintf("has failed: %s", error->message), error);
            MemoryContextSwitchTo(TopMemoryContext);
        }
        MemoryContextReset(memory);
    }
    if (!is_core_outdated) {
        return std::nullopt;
    }
    return std::max<Duration>(try_again_at - pg::steady_now(), 0s);
}

}  // namespace recur::worker
