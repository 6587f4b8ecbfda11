// The instants at which a cron fires in a zone. The rules for clock changes live here:
//
//     hour field       local time skipped                 local time repeated
//     some hours       fires once, just after the gap     first pass only
//     all 24           nothing to make up                 both passes
//
// "30 2 * * *" in New York on 2026-03-08, when 02:30 does not exist, fires at 03:00.
#pragma once

#include <optional>

#include "timetable/calendar.h"
#include "timetable/cron.h"
#include "timetable/zone.h"

namespace recur::timetable {

// The years 1 to 9999, in UTC. An occurrence outside them is neither returned nor counted.
constexpr Instant kFirstInstant = Month(1, 1).first_day() * kSecondsPerDay;
constexpr Instant kLastInstant = Month(10000, 1).first_day() * kSecondsPerDay - 1;

// The nearest occurrence strictly after or before an instant.
std::optional<Instant> next_after(const Cron& cron, Instant after, const Zone& zone);
std::optional<Instant> previous_before(const Cron& cron, Instant before, const Zone& zone);

// How many occurrences lie in (after, until].
int64_t count_occurrences(const Cron& cron, Instant after, Instant until, const Zone& zone);

}  // namespace recur::timetable
