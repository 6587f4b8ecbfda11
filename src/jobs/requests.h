// Things to do that must not be done, or waited for, just now. A request commits with the
// transaction that makes it, so it survives a crash, and the scheduler carries it out.
#pragma once

#include "jobs/job.h"

namespace recur::jobs {

// Locking a running job's row would make its commit wait for the caller's. For a first job, the
// request also covers its run.
void request_cancel(Store& store, const Row& job);
bool cancel_is_requested(Store& store, int64 job_id);
void withdraw_cancel_requests(Store& store, int64 job_id);

// By default, as soon as this transaction has committed.
void request_review(Store& store, const Review& review, WallTime due_at = kLongAgo);

// For when the tables were written by hand.
void request_review_of_all(Store& store);

void request_failure_notice(Store& store, int64 job_id);

// Carries out a bounded batch of those that are due.
ScanEnd carry_out_requests(Store& store, WallTime now);

// Only reviews of limits, keys and runs, and only of owners that `acts_for` accepts. For a caller
// that would otherwise have to wait for the scheduler. False if there were none.
bool carry_out_own_requests(Store& store, bool (*acts_for)(Datum));

}  // namespace recur::jobs
