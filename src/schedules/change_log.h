// Writing and reading recur.schedule_changes.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

// Records the arguments in which `before` and `after` differ. The schedule is locked, or new.
void log_change(Store& store, std::string_view action, const Row& before, const Row& after);

// Notes, in the row of a locked schedule's creation, the removed namesake that it goes on from.
void log_namesake(Store& store, const Row& schedule, int64 removed_id);

// That namesake's id. By the time that the note is pruned, so are its jobs.
std::optional<int64> logged_namesake(Store& store, int64 schedule_id);

}  // namespace recur::schedules
