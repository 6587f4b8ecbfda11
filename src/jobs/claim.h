// Finding the next job to run.
#pragma once

#include "ipc/lane.h"
#include "jobs/loading.h"
#include "pg/role.h"
#include "table/store.h"

namespace recur::store {

// Where a pass over an index of due work stopped.
struct Frontier {
    ipc::Position resume = ipc::kEnd;  // nothing before this needs another look
    WallTime next_at = kNever;         // of the first row that was not tried
    bool passed_locked = false;        // a rollback wakes nobody, so look again soon
};

// Locks a due job for the caller to start. One that should be cancelled or expired by now is, and
// counts as gone.
Lock lock_to_start(Store& store, Row& job, WallTime now);

// Offers the owner's due jobs, locked and oldest first, until `take` returns Next::stop.
template <typename Take>
Frontier offer_ready_jobs(Store& store, Oid owner, ipc::Position from, Take take) {
    Frontier frontier;
    const WallTime now = pg::now();
    bool wants_more = true;
    const auto visit = [&](Row& job) {
        const ipc::Position position{job.get(jobs::run_at), job.get(jobs::id)};
        frontier.resume = std::min(frontier.resume, position);
        if (!wants_more || position.at > now) {
            frontier.next_at = position.at;
            return Next::stop;
        }
        if (workers_are_held()) {
            frontier.next_at = now + kHeldPause;
            return Next::stop;
        }
        const Lock lock = lock_to_start(store, job, now);
        frontier.passed_locked = frontier.passed_locked || lock == Lock::busy;
        if (lock == Lock::taken && !job.has(jobs::queue) &&
            pg::role_oid(job.get(jobs::owner)) == owner) {
            wants_more = take(job) == Next::go_on;
        }
        return Next::go_on;
    };
    const Key of_owner = equal(1, ObjectIdGetDatum(owner));
    store.for_each(jobs::ready, {of_owner, equal(2, from.at), at_least(3, from.id)}, visit);
    if (frontier.next_at == kNever) {
        store.for_each(jobs::ready, {of_owner, above(2, from.at)}, visit);
    }
    return frontier;
}

struct OwnerWork {
    Oid owner;
    ipc::Position first;
};

// The first ready job of the next owner who has one, in the order of their OIDs.
std::optional<OwnerWork> next_owner_with_work(Store& store, std::optional<Oid> after);

}  // namespace recur::store
