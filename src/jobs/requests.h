// Things to do to a row that must not be locked or waited for just now. They commit with the
// transaction that asks, so they survive a crash, and the scheduler carries them out.
#pragma once

#include "table/store.h"

namespace recur::store {

// Locking a running job's row would make its commit wait for the caller's.
void request_cancel(Store& store, int64 job_id);
bool cancel_is_requested(Store& store, int64 job_id);
void withdraw_cancel_requests(Store& store, int64 job_id);

void request_settle(Store& store, int64 schedule_id);

// For when the tables were written by hand.
void request_settle_all(Store& store);

// False if some met a lock and should be tried again soon.
bool carry_out_requests(Store& store);

}  // namespace recur::store
