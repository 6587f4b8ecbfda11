// Deploy scripts call unschedule and then schedule. So that overlap holds across that, the new
// schedule names the removed one as its predecessor for as long as that has a run going.
#pragma once

#include "gates/store.h"

namespace recur::schedules {

using gates::Store;
using table::Row;

// The id of a removed schedule of the same name that still has a run going. A run that the owner
// could neither see nor cancel does not count.
std::optional<int64> find_running_namesake(Store& store, const Row& schedule);

// Clears `predecessor_id` in the row once there is nothing to wait for. False if the caller must
// look again, because a job was being changed meanwhile.
bool forget_finished_predecessor(Store& store, const gates::Gate& turn_gate, Row& schedule);

}  // namespace recur::schedules
