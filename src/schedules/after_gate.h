// The gate for a schedule's `after`. A job waits until each schedule that is named there has done
// all its work up to the job's scheduled_for: nothing due, nothing unfinished and no open failure.
//
// A blocked job has in `awaits` the first of those that is behind. So a schedule that moves on
// finds the jobs that it may release at the front of one index range, and costs nothing if there
// are none. A job that is released by one schedule is asked again for all of them.
//
// A name counts as missing unless the job's owner has the privileges of that schedule's owner.
// Otherwise whoever took a name that had come free could steer another role's jobs.
#pragma once

#include "gates/store.h"

namespace recur::schedules {

extern const gates::Gate& kAfterGate;
constexpr jobs::Blocker kSchedule = "schedule";

// Has the jobs that wait for this name looked at, if there are any.
void note_awaited(gates::Store& store, std::string_view name);

}  // namespace recur::schedules
