#include "launcher/workers.h"

#include "ipc/dispatch.h"
#include "pg/worker_slots.h"

namespace recur::launcher::workers {

using ipc::Pool;
using ipc::Slot;
using ipc::SlotState;

namespace {

struct Process {
    bool exists;
    BackgroundWorkerHandle* handle;  // null for one that was taken over
    pid_t pid;                       // 0 until the postmaster has told it
};

// One for each slot of the pool.
policy::Span<Process> processes{};

BackgroundWorker describe_for(const Lane& lane) {
    if (lane.key.kind == ipc::Kind::scheduler) {
        return describe("pg_recur scheduler", "recur_scheduler_main");
    }
    if (lane.key.kind == ipc::Kind::companion) {
        return describe(psprintf("pg_recur %s", lane.key.prefix.data()), "recur_companion_main");
    }
    return describe("pg_recur executor", lane.refusal.sqlstate != 0 ? "recur_lockout_reporter_main"
                                                                    : "recur_executor_main");
}

Slot& slot_of(const Process& process) { return ipc::pool->slots[&process - processes.first]; }

// Also learns its pid.
bool has_gone(Process& process) {
    if (process.handle != nullptr) {
        return GetBackgroundWorkerPid(process.handle, &process.pid) == BGWH_STOPPED;
    }
    bool has_exited = false;
    ipc::with_pool_locked(
        [&](Pool& /*locked*/) { has_exited = slot_of(process).state == SlotState::exited; });
    return has_exited;
}

// Returns what the slot held. From here on, wake-ups for its lane go to others or to the mailbox.
Slot release(Process& process) {
    Slot last{};
    ipc::with_pool_locked([&](Pool& /*locked*/) {
        last = slot_of(process);
        slot_of(process).state = SlotState::free;
    });
    if (process.handle != nullptr) {
        pfree(process.handle);
    }
    process = {};
    return last;
}

void fill(const Pool& locked, Slot& slot, const Lane& lane, uint64 generation) {
    Assert(slot.state == SlotState::free);
    // The lane's other workers may have been told of work since the launcher looked.
    WallTime due_at = lane.state.due_at;
    for (const Slot& other : locked) {
        due_at = other.serves(lane.key) ? std::min(due_at, other.due_at) : due_at;
    }
    slot = Slot{};
    SpinLockInit(&slot.jobs_mutex);
    slot.state = SlotState::starting;
    slot.generation = generation;
    slot.lane = lane.key;
    slot.started_at = pg::steady_now();
    slot.due_at = due_at;
    slot.launcher_due_at = kNever;
    slot.role_cap = lane.state.role_cap;
    slot.refusal = lane.refusal;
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

void take_over() {
    const int count = ipc::pool->slot_count;
    processes = {
        static_cast<Process*>(MemoryContextAllocZero(TopMemoryContext, sizeof(Process) * count)),
        count};
    ipc::with_pool_locked([](Pool& locked) {
        for (Process& process : processes) {
            Slot& slot = slot_of(process);
            // Without its handle there is no telling whether it will ever start.
            if (slot.state == SlotState::starting && slot.pid == 0) {
                slot.state = SlotState::free;
            }
            if (slot.state != SlotState::free) {
                process = {true, nullptr, slot.pid};
            }
        }
        locked.launcher = MyLatch;
        locked.started_at = pg::now();
        // What the last launcher knew has gone with it.
        locked.mailbox.overflowed = true;
    });
}

bool start(Lane& lane) {
    Process* process = std::find_if(processes.begin(), processes.end(),
                                    [](const Process& each) { return !each.exists; });
    if (process == processes.end()) {
        return false;
    }
    uint64 generation = 0;
    ipc::with_pool_locked([&](Pool& locked) {
        generation = ++locked.generations;
        fill(locked, slot_of(*process), lane, generation);
    });
    BackgroundWorker worker = describe_for(lane);
    worker.bgw_main_arg = Int32GetDatum(static_cast<int32>(process - processes.first));
    worker.bgw_notify_pid = MyProcPid;
    memcpy(worker.bgw_extra, &generation, sizeof generation);

    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    process->exists = RegisterDynamicBackgroundWorker(&worker, &process->handle);
    MemoryContextSwitchTo(caller);
    if (!process->exists) {
        // A commit may have told the slot of work meanwhile.
        lane.state.due_at = release(*process).due_at;
        return false;
    }
    lane.refusal = {};
    return true;
}

void reap() {
    for (Process& process : processes) {
        if (process.exists && has_gone(process)) {
            Slot last = release(process);
            lanes::absorb_exit(last);
            if (last.running.id != 0 || last.claimed.id != 0) {
                ipc::post(ipc::scheduler_lane(last.lane.database), ipc::kRecheck);
            }
        }
    }
}

int available_slots() {
    static int held_by_others = 0;
    const int strangers = pg::count_background_workers([](pid_t pid) {
        return pid != MyProcPid && std::none_of(processes.begin(), processes.end(),
                                                [&](const Process& own) { return own.pid == pid; });
    });
    // A worker can run before the postmaster has told its pid, and then passes for a stranger. As
    // far as that could explain the count, the last one stands.
    const auto unnamed =
        static_cast<int>(std::count_if(processes.begin(), processes.end(), [](const Process& own) {
            return own.exists && own.pid == 0;
        }));
    held_by_others = std::clamp(held_by_others, strangers - unnamed, strangers);
    return max_worker_processes - 1 - held_by_others;
}

}  // namespace recur::launcher::workers
