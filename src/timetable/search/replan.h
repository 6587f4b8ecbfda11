// Where a schedule goes on after a change to its calendar, so that nothing fires twice.
//
// A high-water mark of instants is not enough, because the change can move an occurrence that has
// fired to a time that is still to come:
//
//     0 9 31 * * with `next`     fires on Monday the 31st. That day is then closed, which moves the
//                                same occurrence to Tuesday.
//     the third business day     fires on the 5th. The 2nd is then closed, and the third is the
//     6th.
//
// So an occurrence is known by what no calendar changes: the reading that it was moved from, or
// with BYSETPOS its number within its period.
#pragma once

#include "timetable/search/occurrences.h"

namespace recur::timetable {

// A schedule that has dealt with all that was due by `now`.
struct Progress {
    Instant now;
    std::optional<Instant> last_due;
    std::optional<Instant> next_fire;
    std::optional<int64_t> last_day = {};  // no run has been for a later day
};

// The timetables differ in their calendars and bounds only.
std::optional<Instant> next_after_change(const Timetable& before, const Timetable& after,
                                         const Progress& progress);

// Where the change has put the run that was to fire next, if that is in the past. Nothing if it
// meets a run that has fired, since two that meet fire once.
std::optional<Instant> moved_into_past(const Timetable& before, const Timetable& after,
                                       const Progress& progress);

}  // namespace recur::timetable
