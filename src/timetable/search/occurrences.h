// The instants at which a timetable fires. Firing, catch-up and every preview ask here.
//
//     const Timetable nightly = {parse("0 2 * * *").cron, berlin};
//     next_after(nightly, noon)                       the next 02:00 in Berlin
//     count_occurrences(nightly, noon, noon + week)   7
#pragma once

#include <optional>

#include "timetable/timetable.h"

namespace recur::timetable {

// The nearest occurrence strictly after or before an instant.
std::optional<Instant> next_after(const Timetable& timetable, Instant after);
std::optional<Instant> previous_before(const Timetable& timetable, Instant before);

// How many occurrences lie in (after, until].
int64_t count_occurrences(const Timetable& timetable, Instant after, Instant until);

}  // namespace recur::timetable
