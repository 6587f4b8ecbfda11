#include "ipc/own_slot.h"

#include "ipc/dispatch.h"

namespace recur::ipc::own_slot {
namespace {

Slot* mine = nullptr;

void hand_back(int /*code*/, Datum /*unused*/) {
    with_pool_locked([](Pool& locked) {
        mine->state = SlotState::exited;
        // This worker may have been the one that was woken for the lane's next job.
        rouse(locked, mine->lane, mine->due_at);
        locked.wake_launcher();
    });
    mine = nullptr;
}

}  // namespace

bool take(int slot, uint64 generation) {
    with_pool_locked([&](Pool& locked) {
        Slot& offered = locked.slots[slot];
        if (offered.state == SlotState::starting && offered.generation == generation) {
            offered.pid = MyProcPid;
            offered.latch = MyLatch;
            mine = &offered;
        }
    });
    if (mine != nullptr) {
        on_shmem_exit(hand_back, 0);
    }
    return mine != nullptr;
}

// The launcher writes these two only before the worker starts.
LaneKey lane() { return mine->lane; }
Refusal refusal() { return mine->refusal; }

void set_outcome(Outcome outcome, const Refusal& refusal) {
    with_pool_locked([&](Pool& /*locked*/) {
        mine->outcome = outcome;
        mine->refusal = refusal;
        mine->retire = true;
    });
}

WakeUp take_wake_up() {
    WakeUp wake_up;
    with_pool_locked([&](Pool& /*locked*/) {
        mine->state = SlotState::busy;
        std::swap(wake_up, mine->wake_up);
    });
    return wake_up;
}

void publish(WallTime due_at) {
    with_pool_locked([&](Pool& locked) {
        due_at = std::min(due_at, mine->wake_up.due_at());
        for (Slot& slot : locked) {
            if (slot.serves(mine->lane)) {
                slot.due_at = due_at;
            }
        }
        // With no job in hand, this worker will see to it itself.
        if (mine->claimed.id != 0) {
            rouse(locked, mine->lane, due_at);
        }
    });
}

WallTime due_at() {
    WallTime at = kNever;
    with_pool_locked([&](Pool& /*locked*/) { at = mine->due_at; });
    return at;
}

bool is_retired() {
    bool retired = false;
    with_pool_locked([&](Pool& /*locked*/) { retired = mine->retire; });
    return retired;
}

bool agree_to_yield() {
    bool yields = false;
    with_pool_locked([&](Pool& locked) {
        yields = mine->may_yield && locked.yields_wanted > 0;
        if (yields) {
            locked.yields_wanted--;
            mine->retire = true;
        }
    });
    return yields;
}

void wait_for_work(Duration limit) {
    Duration duration = 0s;
    with_pool_locked([&](Pool& locked) {
        duration = mine->retire ? 0s : pg::time_until(mine->due_at, limit);
        if (duration > 0s) {
            mine->state = SlotState::idle;
            mine->wake_at = mine->due_at;
            if (locked.lanes_waiting) {
                locked.wake_launcher();
            }
        }
    });
    if (duration > 0s) {
        pg::sleep_on_latch(duration);
    }
}

void unlist_claimed() { list_claimed(0, 0, {}); }

void list_claimed(int64 first_id, int64 last_id, WallTime started_at) {
    with_pool_locked([&](Pool& /*locked*/) {
        mine->claimed = ListedJob{first_id, last_id, started_at, false};
    });
}

void run_claimed() {
    with_pool_locked([](Pool& /*locked*/) {
        mine->running = mine->claimed;
        mine->claimed = ListedJob{};
    });
}

int64 running_job() { return mine != nullptr ? mine->running.id : 0; }

int64 claimed_job() { return mine->claimed.id; }

bool must_stop_job() { return mine != nullptr && mine->running.stop; }

}  // namespace recur::ipc::own_slot
