#include "launcher/allotment.h"

#include "ipc/dispatch.h"
#include "launcher/roster.h"
#include "pg/settings.h"
#include "worker/process.h"

namespace recur::worker {

using ipc::Kind;
using ipc::Outcome;
using ipc::Pool;
using ipc::Slot;
using ipc::SlotState;

namespace {

// One slot is left for a scheduler, so that slow jobs cannot keep it out.
int executors_that_fit() {
    const int launchers = max_logical_replication_workers > 0 ? 2 : 1;
    return std::max(1, max_worker_processes - launchers - 1);
}

// Schedulers take turns, and leave the rest of the slots to parallel queries and others.
int limit_for(Kind kind) {
    return kind == Kind::executor
               ? std::min(pg::settings.max_executors, executors_that_fit())
               : std::max(2, (max_worker_processes - pg::settings.max_executors) / 2);
}

// While it is being dropped, renamed or copied, a new worker would only sit in a slot and wait.
bool is_locked(Oid database) {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
    if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL) {
        return true;
    }
    LockRelease(&tag, RowExclusiveLock, true);
    return false;
}

bool is_leaving(const Slot& slot) {
    return slot.state == SlotState::exited || (slot.retire && !slot.has_jobs());
}

int compare_claims(const ListCell* left, const ListCell* right) {
    const auto claim = [](const ListCell* cell) {
        const auto* lane = static_cast<const Lane*>(lfirst(cell));
        return std::pair(lane->staying, lane->waiting_since);
    };
    return static_cast<int>(claim(right) < claim(left)) -
           static_cast<int>(claim(left) < claim(right));
}

class Round {
public:
    explicit Round(Pool& pool) : pool_(pool), lanes_(lanes::all()) {}

    Allotted run() {
        pool_.usable_executors = limit_for(Kind::executor);
        count_workers();
        List* due = NIL;
        for_each(lanes_, [&](Lane& lane) {
            if (wants_worker(lane)) {
                due = lappend(due, &lane);
            }
        });
        list_sort(due, compare_claims);
        pool_.lanes_waiting = false;
        pool_.yields_wanted = 0;
        for_each(due, [&](Lane& lane) { serve(lane); });
        for_each(lanes_, [&](Lane& lane) { look_ahead(lane); });

        for (Slot& slot : pool_) {
            const Lane* lane = slot.state != SlotState::free ? lanes::find(slot.lane) : nullptr;
            slot.launcher_due_at = lane != nullptr && !lane->has_spare ? lane->due_at : kNever;
        }
        return result_;
    }

private:
    template <typename Visit>
    static void for_each(List* lanes, Visit visit) {
        ListCell* cell = nullptr;
        foreach (cell, lanes) {
            visit(*static_cast<Lane*>(lfirst(cell)));
        }
    }

    int& alive(Kind kind) { return alive_[static_cast<int>(kind)]; }
    int& leaving(Kind kind) { return leaving_[static_cast<int>(kind)]; }
    void wake_within(Duration duration) {
        result_.sleep = std::clamp<Duration>(duration, 0s, result_.sleep);
    }

    void count_workers() {
        for_each(lanes_, [](Lane& lane) {
            lane.workers = lane.staying = 0;
            lane.has_spare = false;
        });
        int executors_staying = 0;
        for (Slot& slot : pool_) {
            if (slot.state == SlotState::free) {
                continue;
            }
            slot.may_yield = false;
            const bool stays = !slot.retire && slot.state != SlotState::exited;
            if (stays && slot.lane.kind == Kind::executor &&
                ++executors_staying > limit_for(Kind::executor)) {
                ipc::retire(slot);
            }
            alive(slot.lane.kind)++;
            leaving(slot.lane.kind) += static_cast<int>(is_leaving(slot));
            if (Lane* lane = lanes::find(slot.lane)) {
                lane->due_at = slot.due_at;
                lane->workers++;
                lane->staying += static_cast<int>(stays);
                // Why a worker gave up is read when it is reaped, and decides what replaces it.
                const bool gave_up =
                    slot.state == SlotState::exited && slot.outcome != Outcome::finished;
                lane->has_spare = lane->has_spare || slot.is_spare() || gave_up ||
                                  (stays && slot.state == SlotState::starting);
            }
        }
    }

    [[nodiscard]] static bool could_use_worker(const Lane& lane) {
        return lane.verdict == Outcome::finished &&
               (lane.key.kind == Kind::scheduler ? lane.workers == 0 : !lane.has_spare);
    }

    [[nodiscard]] Duration until_revisit(const Lane& lane) const {
        return lane.left_at == SteadyTime{} ? 0s : lane.left_at + kLongestSleep - steady_;
    }

