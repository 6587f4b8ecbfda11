// A pending job is ready when no gate blocks it. A blocked job has `held` set and `blocked_by`
// naming the gate, which takes it out of the indexes that workers scan, so waiting costs nothing.
//
// A job meets at most two gates. First comes the one for its kind: the step gate for a step's job,
// the turn gate (pause and overlap) for a schedule's, the key gate for a one-off with a unique_key.
// Last comes its limit.
//
// When a job stops running or waiting, its gates are reviewed, in the same transaction. A review
// works everything out from the rows, so it can be repeated at any time. It waits for no lock. If
// it meets one, or a row that another transaction is changing, it says so, and a row in
// recur.requests has the scheduler try again.
//
// That also settles the race between blocking a job and the end of the job that it waits for, where
// neither transaction sees the other's row. The one that blocks leaves a request, and the scheduler
// keeps that until it sees the job in front either untouched or gone.
#pragma once

#include "jobs/job.h"

namespace recur::jobs {

// What a review returns when it met a lock.
constexpr WallTime kSoon = kLongAgo;

struct Gate {
    std::string_view action;  // in recur.requests

    // Returns when it must be repeated: kNever, kSoon, or the time of a timer.
    WallTime (*review)(Store& store, const Review& review);

    // Notes the review that is needed now that `job` has stopped running or waiting, if any.
    void (*on_leave)(Store& store, const Row& before, const Row& job);

    // Notes a review wherever it blocks a job.
    void (*note_all)(Store& store);
};

extern const Gate kTurnGate;
extern const Gate kKeyGate;
extern const Gate kStepGate;
extern const Gate kLimitGate;
extern const Gate kWholeLimitGate;  // every key of a limit

// Null for an action that is no gate's.
const Gate* find_gate(std::string_view action);

WallTime review_gate(Store& store, const Review& review);

// What blocks a job that is pending again.
Blocker enter_gates(Store& store, const Row& before, const Row& job);

void leave_gates(Store& store, const Row& before, const Row& job);

// Mends what a lost request, or a DBA's DELETE or TRUNCATE, has left blocked.
void review_all_gates(Store& store);

// Locks each job in an index range and calls `change` with it, unless it no longer passes
// `is_wanted`. False if one was locked and `wait` said not to wait.
template <typename Test, typename Change>
bool change_jobs(Store& store, const table::Index& index, const Keys& keys, Wait wait,
                 Test is_wanted, Change change) {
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

}  // namespace recur::jobs
