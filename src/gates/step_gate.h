// The gate for steps. Its lock is the row of the run's first job, which has ended by then.
// run_review.h says what a review does.
//
// A job that succeeds needs no review while its step has another job that nobody is changing: that
// one will end later, and see this one's end or the transaction that makes it. So the jobs of a
// wide step do not queue for the lock, and of siblings that end together one always leaves a
// request.
#pragma once

#include "gates/run_review.h"

namespace recur::gates {

extern const Gate& kStepGate;

// Gives the turn to a finished run whose steps have been retried. False if it met a lock.
bool resume_retried_run(Store& store, int64 run_id);
bool resume_retried_runs(Store& store, int64 schedule_id);

// For a caller that has the first job locked.
void review_locked_run(Store& store, Row& first);

}  // namespace recur::gates
