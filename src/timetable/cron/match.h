// The readings of a wall clock that a cron matches. No time zone is involved here.
#pragma once

#include <optional>

#include "timetable/cron/cron.h"
#include "timetable/days/gregorian.h"

namespace recur::timetable {

Bits days_matched(const Cron& cron, Month month);

// Both include their argument. Nothing means never: a whole cycle of the calendar has no match.
std::optional<LocalTime> first_match(const Cron& cron, LocalTime from);
std::optional<LocalTime> last_match(const Cron& cron, LocalTime until);

// How many matches lie in [begin, end). Costs one step a month.
int64_t count_matches(const Cron& cron, LocalTime begin, LocalTime end);

}  // namespace recur::timetable
