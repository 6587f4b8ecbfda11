// A fixed period, as in "extended every 90 minutes". It counts from 1970-01-01 00:00 UTC, and the
// zone only says which date a calendar should look at.
#pragma once

#include "timetable/timetable.h"

namespace recur::timetable {

// Both include their arguments.
std::optional<Instant> nearest_period(const Timetable& timetable, Instant from, Way way);
int64_t count_periods(const Timetable& timetable, Instant from, Instant until);

}  // namespace recur::timetable
