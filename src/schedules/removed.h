// Deploy scripts call unschedule and then schedule. So that this neither repeats nor loses work, a
// removed schedule leaves a row in recur.removed_schedules that says how far it had got. The next
// schedule of the same name and owner goes on from there, and deletes the row. Nothing else does.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

// For a locked schedule that is about to go. One that never had a job leaves nothing.
void leave_progress(Store& store, const Row& schedule);

std::optional<Row> find_removed(Store& store, std::string_view name, Datum owner);

// Copies the progress into a schedule that is not yet inserted.
void take_up_progress(Row& schedule, const Row& removed);

// Once it is inserted.
void forget_removed(Store& store, const Row& schedule);

}  // namespace recur::schedules
