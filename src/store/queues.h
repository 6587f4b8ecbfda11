// Telling workers outside the server that their queue has work.
//
// NOTIFY takes a server-wide lock at commit, so writers leave it to the scheduler, which covers
// many commits with one.
#pragma once

#include "store/store.h"

namespace recur::store {

void announce_queue(std::string_view queue, TimestampTz run_at);

// Notifies each queue that has a job due, and returns when the next job of any queue comes due.
TimestampTz notify_due_queues(Store& store, TimestampTz now);

}  // namespace recur::store
