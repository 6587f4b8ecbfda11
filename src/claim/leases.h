// Handing jobs to workers outside the server.
#pragma once

#include "gates/store.h"

namespace recur::claim {

using namespace gates;

struct LeaseRequest {
    std::string_view queue;
    int max_jobs;
    Duration lease;
    bool (*acts_for)(Datum owner);  // only these owners' jobs are touched
};

// Starts due jobs, and puts each one's row in `leased`.
void lease_jobs(Store& store, const LeaseRequest& request, Tuplestorestate* leased);

// Charges the attempt. It does not wait for the job's lock, and a row that cannot be written counts
// as gone.
Lock end_lease_if_lapsed(Store& store, Row& job, WallTime now);

// No lease outlasts the job's timeout.
WallTime lease_end(const Row& job, WallTime started_at, WallTime end);

}  // namespace recur::claim
