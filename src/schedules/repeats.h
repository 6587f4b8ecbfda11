// Jobs that someone asks for by hand. They repeat an occurrence, and stand outside the chain of
// periods: each has the period of the job that it repeats, or else that from the occurrence before.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

// A job, not yet inserted, for the latest occurrence at or before `as_of`. The schedule need not
// have started by then. Raises 55000 if it cannot be planned.
Row job_for_latest(Store& store, const Row& schedule, WallTime as_of);

// For the rest, the schedule is locked.

// Returns the job's id.
int64 trigger_now(Store& store, Row& schedule);

struct JobIds {
    const int64* first;
    const int64* last;

    [[nodiscard]] const int64* begin() const { return first; }
    [[nodiscard]] const int64* end() const { return last; }
};

// Both add a job for each past occurrence in the closed range, and return their ids.
JobIds rerun(Store& store, Row& schedule, WallTime first_at, WallTime last_at);
JobIds rerun_days(Store& store, Row& schedule, DateADT first_day, DateADT last_day);

}  // namespace recur::schedules
