// The gate for steps. Its lock is the row of the run's first job, which has ended by then.
//
// A review goes through the run's steps in the order of their declaration, so each comes after
// those that it waits for. It reads how their jobs stand, and releases, skips or brings back the
// jobs accordingly. It keeps no count, so a retry or a cancel needs no code of its own here.
//
// A job that succeeds needs no review while its step has another job that nobody is changing: that
// one will end later, and see this one's end or the transaction that makes it. So the jobs of a
// wide step do not queue for the lock, and of siblings that end together one always leaves a
// request.
#pragma once

#include "jobs/job.h"

namespace recur::jobs {

// What blocks a step's job that is pending again.
Blocker step_blocker(Store& store, const Row& job, bool was_running);

// Gives the turn to a finished run whose steps have been retried. False if it met a lock.
bool resume_retried_run(Store& store, int64 run_id);
bool resume_retried_runs(Store& store, int64 schedule_id);

// For a caller that has the first job locked.
void review_locked_run(Store& store, Row& first);

inline bool awaits_turn(const Row& first) {
    return first.find(job::run_state) == name_of(State::pending);
}

inline int count_rows(Store& store, const table::Index& index, const Keys& keys) {
    int count = 0;
    store.for_each(index, keys, [&](const Row& /*unused*/) {
        count++;
        return Next::go_on;
    });
    return count;
}

inline int count_steps(Store& store, const Row& first) {
    return count_rows(store, step::by_run, {same_as(step::run_id, first, job::id)});
}

inline Keys step_of(const Row& step) {
    return {same_as(job::run_id, step, step::run_id), same_as(job::step, step, step::name)};
}

inline bool has_declared_steps(Store& store, const Row& job) {
    return store.first(step::by_declarer, {same_as(step::declared_by, job, job::id)}).has_value();
}

// A first job that has snoozed after declaring steps keeps its definition, so a run has one owner.
inline bool follows_schedule(Store& store, const Row& job) {
    return job.get(job::attempt) == 0 || !has_declared_steps(store, job);
}

}  // namespace recur::jobs