    bool wants_worker(Lane& lane) {
        if (lane.key.kind == Kind::scheduler && could_use_worker(lane) &&
            until_revisit(lane) <= 0s) {
            lane.due_at = kLongAgo;
        }
        const bool is_due = could_use_worker(lane) && lane.due_at <= now_;
        if (!is_due || lane.staying > 0 || lane.waiting_since == SteadyTime{}) {
            lane.waiting_since = is_due ? steady_ : SteadyTime{};
        }
        if (is_due && steady_ < lane.not_before) {
            wake_within(lane.not_before - steady_);
            return false;
        }
        return is_due;
    }

    bool has_room_for(const Lane& lane) { return alive(lane.key.kind) < limit_for(lane.key.kind); }

    bool try_start(Lane& lane) {
        if (out_of_slots_ || !has_room_for(lane)) {
            return false;
        }
        out_of_slots_ = !roster::start(pool_, lane);
        if (!out_of_slots_) {
            alive(lane.key.kind)++;
            lane.workers++;
            lane.staying++;
            lane.has_spare = true;
            lane.waiting_since = {};
        }
        return !out_of_slots_;
    }

    void serve(Lane& lane) {
        if (is_locked(lane.key.database)) {
            wake_within(kBlockedPause);
            return;
        }
        if (try_start(lane)) {
            return;
        }
        pool_.lanes_waiting = true;
        const bool lacks_slot = has_room_for(lane);
        const bool room_is_coming =
            count_on_leaver(lane.key.kind) ||
            (lacks_slot && (count_on_leaver(Kind::scheduler) || count_on_leaver(Kind::executor)));
        if (lacks_slot) {
            wake_within(kBlockedPause);
        }
        if (room_is_coming) {
            return;
        }
        result_.short_of_slots =
            result_.short_of_slots || lacks_slot ||
            (lane.key.kind == Kind::executor && executors_that_fit() < pg::settings.max_executors);
        make_room(lane, lacks_slot);
    }

    bool count_on_leaver(Kind kind) {
        const bool found = leaving(kind) > 0;
        leaving(kind) -= static_cast<int>(found);
        return found;
    }

    // A lane with no worker may take anyone's. Otherwise the move must make the shares more even.
    static bool may_take_from(const Lane& taker, const Slot& slot, bool any_kind) {
        if (slot.state == SlotState::free || slot.state == SlotState::exited || slot.retire ||
            slot.lane == taker.key || (!any_kind && slot.lane.kind != taker.key.kind)) {
            return false;
        }
        const Lane* giver = lanes::find(slot.lane);
        return giver == nullptr || taker.staying == 0 ||
               giver->staying >= (slot.is_spare() ? 2 : taker.staying + 2);
    }

    void make_room(const Lane& lane, bool any_kind) {
        Slot* idle = nullptr;
        for (Slot& slot : pool_) {
            if (may_take_from(lane, slot, any_kind) && slot.is_spare() &&
                (idle == nullptr || slot.due_at > idle->due_at)) {
                idle = &slot;
            }
        }
        if (idle != nullptr) {
            ipc::retire(*idle);
            return;
        }
        bool found = false;
        for (Slot& slot : pool_) {
            if (may_take_from(lane, slot, any_kind)) {
                found = slot.may_yield = true;
            }
        }
        pool_.yields_wanted += static_cast<int>(found);
    }

    // Not while others are waiting, or one of its workers has only just left.
    bool try_start_early(Lane& lane) {
        return !pool_.lanes_waiting && steady_ >= lane.left_at + kHeadStart &&
               steady_ >= lane.not_before && !is_locked(lane.key.database) && try_start(lane);
    }

    // Starts workers ahead of their work, or sets the alarm.
    void look_ahead(Lane& lane) {
        const int expected = std::exchange(lane.expected, 0);
        while (lane.verdict == Outcome::finished && lane.workers < expected &&
               try_start_early(lane)) {
        }
        if (!could_use_worker(lane) || lane.due_at <= now_) {
            return;
        }
        if (lane.key.kind == Kind::scheduler) {
            wake_within(until_revisit(lane));
        }
        const WallTime early = add(lane.due_at, -kHeadStart);
        if (lane.workers == 0 && early > now_) {
            wake_within(pg::time_until(early, kLongestSleep));
        } else if (lane.workers > 0 || !try_start_early(lane)) {
            wake_within(pg::time_until(lane.due_at, kLongestSleep));
        }
    }

    Pool& pool_;
    List* lanes_;
    WallTime now_ = pg::now();
    SteadyTime steady_ = pg::steady_now();
    std::array<int, 2> alive_{};
    std::array<int, 2> leaving_{};
    bool out_of_slots_ = false;
    Allotted result_{kLongestSleep, false};
};

}  // namespace

Allotted allot_workers(Pool& pool) { return Round(pool).run(); }

}  // namespace recur::worker
