#include "ipc/own_slot.h"

#include "ipc/dispatch.h"
#include "ipc/permits.h"

namespace recur::ipc::own_slot {
namespace {

void hand_back(int /*code*/, Datum /*unused*/) {
    with_pool_locked([](Pool& locked) {
        my_slot->state = SlotState::exited;
        // This worker may have been the one that was woken for the lane's next job.
        wake_lane_by(locked, my_slot->lane, my_slot->due_at);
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
    if (my_slot->state == SlotState::busy && !my_slot->has_wake_up && !my_slot->permit_is_ready) {
        return wake_up;
    }
    with_pool_locked([&](Pool& /*locked*/) {
        my_slot->state = SlotState::busy;
        my_slot->has_wake_up = false;
        my_slot->permit_is_ready = false;
        std::swap(wake_up, my_slot->wake_up);
    });
    return wake_up;
}

void publish(WallTime due_at) {
    permits::end_claim_pass();
    const bool has_job = my_slot->claimed.id != 0;
    const bool has_backlog = has_job && due_at <= pg::now();
    // Whoever came at the last call passes it on, and none can have gone to sleep without first
    // finding the lane empty.
    if (has_backlog && my_slot->has_told_of_backlog) {
        return;
    }
    with_pool_locked([&](Pool& locked) {
        due_at = std::min(due_at, my_slot->wake_up.due_at());
        for (Slot& slot : locked) {
            if (slot.serves(my_slot->lane)) {
                slot.due_at = due_at;
                slot.has_told_of_backlog =
                    has_backlog && (&slot == my_slot || slot.has_told_of_backlog);
            }
        }
        // With no job in hand, this worker will see to it itself.
        if (has_job) {
            wake_lane_by(locked, my_slot->lane, due_at);
        }
    });
}

WallTime due_at() {
    WallTime at = kNever;
    with_pool_locked([&](Pool& /*locked*/) { at = my_slot->due_at; });
    return at;
}

bool is_retired() { return my_slot->retire; }

bool fits_role_cap(int cap) {
    if (my_slot->is_admitted && my_slot->role_cap == cap) {
        return true;
    }
    with_pool_locked([&](Pool& locked) {
        const auto others = std::count_if(locked.begin(), locked.end(), [](const Slot& slot) {
            return &slot != my_slot && slot.is_alive() && slot.is_admitted &&
                   slot.lane.owner == my_slot->lane.owner;
        });
        my_slot->is_admitted = cap == 0 || others < cap;
        if (std::exchange(my_slot->role_cap, cap) != cap) {
            locked.wake_launcher();
        }
    });
    return my_slot->is_admitted;
}

bool agree_to_yield() {
    bool yields = false;
    if (my_slot->may_yield) {
        with_pool_locked([&](Pool& locked) {
            yields = my_slot->may_yield && locked.yields_wanted > 0;
            if (yields) {
                locked.yields_wanted--;
                my_slot->retire = true;
            }
        });
    }
    return yields;
}

bool waits_for_permit() { return my_slot->waits_for_permit(); }

void wait_for_work(Duration limit, SteadyTime active_at) {
    Assert(my_slot->running.id == 0 && my_slot->claimed.id == 0);
    Duration duration = 0s;
    with_pool_locked([&](Pool& locked) {
        duration = my_slot->retire || my_slot->permit_is_ready
                       ? 0s
                       : pg::time_until(my_slot->due_at, limit);
        if (duration > 0s) {
            my_slot->state = SlotState::idle;
            my_slot->wake_at = my_slot->due_at;
            my_slot->active_at = active_at;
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
    // Only a busy worker is searched for a job, and take_wake_up() makes it one.
    Assert(first_id == 0 || (first_id <= last_id && my_slot->state == SlotState::busy));
    // A batch is listed again as it grows, and keeps its permits.
    ListedJob& claimed = my_slot->claimed;
    if (first_id == 0 ||
        (claimed.id != 0 && (first_id > claimed.last_id || last_id < claimed.id))) {
        permits::drop_claimed();
    }
    my_slot->with_jobs_locked([&] { claimed = ListedJob{first_id, last_id, started_at, false}; });
}

void run_claimed() {
    my_slot->with_jobs_locked([] {
        my_slot->running = my_slot->claimed;
        my_slot->claimed = ListedJob{};
    });
    permits::move_to_running();
}

int64 running_job() { return my_slot != nullptr ? my_slot->running.id : 0; }

int64 claimed_job() { return my_slot->claimed.id; }

bool must_stop_job() { return my_slot != nullptr && my_slot->running.stop; }

void clear_stop() {
    my_slot->with_jobs_locked([] { my_slot->running.stop = false; });
}

}  // namespace recur::ipc::own_slot
