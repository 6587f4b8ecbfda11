#include "ipc/own_slot.h"

#include "ipc/dispatch.h"
#include "ipc/permits.h"

namespace recur::ipc::own_slot {
namespace {

void hand_back(int /*code*/, Datum /*unused*/) {
    with_pool_locked([](Pool& locked) {
        my_slot->state = SlotState::exited;
        // This worker may have been the one that was woken for the lane's next job.
        rouse(locked, my_slot->lane, my_slot->due_at);
        permits::wake_next_in_line(locked);
        locked.wake_launcher();
    });
    my_slot = nullptr;
}

}  // namespace

bool take(int slot, uint64 generation) {
    with_pool_locked([&](Pool& locked) {
        Slot& offered = locked.slots[slot];
        if (offered.state == SlotState::starting && offered.generation == generation) {
            offered.pid = MyProcPid;
            offered.latch = MyLatch;
            my_slot = &offered;
        }
    });
    if (my_slot != nullptr) {
        on_shmem_exit(hand_back, 0);
    }
    return my_slot != nullptr;
}

// The launcher writes these two only before the worker starts.
LaneKey lane() { return my_slot->lane; }
Refusal refusal() { return my_slot->refusal; }

void set_outcome(Outcome outcome, const Refusal& refusal) {
    with_pool_locked([&](Pool& /*locked*/) {
        my_slot->outcome = outcome;
        my_slot->refusal = refusal;
        my_slot->retire = true;
    });
}

WakeUp take_wake_up() {
    WakeUp wake_up;
    with_pool_locked([&](Pool& /*locked*/) {
        my_slot->state = SlotState::busy;
        my_slot->permit_is_ready = false;
        std::swap(wake_up, my_slot->wake_up);
    });
    return wake_up;
}

void publish(WallTime due_at) {
    permits::end_claim_pass();
    with_pool_locked([&](Pool& locked) {
        due_at = std::min(due_at, my_slot->wake_up.due_at());
        for (Slot& slot : locked) {
            if (slot.serves(my_slot->lane)) {
                slot.due_at = due_at;
            }
        }
        // With no job in hand, this worker will see to it itself.
        if (my_slot->claimed.id != 0) {
            rouse(locked, my_slot->lane, due_at);
        }
    });
}

WallTime due_at() {
    WallTime at = kNever;
    with_pool_locked([&](Pool& /*locked*/) { at = my_slot->due_at; });
    return at;
}

bool is_retired() {
    bool retired = false;
    with_pool_locked([&](Pool& /*locked*/) { retired = my_slot->retire; });
    return retired;
}

bool agree_to_yield() {
    bool yields = false;
    with_pool_locked([&](Pool& locked) {
        yields = my_slot->may_yield && locked.yields_wanted > 0;
        if (yields) {
            locked.yields_wanted--;
            my_slot->retire = true;
        }
    });
    return yields;
}

void wait_for_work(Duration limit) {
    Duration duration = 0s;
    with_pool_locked([&](Pool& locked) {
        duration = my_slot->retire || my_slot->permit_is_ready
                       ? 0s
                       : pg::time_until(my_slot->due_at, limit);
        if (duration > 0s) {
            my_slot->state = SlotState::idle;
            my_slot->wake_at = my_slot->due_at;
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
    // A batch is listed again as it grows, and keeps its permits.
    const ListedJob& before = my_slot->claimed;
    if (first_id == 0 || (before.id != 0 && (first_id > before.last_id || last_id < before.id))) {
        permits::drop_claimed();
    }
    with_pool_locked([&](Pool& /*locked*/) {
        my_slot->claimed = ListedJob{first_id, last_id, started_at, false};
    });
}

void run_claimed() {
    with_pool_locked([](Pool& /*locked*/) {
        my_slot->running = my_slot->claimed;
        my_slot->claimed = ListedJob{};
    });
    permits::move_to_running();
}

int64 running_job() { return my_slot != nullptr ? my_slot->running.id : 0; }

int64 claimed_job() { return my_slot->claimed.id; }

bool must_stop_job() { return my_slot != nullptr && my_slot->running.stop; }

}  // namespace recur::ipc::own_slot
