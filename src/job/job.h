// Reading and locking rows of recur.jobs. job/writer.h writes them.
#pragma once

#include "ipc/lane.h"
#include "job/transition.h"
#include "table/store.h"

namespace recur::jobs {

using table::Keys;
using table::Lock;
using table::Next;
using table::Presence;
using table::Row;
using table::Table;
using table::Wait;

template <typename Enum, typename Names>
Enum named(const Names& names, std::string_view name) {
    const auto* found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
        elog(ERROR, "unexpected value \"%s\" in recur.jobs", pg::c_string(name));
    }
    return static_cast<Enum>(found - names.begin());
}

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

// For a job that is not the first of a run with steps, these are about the job itself.
inline bool run_has_ended(const Row& first) { return is_finished(first) && !has_open_run(first); }

inline std::string_view outcome_of(const Row& first) {
    return first.find(job::run_state).value_or(first.get(job::state));
}

inline bool run_has_failed(const Row& first) {
    return outcome_of(first) == name_of(State::failed) ||
           outcome_of(first) == name_of(State::expired);
}

// How the `result` of such a job begins. No command tag does.
constexpr std::string_view kMarkedDone = "marked done by ";

inline bool is_marked_done(const Row& job) {
    return job.find(job::result).value_or("").rfind(kMarkedDone, 0) == 0;
}

// Someone has asked for it by hand.
inline bool ignores_pause(const Row& job) { return job.get(job::urgent) || job.get(job::manual); }

inline ipc::AttemptKey attempt_of(const Row& job) {
    return {job.get(job::id), job.get(job::started_at)};
}

inline ipc::Position position_of(const Row& job) {
    return {job.get(job::run_at), job.get(job::id)};
}

// kUnblocked finds the jobs that are ready or running.
inline table::Key blocked_by(Blocker word) {
    return word == kUnblocked ? is_null(job::blocked_by) : equal(job::blocked_by, word);
}

// Backward, because of the versions that an old snapshot keeps the newest tends to come last.
inline std::optional<Row> find_job(table::Store& store, int64 id) {
    return store.first(job::by_id, {equal(job::id, id)}, table::kBackward);
}

inline std::optional<Row> find_schedule(table::Store& store, int64 id) {
    return store.first(schedule::by_id, {equal(schedule::id, id)}, table::kBackward);
}

// Brings `job` up to date, and locks it if `is_wanted` still holds. Otherwise it counts as gone,
// and is not locked: a lock on a job that an executor has just started would stall its commit.
template <typename Test>
Lock lock_job_if(table::Store& store, Row& job, Wait wait, Test is_wanted) {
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

// Locks each job in an index range and calls `change` with it, unless it no longer passes
// `is_wanted`. False if one was locked and `wait` said not to wait.
template <typename Test, typename Edit>
bool change_jobs(table::Store& store, const table::Index& index, const Keys& keys, Wait wait,
                 Test is_wanted, Edit change) {
    bool complete = true;
    store.for_each(index, keys, [&](Row& job) {
        const Lock lock = lock_job_if(store, job, wait, is_wanted);
        complete = complete && lock != Lock::busy;
        if (lock == Lock::taken) {
            change(job);
        }
        return Next::go_on;
    });
    return complete;
}

// A pending job that lacks only its id and its work.
Row new_job(Datum owner, WallTime run_at);

// "job 7", with its step and schedule if it has them.
const char* describe_job(const Row& job);

}  // namespace recur::jobs
