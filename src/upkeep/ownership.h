// What DROP OWNED and REASSIGN OWNED do to a role's rows.
#pragma once

#include "gates/store.h"

namespace recur::upkeep {

using namespace gates;

// Raises 2BP01 if another role uses one of its limits or calendars, unless `cascade` is set.
void drop_owned(Store& store, Oid role, bool cascade);

struct Reassigned {
    int64 schedules;
    int64 cancelled_jobs;
    int64 retriable_jobs;  // those that had already ended without success
};

// What the schedules, which come above this, have to add.
struct ScheduleMove {
    void (*save)(Store& store, const Row& before, Row& schedule);
    Blocker paused;
};

// Pauses the schedules, and cancels the jobs that a pause would not hold.
Reassigned reassign_owned(Store& store, Oid from, Oid to, const ScheduleMove& move);

}  // namespace recur::upkeep
