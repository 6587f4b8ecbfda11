// Deploy scripts call unschedule and then schedule. So that this neither repeats nor loses work, a
// removed schedule leaves a row in recur.removed_schedules that says how far it had got. The next
// schedule of the same name and owner goes on from there, and deletes the row. Nothing else does.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

// Whether it has had an occurrence or a job.
bool has_begun(Store& store, const Row& schedule);

// For a locked schedule that is about to go. One with no progress leaves nothing.
void leave_progress(Store& store, Row& schedule);

std::optional<Row> find_removed(Store& store, std::string_view name, Datum owner);

// Copies the progress into a schedule that has not begun.
void take_up_progress(Row& schedule, const Row& removed);

// Once that is stored and logged: gives it the open failures and gaps, and deletes the row.
void succeed_removed(Store& store, const Row& schedule, const Row& removed);

}  // namespace recur::schedules
