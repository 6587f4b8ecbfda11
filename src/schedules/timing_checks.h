// Refusing and warning about the timing options of a definition.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

// pg_cron also has a schedule(cron, command), with no name.
void refuse_swapped_arguments(const Row& wanted);

// Checks the timing options of a definition against each other, and puts its text in the form that
// is stored. `existing` is the schedule that it is to replace, if there is one.
void check_timing(Store& store, Row& wanted, const Row* existing);

// Warns of a schedule that never fires, or of text that may not mean what its author thinks.
void warn_about_timing(Store& store, const Row& schedule);

}  // namespace recur::schedules
