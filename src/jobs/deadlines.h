// Jobs that nobody will finish: not started in time, lease run out, or executor gone.
#pragma once

#include "jobs/job.h"

namespace recur::jobs {

// Each handles a bounded batch.
ScanEnd expire_jobs(Store& store, WallTime now);
ScanEnd end_lapsed_leases(Store& store, WallTime now);

// Does not wait for the job's lock.
Lock end_lease_if_lapsed(Store& store, Row& job, WallTime now);

// Charges an attempt to each running job that no executor has. False if one was locked.
bool recover_lost_attempts(Store& store);

}  // namespace recur::jobs
