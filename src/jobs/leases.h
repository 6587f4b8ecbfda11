// Handing jobs to workers outside the server.
#pragma once

#include "jobs/job.h"

namespace recur::jobs {

struct LeaseRequest {
    std::string_view queue;
    int max_jobs;
    Duration lease;
    bool (*acts_for)(Datum owner);  // only these owners' jobs are touched
};

// Starts due jobs, and puts each one's row in `leased`.
void lease_jobs(Store& store, const LeaseRequest& request, Tuplestorestate* leased);

// No lease outlasts the job's timeout.
WallTime lease_end(const Row& job, WallTime started_at, WallTime end);

}  // namespace recur::jobs
