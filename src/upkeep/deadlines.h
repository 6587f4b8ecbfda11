// Jobs that nobody will finish: not started in time, lease run out, or executor gone.
#pragma once

#include "gates/store.h"

namespace recur::upkeep {

using namespace gates;

// Each handles a bounded batch.
ScanEnd expire_jobs(Store& store, WallTime now);
ScanEnd end_lapsed_leases(Store& store, WallTime now);

// Charges an attempt to each running job that no executor has. False if one was locked.
bool recover_lost_attempts(Store& store);

}  // namespace recur::upkeep
