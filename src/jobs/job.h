// Reading and locking rows of recur.jobs. jobs/apply.h writes them.
#pragma once

#include "ipc/lane.h"
#include "jobs/store.h"
#include "jobs/transition.h"

namespace recur::jobs {

State state_of(const Row& job);
Blocker blocker_of(const Row& job);

inline bool is(const Row& job, State state) { return job.get(job::state) == name_of(state); }
inline bool is_pending(const Row& job) { return is(job, State::pending); }
inline bool is_finished(const Row& job) { return job.has(job::finished_at); }
inline bool is_ready(const Row& job) { return is_pending(job) && !job.get(job::held); }
inline bool is_in_executor(const Row& job) {
    return is(job, State::running) && !job.has(job::queue);
}

// A first job that has ended, with steps that have not.
inline bool has_open_run(const Row& job) {
    return job.has(job::run_state) && !job.has(job::run_finished_at);
}

inline ipc::AttemptKey attempt_of(const Row& job) {
    return {job.get(job::id), job.get(job::started_at)};
}

inline ipc::Position position_of(const Row& job) {
    return {job.get(job::run_at), job.get(job::id)};
}

// Blocker::none finds the jobs that are ready or running.
inline table::Key blocked_by(Blocker gate) {
    return gate == Blocker::none ? is_null(job::blocked_by) : equal(job::blocked_by, name_of(gate));
}

// Backward, because of the versions that an old snapshot keeps the newest tends to come last.
inline std::optional<Row> find_job(Store& store, int64 id) {
    return store.first(job::by_id, {equal(job::id, id)}, table::kBackward);
}

inline std::optional<Row> find_schedule(Store& store, int64 id) {
    return store.first(schedule::by_id, {equal(schedule::id, id)}, table::kBackward);
}

// Brings `job` up to date, and locks it if `is_wanted` still holds. Otherwise it counts as gone,
// and is not locked: a lock on a job that an executor has just started would stall its commit.
template <typename Test>
Lock lock_job_if(Store& store, Row& job, Wait wait, Test is_wanted) {
    while (is_wanted(job)) {
        const Lock lock = store.lock_version(job, wait);
        const auto latest = lock == Lock::gone ? find_job(store, job.get(job::id)) : std::nullopt;
        if (!latest) {
            return lock;
        }
        job = *latest;
    }
    return Lock::gone;
}

// A pending job that lacks only its id and its work.
Row new_job(Datum owner, WallTime run_at);

// "job 7", with its step and schedule if it has them.
const char* describe_job(const Row& job);

}  // namespace recur::jobs
