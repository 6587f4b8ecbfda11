// Writing recur.schedule_changes.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

// Records the arguments in which `before` and `after` differ. The schedule is locked, or new.
void log_change(Store& store, std::string_view action, const Row& before, const Row& after);

}  // namespace recur::schedules
