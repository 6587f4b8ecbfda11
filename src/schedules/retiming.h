// Where a schedule goes on after a change of its timing, so that no run is lost or doubled.
//
// For a schedule with one run a day, the day is what must not be: at noon, under backfill,
//
//     23:59 becomes 00:00     today's run would be passed over, so it is due at once
//     02:00 becomes 23:00     today has had its run, so the next is tomorrow's
//
// timetable/search/replan.h does the same for a change of calendar.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

// Sets the first next_fire_at of a new schedule. `removed` is what its namesake has left, if any.
void aim_new_schedule(Store& store, Row& schedule, const std::optional<Row>& removed);

// Gives a locked schedule the timing of `wanted`. What is due under the old one is dealt with
// first.
void retime(Store& store, Row& schedule, const Row& wanted);

// The same for a locked schedule whose calendar is about to get `days`.
void replan(Store& store, Row& schedule, const timetable::BusinessDays& days);

}  // namespace recur::schedules
