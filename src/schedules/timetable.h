// A schedule's timing: the options that decide which occurrences it has. Firing, catch-up and rerun
// all get their timetable from here, so they cannot disagree.
#pragma once

#include "pg/timetable.h"
#include "schedules/calendar_days.h"

namespace recur::schedules {

// Nothing if its zone or its calendar has vanished, or its row was damaged by hand.
std::optional<pg::Timetable> timetable_of(Store& store, const Row& schedule);

// Why timetable_of() gives nothing.
const char* describe_timing_problem(Store& store, const Row& schedule);
bool lacks_its_calendar(Store& store, const Row& schedule);

// Raises 55000 with that reason.
pg::Timetable required_timetable(Store& store, const Row& schedule);

// Its text and zone alone; and with its bounds, and `days`, which may be null, for its calendar.
std::optional<pg::Timetable> bare_timetable(const Row& schedule);
std::optional<pg::Timetable> timetable_with(const Row& schedule,
                                            const timetable::BusinessDays* days);

timetable::WhenClosed when_closed(const Row& schedule);

// The timetable's next occurrence, but not one that has already fired at another time: a change of
// calendar or of time leaves those between the present and next_fire_at.
std::optional<WallTime> next_to_fire(const Row& schedule, const pg::Timetable& timetable,
                                     WallTime after);

// Whether it has run out, by ends_at, COUNT or UNTIL. One that matches no date has not.
bool has_finished(const Row& schedule);

}  // namespace recur::schedules
