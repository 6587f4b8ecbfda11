#include "ipc/permits.h"

namespace recur::ipc {
namespace {

constexpr std::array<Permit, kPermitKinds> kPermits{Permit::low_priority, Permit::crash_suspect};

// Whether this executor was refused in its current claim pass.
std::array<bool, kPermitKinds> was_refused{};

int index_of(Permit permit) { return static_cast<int>(permit); }

int capacity(const Pool& locked, Permit permit) {
    return permit == Permit::crash_suspect ? 1 : std::max(1, locked.usable_executors - 1);
}

bool holds(const Slot& slot, Permit permit) {
    const PermitUse& use = slot.permits[index_of(permit)];
    return slot.is_alive() && (use.for_claimed || use.for_running);
}

bool waits(const Slot& slot, Permit permit) {
    return slot.is_alive() && !slot.retire && slot.permits[index_of(permit)].ticket != 0;
}

template <typename Predicate>
int count_others(const Pool& locked, const Slot& one, Predicate predicate) {
    return static_cast<int>(std::count_if(locked.begin(), locked.end(), [&](const Slot& other) {
        return &other != &one && predicate(other);
    }));
}

// The lowest goes first.
std::pair<int, uint64> rank(const Pool& locked, const Slot& slot, Permit permit) {
    const uint64 ticket = slot.permits[index_of(permit)].ticket;
    const int held_by_lane = count_others(locked, slot, [&](const Slot& other) {
        return other.lane == slot.lane && holds(other, permit);
    });
    return {held_by_lane, ticket != 0 ? ticket : PG_UINT64_MAX};
}

// Executors of one lane would run the same jobs, so they do not wait for each other.
int left_for(const Pool& locked, const Slot& asker, Permit permit) {
    const auto own_rank = rank(locked, asker, permit);
    return capacity(locked, permit) - count_others(locked, asker, [&](const Slot& other) {
               return holds(other, permit) ||
                      (waits(other, permit) && !(other.lane == asker.lane) &&
                       rank(locked, other, permit) < own_rank);
           });
}

// Only this process writes its own uses, so it can tell without the lock that nothing changes.
template <typename Change>
void change_own_uses(Change change) {
    auto uses = my_slot->permits;
    for (const Permit permit : kPermits) {
        change(uses[index_of(permit)], permit);
    }
    if (uses != my_slot->permits) {
        with_pool_locked([&](Pool& locked) {
            my_slot->permits = uses;
            permits::wake_next_in_line(locked);
        });
    }
}

}  // namespace

bool take_permit(Permit permit) {
    Assert(my_slot != nullptr && my_slot->lane.kind == Kind::executor);
    PermitUse& use = my_slot->permits[index_of(permit)];
    if (use.for_claimed) {
        return true;
    }
    with_pool_locked([&](Pool& locked) {
        use.for_claimed = left_for(locked, *my_slot, permit) > 0;
        if (use.for_claimed) {
            use.ticket = 0;
        } else if (use.ticket == 0) {
            use.ticket = ++locked.tickets;
        }
    });
    was_refused[index_of(permit)] = !use.for_claimed;
    return use.for_claimed;
}

bool permit_is_left(Permit permit) {
    int left = 0;
    with_pool_locked([&](Pool& locked) { left = left_for(locked, *my_slot, permit); });
    return left > static_cast<int>(my_slot->permits[index_of(permit)].for_claimed);
}

// The ticket stays until the pass ends, so that nobody takes the permit that it was woken for.
void stop_waiting_for_permits() { was_refused = {}; }

void permits::end_claim_pass() {
    change_own_uses([](PermitUse& use, Permit permit) {
        use.ticket = was_refused[index_of(permit)] ? use.ticket : 0;
    });
}

void permits::drop_claimed() {
    change_own_uses([](PermitUse& use, Permit /*permit*/) { use.for_claimed = false; });
}

// An executor that has found another job to run cannot come when it is called, so it leaves the
// line.
void permits::move_to_running() {
    const bool has_job = my_slot->running.id != 0;
    change_own_uses([&](PermitUse& use, Permit permit) {
        use = {false, use.for_claimed && has_job,
               was_refused[index_of(permit)] && !has_job ? use.ticket : 0};
    });
}

void permits::wake_next_in_line(Pool& locked) {
    for (Slot& slot : locked) {
        if (std::any_of(kPermits.begin(), kPermits.end(), [&](Permit permit) {
                return waits(slot, permit) && left_for(locked, slot, permit) > 0;
            })) {
            slot.permit_is_ready = true;
            SetLatch(slot.latch);
        }
    }
}

}  // namespace recur::ipc
