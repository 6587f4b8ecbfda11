// Cancelling a job, or all the jobs of a run.
//
// Nobody locks the row of a job that an executor is running, since the job's commit would then wait
// for the caller's. Its cancel is a request, which the executor looks for before it commits:
//
//     caller                                  executor
//     leaves a request
//     commits, and interrupts the job         is interrupted, or finds the request at its mark
//                                             rolls back, and writes `cancelled`
//
// If the executor commits first, the job has succeeded, and the scheduler drops the request. For a
// first job the request also covers its run, so steps that came with that commit are cancelled
// then.
#pragma once

#include "gates/store.h"

namespace recur::runs {

using namespace gates;

extern const Watcher& kCancels;

// recur.cancel(), for any job. `check` sees the row before each lock on it.
bool cancel(Store& store, Row& job, void (*check)(const Row&));

// For a schedule that is being removed: its runs that were retried and still wait for their turn.
void cancel_retried_runs(Store& store, int64 schedule_id);

}  // namespace recur::runs
