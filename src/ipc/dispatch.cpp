#include "ipc/dispatch.h"

namespace recur::ipc {
namespace {

void mail(Pool& locked, const Notice& notice) {
    Mailbox& mailbox = locked.mailbox;
    if (mailbox.count < kMailboxSize) {
        mailbox.notices[mailbox.count++] = notice;
    } else if (notice.expected == 0) {
        mailbox.overflowed = true;
    }
    locked.wake_launcher();
}

// Null if no executor lists the attempt.
Slot* find_executor_with(const Pool& locked, const AttemptKey& attempt, bool tell_it_to_stop) {
    Slot* found = std::find_if(locked.begin(), locked.end(), [&](Slot& slot) {
        bool is_listed = false;
        if (slot.state == SlotState::busy && slot.lane.database == MyDatabaseId) {
            slot.with_jobs_locked([&] {
                ListedJob& job = slot.running.covers(attempt) ? slot.running : slot.claimed;
                is_listed = job.covers(attempt);
                job.stop = job.stop || (is_listed && tell_it_to_stop);
            });
        }
        return is_listed;
    });
    return found != locked.end() ? found : nullptr;
}

// A companion's worker spends its busy time waiting, and takes more work meanwhile.
bool hears_while_busy(const Slot& slot) {
    return slot.lane.kind == Kind::companion && slot.state == SlotState::busy;
}

template <typename Action>
void if_preloaded(Action action) {
    if (pool != nullptr) {
        with_pool_locked(action);
    }
}

}  // namespace

void wake_lane_by(Pool& locked, const LaneKey& lane, WallTime due_at) {
    if (due_at == kNever) {
        return;
    }
    Slot* sleeper = nullptr;
    Slot* member = nullptr;
    for (Slot& slot : locked) {
        if (!slot.serves(lane)) {
            continue;
        }
        member = &slot;
        if (slot.is_spare()) {
            if (slot.wake_at <= due_at) {
                return;
            }
            // Always the first, so that executors which are not needed time out.
            sleeper = sleeper != nullptr ? sleeper : &slot;
        }
    }
    if (sleeper != nullptr) {
        sleeper->wake_at = kLongAgo;
        SetLatch(sleeper->latch);
    } else if (member != nullptr && hears_while_busy(*member)) {
        SetLatch(member->latch);
    } else if (member != nullptr && lane.kind == Kind::executor &&
               member->launcher_due_at > std::max(due_at, pg::now())) {
        locked.wake_launcher();
    }
}

bool tell_lane(Pool& locked, const LaneKey& lane, const WakeUp& wake_up) {
    const WallTime due_at = wake_up.due_at();
    bool has_worker = false;
    bool is_sooner = false;
    for (Slot& slot : locked) {
        if (slot.serves(lane)) {
            has_worker = true;
            is_sooner = is_sooner || due_at < slot.due_at;
            slot.wake_up.merge(wake_up);
            slot.has_wake_up = true;
            slot.due_at = std::min(slot.due_at, due_at);
        }
    }
    if (is_sooner) {
        wake_lane_by(locked, lane, due_at);
    }
    return has_worker;
}

void post(const LaneKey& lane, const WakeUp& wake_up) {
    if_preloaded([&](Pool& locked) {
        if (!tell_lane(locked, lane, wake_up)) {
            mail(locked, {lane, wake_up.due_at(), 0});
        }
    });
}

void expect_work(const LaneKey& lane, int workers) {
    if_preloaded([&](Pool& locked) {
        if (std::count_if(locked.begin(), locked.end(),
                          [&](const Slot& slot) { return slot.serves(lane); }) < workers) {
            mail(locked, {lane, kNever, workers});
        }
    });
}

bool mailbox_is_filling() {
    bool filling = false;
    if_preloaded([&](Pool& locked) { filling = locked.mailbox.count > kMailboxSize / 2; });
    return filling;
}

void ask_all_to_recheck(Pool& locked) {
    for (Slot& slot : locked) {
        if (slot.state != SlotState::free) {
            tell_lane(locked, slot.lane, kRecheck);
        }
    }
}

void retire(Slot& slot) {
    slot.retire = true;
    if (slot.state == SlotState::idle || hears_while_busy(slot)) {
        SetLatch(slot.latch);
    }
}

void retire_workers(Oid database, Oid owner) {
    if_preloaded([&](Pool& locked) {
        for (Slot& slot : locked) {
            if (slot.state != SlotState::free &&
                (!OidIsValid(database) || slot.lane.database == database) &&
                (!OidIsValid(owner) || slot.lane.owner == owner)) {
                retire(slot);
            }
        }
    });
}

void report_catalog_change() {
    if_preloaded([](Pool& locked) {
        locked.mailbox.catalog_changed = true;
        locked.wake_launcher();
    });
}

void interrupt_job(const AttemptKey& attempt) {
    if_preloaded([&](Pool& locked) {
        if (Slot* slot = find_executor_with(locked, attempt, true)) {
            kill(slot->pid, SIGUSR2);
        }
    });
}

bool executor_has(const AttemptKey& attempt) {
    bool found = false;
    if_preloaded(
        [&](Pool& locked) { found = find_executor_with(locked, attempt, false) != nullptr; });
    return found;
}

}  // namespace recur::ipc
