#include "jobs/claim.h"

#include "jobs/job.h"
#include "jobs/requests.h"

namespace recur::store {

Lock lock_to_start(Store& store, Row& job, WallTime now) {
    const Lock lock = store.lock(job, Wait::no);
    if (lock != Lock::taken) {
        return lock;
    }
    if (!is(job, state::pending) || job.get(jobs::held) || job.get(jobs::run_at) > now) {
        return Lock::gone;
    }
    if (job.find(jobs::expires_at).value_or(kNever) <= now) {
        end_job(store, job, state::expired);
        return Lock::gone;
    }
    // Only a job that has run can have a request.
    if (job.has(jobs::started_at) && cancel_is_requested(store, job.get(jobs::id))) {
        end_job(store, job, state::cancelled);
        return Lock::gone;
    }
    // Only a row written by hand can be pending with no attempt left.
    if (job.get(jobs::attempt) >= job.get(jobs::max_attempts)) {
        end_job(store, job, state::failed);
        return Lock::gone;
    }
    return Lock::taken;
}

std::optional<OwnerWork> next_owner_with_work(Store& store, std::optional<Oid> after) {
    const auto job = after ? store.first(jobs::ready, {above(1, ObjectIdGetDatum(*after))})
                           : store.first(jobs::ready, {});
    if (!job) {
        return std::nullopt;
    }
    return OwnerWork{pg::role_oid(job->get(jobs::owner)),
                     {job->get(jobs::run_at), job->get(jobs::id)}};
}

}  // namespace recur::store
