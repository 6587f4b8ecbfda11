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

#include "gates/store.h"

namespace recur::gates {

extern const Gate& kStepGate;
constexpr Blocker kStep = "step";

// Gives the turn to a finished run whose steps have been retried. False if it met a lock.
bool resume_retried_run(Store& store, int64 run_id);
bool resume_retried_runs(Store& store, int64 schedule_id);

// For a caller that has the first job locked.
void review_locked_run(Store& store, Row& first);

inline bool awaits_turn(const Row& first) {
    return first.find(job::run_state) == name_of(RunState::awaiting_turn);
}

}  // namespace recur::gates
