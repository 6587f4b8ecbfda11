// Writing a schedule's row, and telling the scheduler of it.
#pragma once

#include "gates/store.h"
#include "ipc/on_commit.h"
#include "schedules/after_gate.h"

namespace recur::schedules {

using gates::Store;
using table::Row;

// Whether the scheduler should fire it when next_fire_at comes.
inline bool is_armed(const Row& schedule) {
    return schedule.has(schedule::next_fire_at) && !schedule.get(schedule::paused) &&
           !schedule.get(schedule::waiting) && !schedule.has(schedule::problem);
}

// Tells the scheduler when it is next due.
inline void announce_schedule(const Row& schedule) {
    if (is_armed(schedule)) {
        ipc::on_commit::wake_scheduler(
            ipc::rewind_to({schedule.get(schedule::next_fire_at), schedule.get(schedule::id)}));
    }
}

inline void save_schedule(Store& store, Row& schedule) {
    store.update(schedule);
    announce_schedule(schedule);
    note_awaited(store, schedule.get(schedule::name));
}

}  // namespace recur::schedules
