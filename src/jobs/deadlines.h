// Jobs that nobody will finish: not started in time, lease run out, or executor gone.
#pragma once

#include "jobs/claim.h"
#include "table/store.h"

namespace recur::store {

// Each handles a bounded batch. `next_at` is not after `now` if more is left.
Frontier expire_jobs(Store& store, WallTime now);
Frontier end_lapsed_leases(Store& store, WallTime now);

// For a locked, running job whose lease has run out.
void fail_for_lapsed_lease(Store& store, Row& job);

// Charges an attempt to each running job that no executor has. False if one was locked.
bool recover_lost_attempts(Store& store);

}  // namespace recur::store
