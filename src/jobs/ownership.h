// What DROP OWNED and REASSIGN OWNED do to a role's rows.
#pragma once

#include "jobs/store.h"

namespace recur::jobs {

// Raises 2BP01 if another role uses one of its limits or calendars, unless `cascade` is set.
void drop_owned(Store& store, Oid role, bool cascade);

struct Reassigned {
    int64 schedules;
    int64 cancelled_jobs;
    int64 retriable_jobs;  // those that had already ended without success
};

// Pauses the schedules, and cancels the jobs that a pause would not hold.
Reassigned reassign_owned(Store& store, Oid from, Oid to,
                          void (*on_move)(Store&, const Row& before, const Row& schedule));

}  // namespace recur::jobs
