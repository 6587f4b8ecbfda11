// A job that a companion's worker holds, and what that worker writes to its row.
//
// A lease is short and is renewed, so that after a crash or a failover the job does not wait out a
// long timeout. It ends a little after the timeout, which leaves the service time to say what it
// was waiting for.
#pragma once

#include "claim/ready_jobs.h"
#include "pg/queue_service.h"

namespace recur::companions {

struct Lease {
    pg::Delivery delivery;  // the lease itself is in delivery.memory
    int64 job_id;
    int32 attempt;
    WallTime started_at;
    bool may_release_others;  // its end may let a job through a gate

    bool needs_flush = true;    // before it is sent, and when it has ended
    bool is_committed = false;  // the claim has been, so the job may be sent
    bool is_with_service = false;
    std::optional<pg::DeliveryResult> result = std::nullopt;
    bool is_over = false;  // once the current transaction has committed
};

template <typename Visit>
void for_each_lease(List* leases, Visit visit) {
    ListCell* cell = nullptr;
    foreach (cell, leases) {
        visit(*static_cast<Lease*>(lfirst(cell)));
    }
}

// Starts a job that `jobs` has offered. If that is done, adds its Lease to `leases`.
claim::Offer take_lease(gates::Store& store, claim::ReadyJobs& jobs, jobs::Row& job,
                        Duration default_timeout, List*& leases);

// None of these waits for a row. Each sets is_over if the job is no longer this attempt's.

void renew_lease(gates::Store& store, Lease& lease);
void record_result(gates::Store& store, Lease& lease);

// For a worker that must go. If that is no fault of anyone's, the attempt does not count.
void give_back(gates::Store& store, Lease& lease, bool is_blameless);

}  // namespace recur::companions
