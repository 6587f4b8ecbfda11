// Telling workers outside the server that their queue has work.
//
// NOTIFY takes a server-wide lock at commit, so writers leave it to the scheduler, which covers
// many commits with one.
#pragma once

#include "jobs/deadlines.h"
#include "table/store.h"

namespace recur::store {

void announce_queue(std::string_view queue, WallTime run_at);

// Notifies each queue that has a job due, and returns when the next job of any queue comes due.
WallTime notify_due_queues(Store& store, WallTime now);

// Offers a queue's due jobs, locked and oldest first, until `take` returns Next::stop. It touches
// only the jobs of owners that `acts_for` accepts.
template <typename Take>
void offer_queued_jobs(Store& store, std::string_view queue, bool (*acts_for)(Datum), Take take) {
    const auto is_wanted = [&](const Row& job) {
        return job.find(jobs::queue) == queue && acts_for(job.get(jobs::owner));
    };
    // The scheduler ends lapsed leases too, but a claim should not depend on when.
    WallTime now = pg::now();
    store.for_each(jobs::running, {at_most(1, now)}, [&](Row& job) {
        if (is_wanted(job) && store.lock(job, Wait::no) == Lock::taken &&
            job.find(jobs::lease_expires_at).value_or(kNever) <= now) {
            fail_for_lapsed_lease(store, job);
        }
        return Next::go_on;
    });
    now = pg::now();
    store.for_each(jobs::queued, {equal(1, queue), at_most(2, now)}, [&](Row& job) {
        const bool taken =
            is_wanted(job) && lock_to_start(store, job, now) == Lock::taken && is_wanted(job);
        return taken ? take(job) : Next::go_on;
    });
}

}  // namespace recur::store
