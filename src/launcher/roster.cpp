#include "launcher/roster.h"

namespace recur::worker::roster {

using ipc::Slot;
using ipc::SlotState;

namespace {

BackgroundWorkerHandle** handles = nullptr;  // by slot; null for a worker that was taken over

BackgroundWorker describe_for(const Lane& lane) {
    if (lane.key.kind == ipc::Kind::scheduler) {
        return describe("pg_recur scheduler", "recur_scheduler_main");
    }
    return describe("pg_recur executor", lane.refusal.sqlstate != 0 ? "recur_lockout_reporter_main"
                                                                    : "recur_executor_main");
}

bool has_gone(const Slot& slot, BackgroundWorkerHandle* handle) {
    pid_t pid = 0;
    return handle != nullptr ? GetBackgroundWorkerPid(handle, &pid) == BGWH_STOPPED
                             : slot.state == SlotState::exited;
}

}  // namespace

BackgroundWorker describe(const char* type, const char* entry_point) {
    BackgroundWorker worker{};
    worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
    worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
    worker.bgw_restart_time = BGW_NEVER_RESTART;
    strlcpy(worker.bgw_name, type, sizeof worker.bgw_name);
    strlcpy(worker.bgw_type, type, sizeof worker.bgw_type);
    strlcpy(worker.bgw_library_name, "pg_recur", sizeof worker.bgw_library_name);
    strlcpy(worker.bgw_function_name, entry_point, sizeof worker.bgw_function_name);
    return worker;
}

void take_over(ipc::Pool& pool) {
    handles = static_cast<BackgroundWorkerHandle**>(
        MemoryContextAllocZero(TopMemoryContext, sizeof(void*) * pool.slot_count));
    for (Slot& slot : pool) {
        // Without its handle there is no telling whether it will ever start.
        if (slot.state == SlotState::starting && slot.pid == 0) {
            slot.state = SlotState::free;
        }
    }
    // What the last launcher knew has gone with it.
    pool.mailbox.overflowed = true;
}

bool start(ipc::Pool& pool, Lane& lane) {
    Slot* slot = std::find_if(pool.begin(), pool.end(),
                              [](const Slot& each) { return each.state == SlotState::free; });
    if (slot == pool.end()) {
        return false;
    }
    const auto index = static_cast<int32>(slot - pool.begin());
    const uint64 generation = ++pool.generations;
    BackgroundWorker worker = describe_for(lane);
    worker.bgw_main_arg = Int32GetDatum(index);
    worker.bgw_notify_pid = MyProcPid;
    memcpy(worker.bgw_extra, &generation, sizeof generation);

    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    const bool registered = RegisterDynamicBackgroundWorker(&worker, &handles[index]);
    MemoryContextSwitchTo(caller);
    if (!registered) {
        return false;
    }
    *slot = Slot{};
    slot->state = SlotState::starting;
    slot->generation = generation;
    slot->lane = lane.key;
    slot->started_at = pg::steady_now();
    slot->due_at = lane.due_at;
    slot->refusal = std::exchange(lane.refusal, {});
    return true;
}

List* reap(ipc::Pool& pool) {
    List* databases = NIL;
    for (int i = 0; i < pool.slot_count; i++) {
        Slot& slot = pool.slots[i];
        if (slot.state == SlotState::free || !has_gone(slot, handles[i])) {
            continue;
        }
        lanes::absorb_exit(slot);
        if (slot.has_jobs()) {
            databases = list_append_unique_oid(databases, slot.lane.database);
        }
        slot.state = SlotState::free;
        if (handles[i] != nullptr) {
            pfree(std::exchange(handles[i], nullptr));
        }
    }
    return databases;
}

}  // namespace recur::worker::roster
