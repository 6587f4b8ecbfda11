// The day of an occurrence is the date that its timetable named, before a calendar moved it.
//
//     extended 0 9 L * * with `next`     fires on Monday 2026-11-02, and its day is October 31
//     0 9 * * * with `next`              Saturday's, Sunday's and Monday's meet; the day is Monday
#pragma once

#include "timetable/search/occurrences.h"

namespace recur::timetable {

// Days count from 1970-01-01. For an instant that is no occurrence, it is the date on the clock.
int64_t day_named(const Timetable& timetable, Instant occurrence);

// No occurrence whose day is `day` or later comes before this instant.
Instant earliest_of_day(const Timetable& timetable, int64_t day);

// None whose day is `day` or earlier comes after this one.
Instant latest_of_day(const Timetable& timetable, int64_t day);

// The first occurrence after `after` whose day is `day` or later.
std::optional<Instant> first_from_day(const Timetable& timetable, int64_t day, Instant after);

// Whether no day has more than one occurrence.
bool has_one_time_a_day(const Timetable& timetable);

// Whether it has runs that stand so far from all others that a long weekend could close the whole
// of a week's or a month's. `from` is where to start looking.
bool has_lone_days(const Timetable& timetable, Instant from);

// The last occurrence before an instant, had the timetable always been running.
std::optional<Instant> previous_without_start(const Timetable& timetable, Instant before);

}  // namespace recur::timetable
