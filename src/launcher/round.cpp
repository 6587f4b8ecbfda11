#include "launcher/round.h"

#include "ipc/dispatch.h"
#include "launcher/workers.h"
#include "pg/settings.h"

namespace recur::launcher {

using ipc::Pool;
using ipc::Slot;
using ipc::SlotState;
using policy::Activity;
using policy::Span;

namespace {

// An empty span with room for `capacity` elements, which lasts for the round.
template <typename Element>
Span<Element> reserve(int capacity) {
    return {static_cast<Element*>(palloc(sizeof(Element) * capacity)), 0};
}

Lane& lane_with(policy::Lane& state) {
    return *reinterpret_cast<Lane*>(reinterpret_cast<char*>(&state) - offsetof(Lane, state));
}

Activity activity_of(Slot& slot) {
    Assert(slot.state != SlotState::free);
    if (slot.state == SlotState::exited) {
        return slot.outcome == ipc::Outcome::finished ? Activity::leaving : Activity::giving_up;
    }
    if (slot.retire && !slot.has_jobs()) {
        return Activity::leaving;
    }
    return slot.state == SlotState::starting ? Activity::starting
           : slot.state == SlotState::idle   ? Activity::idle
                                             : Activity::busy;
}

// While it is being dropped, renamed or copied, a new worker would only sit in a slot and wait.
bool database_is_locked(Lane& scheduler, SteadyTime now) {
    if (std::exchange(scheduler.lock_checked_at, now) != now) {
        LOCKTAG tag;
        SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, scheduler.key.database, 0);
        scheduler.is_locked =
            LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL;
        if (!scheduler.is_locked) {
            LockRelease(&tag, RowExclusiveLock, true);
        }
    }
    return scheduler.is_locked;
}

class Round {
public:
    Round() {
        const Span<Lane*> known = lanes::all();
        const int slot_count = ipc::pool->slot_count;
        lanes_ = reserve<policy::Lane*>(known.size + slot_count);
        workers_ = reserve<policy::Worker>(slot_count);
        slots_ = reserve<Slot*>(slot_count);
        for (Lane* lane : known) {
            lane->state.is_open = lane->closure == Closure::none;
            lanes_.first[lanes_.size++] = &lane->state;
        }
        ipc::with_pool_locked([&](Pool& locked) { copy_workers(locked); });
    }

    // Null if the plan could not be carried out, and the next round is to know better.
    std::optional<policy::Decision> run(int& slots) {
        const policy::Now now{pg::now(), pg::steady_now()};
        const int max_executors = pg::settings.max_executors;
        // Schedulers take turns, and leave the rest of the slots to parallel queries and others.
        const int max_schedulers = std::max(2, (max_worker_processes - max_executors) / 2);
        const policy::Decision decision =
            policy::decide(workers_, lanes_, {max_executors, max_schedulers, slots}, now);
        if (hold_back_locked_databases(now.steady)) {
            return std::nullopt;
        }
        ipc::with_pool_locked([&](Pool& locked) { tell_workers(locked, decision); });

        int workers = workers_.size;
        for (policy::Lane* lane : lanes_) {
            lane->expected = 0;
            for (int i = 0; i < lane->plan.starts; i++, workers++) {
                if (!workers::start(lane_with(*lane))) {
                    // Someone holds a slot without running in it.
                    Assert(workers < slots);
                    slots = workers;
                    return std::nullopt;
                }
            }
        }
        return decision;
    }

private:
    // The workers of a database that has been dropped or closed still take their places.
    policy::Lane* add_closed_lane(const ipc::LaneKey& key) {
        policy::Lane* lane = reserve<policy::Lane>(1).first;
        *lane = {key.kind, key.owner, 0, false};
        return lanes_.first[lanes_.size++] = lane;
    }

    void copy_workers(Pool& locked) {
        for (Slot& slot : locked) {
            if (slot.state == SlotState::free) {
                continue;
            }
            Lane* known = lanes::find(slot.lane);
            policy::Lane* lane = known != nullptr ? &known->state : add_closed_lane(slot.lane);
            const bool has_other_worker =
                std::any_of(workers_.begin(), workers_.end(),
                            [&](const policy::Worker& worker) { return worker.lane == lane; });
            lane->due_at = has_other_worker ? std::min(lane->due_at, slot.due_at) : slot.due_at;
            if (slot.is_admitted && !slot.is_stale && !slot.retire) {
                lane->role_cap = slot.role_cap;
            }
            workers_.first[workers_.size++] = {lane, activity_of(slot), slot.active_at, slot.retire,
                                               slot.waits_for_permit()};
            slots_.first[slots_.size++] = &slot;
            slot.launcher_due_at = kNever;
        }
        locked.lanes_waiting = true;
    }

    // True if the plan would start a worker in one.
    bool hold_back_locked_databases(SteadyTime now) {
        const auto is_locked = [&](policy::Lane* lane) {
            const Oid database = lane_with(*lane).key.database;
            return database_is_locked(*lanes::find(ipc::scheduler_lane(database)), now);
        };
        bool found = false;
        for (policy::Lane* lane : lanes_) {
            const bool wants_worker = lane->plan.starts > 0 || lane->waiting_since != SteadyTime{};
            if (wants_worker && lane->not_before <= now && is_locked(lane)) {
                lane->not_before = now + kBlockedPause;
                found = true;
            }
        }
        return found;
    }

    void tell_workers(Pool& locked, const policy::Decision& decision) {
        for (int i = 0; i < workers_.size; i++) {
            const policy::Worker& worker = workers_.first[i];
            Slot& slot = *slots_.first[i];
            Assert(slot.state != SlotState::free);  // only the launcher frees a slot
            slot.may_yield = worker.plan.may_yield;
            slot.launcher_due_at = worker.lane->plan.alarm_at;
            if (worker.plan.retire) {
                ipc::retire(slot);
            }
        }
        locked.yields_wanted = decision.yields;
        locked.lanes_waiting = decision.lanes_wait;
        locked.usable_executors = decision.usable_executors;
        if (decision.short_of_slots) {
            locked.ran_short_at = pg::now();
        }
    }

    Span<policy::Lane*> lanes_{};
    Span<policy::Worker> workers_{};
    Span<Slot*> slots_{};  // the slot of each worker
};

}  // namespace

policy::Decision run_round() {
    workers::reap();
    // After reaping, so that what an exit says of its lane does not overwrite a later notice.
    lanes::read_mailbox();
    int slots = workers::available_slots();
    for (;;) {
        if (const auto decision = Round().run(slots)) {
            return *decision;
        }
        CHECK_FOR_INTERRUPTS();
    }
}

}  // namespace recur::launcher
