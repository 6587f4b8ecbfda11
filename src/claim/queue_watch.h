// Telling workers outside the server, and companions, that their queue has work.
//
// NOTIFY takes a server-wide lock at commit, so writers leave it to the scheduler, which covers
// many commits with one. They tell it which queues they touched, so idle queues cost it nothing.
#pragma once

#include "gates/store.h"

namespace recur::claim {

using namespace gates;

// For a job that has become ready.
void announce_queue_job(const Row& job);

// Both notify each queue that they look at if it has a job due, and return when the next job of
// any queue comes due. The second is the scheduler's, and remembers the queues between calls.
WallTime notify_all_queues(Store& store, WallTime now);
WallTime notify_changed_queues(Store& store, WallTime now);

// Makes the next notify_changed_queues() look at them all.
void forget_queues();

}  // namespace recur::claim
