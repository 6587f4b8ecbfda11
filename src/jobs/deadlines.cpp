#include "jobs/deadlines.h"

#include "ipc/dispatch.h"
#include "jobs/job.h"

namespace recur::store {
namespace {

constexpr int kBatch = 500;

// `index` has `deadline` as its first column, and holds only jobs in `state`.
template <typename Act>
Frontier act_on_overdue(Store& store, const Index& index, Instant deadline, std::string_view state,
                        WallTime now, Act act) {
    Frontier frontier;
    int handled = 0;
    store.for_each(index, {at_least(1, kLongAgo)}, [&](Row& job) {
        if (job.get(deadline) > now || handled == kBatch) {
            frontier.next_at = std::min(frontier.next_at, job.get(deadline));
            return Next::stop;
        }
        const Lock lock = store.lock(job, Wait::no);
        frontier.passed_locked = frontier.passed_locked || lock == Lock::busy;
        if (lock == Lock::gone) {
            // Perhaps only released by the end of the job before it.
            frontier.next_at = now;
        } else if (lock == Lock::taken && is(job, state) &&
                   job.find(deadline).value_or(kNever) <= now) {
            act(job);
            handled++;
        }
        return Next::go_on;
    });
    return frontier;
}

bool is_lost(const Row& job) {
    return is(job, state::running) && !job.has(jobs::lease_expires_at) &&
           !ipc::executor_has({job.get(jobs::id), job.get(jobs::started_at)});
}

}  // namespace

Frontier expire_jobs(Store& store, WallTime now) {
    return act_on_overdue(store, jobs::expiring, jobs::expires_at, state::pending, now,
                          [&](Row& job) { end_job(store, job, state::expired); });
}

Frontier end_lapsed_leases(Store& store, WallTime now) {
    return act_on_overdue(store, jobs::running, jobs::lease_expires_at, state::running, now,
                          [&](Row& job) { fail_for_lapsed_lease(store, job); });
}

void fail_for_lapsed_lease(Store& store, Row& job) {
    fail_attempt(store, job,
                 {ERRCODE_QUERY_CANCELED, "the worker's lease ran out", nullptr,
                  "Claim with a longer lease, or call recur.extend_lease(). No lease outlasts the "
                  "job's timeout."});
}

// An executor lists a job in shared memory from before its claim commits until after its outcome
// has, so a locked row that is running and not listed has been left behind.
bool recover_lost_attempts(Store& store) {
    bool complete = true;
    store.for_each(jobs::running, {is_null(1)}, [&](Row& job) {
        const Lock lock = is_lost(job) ? store.lock(job, Wait::no) : Lock::gone;
        complete = complete && lock != Lock::busy;
        if (lock == Lock::taken && is_lost(job)) {
            fail_attempt(store, job,
                         {ERRCODE_CRASH_SHUTDOWN, "the job's executor was lost",
                          "The server crashed, failed over or was restored while the job ran."});
        }
        return Next::go_on;
    });
    return complete;
}

}  // namespace recur::store
