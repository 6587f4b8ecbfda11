// A schedule's timing: the options that decide which occurrences it has. Firing, catch-up and rerun
// all get their timetable from here, so they cannot disagree.
#pragma once

#include "gates/store.h"
#include "pg/timetable.h"

namespace recur::schedules {

using gates::Store;
using jobs::Row;

// Nothing if its zone or its calendar has vanished, or its row was damaged by hand.
std::optional<pg::Timetable> timetable_of(Store& store, const Row& schedule);

// Why timetable_of() gives nothing.
const char* describe_timing_problem(Store& store, const Row& schedule);

// pg_cron also has a schedule(cron, command), with no name.
void refuse_swapped_arguments(const Row& wanted);

// Checks the timing options of a definition against each other, and puts its text in the form that
// is stored. `existing` is the schedule that it is to replace, if there is one.
void check_timing(Store& store, Row& wanted, const Row* existing);

// Sets the first next_fire_at of a new schedule.
void aim_new_schedule(Store& store, Row& schedule);

// Gives a locked schedule the timing of `wanted`. What is due under the old one is dealt with
// first.
void retime(Store& store, Row& schedule, const Row& wanted);

// The same for a locked schedule whose calendar is about to get `days`.
void replan(Store& store, Row& schedule, const timetable::BusinessDays& days);

// The timetable's next occurrence, but not one that has already fired at another time: a change of
// calendar leaves those between the present and next_fire_at.
std::optional<WallTime> next_to_fire(const Row& schedule, const pg::Timetable& timetable,
                                     WallTime after);

// Whether it has run out, by ends_at, COUNT or UNTIL. One that matches no date has not.
bool has_finished(const Row& schedule);

// Warns of a schedule that never fires, or of text that may not mean what its author thinks.
void warn_about_timing(Store& store, const Row& schedule);

}  // namespace recur::schedules
