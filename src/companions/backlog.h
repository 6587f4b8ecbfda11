// Which due job of a companion's queues starts next.
//
// The jobs of one destination compete for its capacity, but the index orders them only within a
// queue, and there may be a queue for each job. So a survey notes where the due jobs of each queue,
// owner and priority begin, and those places are then merged. The order is that of recur.claim():
// by priority among one owner's jobs, with relief for the lower ones, and between owners by age.
#pragma once

#include "companions/lease.h"

namespace recur::companions::backlog {

// Jobs may have come due that the last survey did not see.
void note_change();

// When take() has something new to look at. Surveys get at most a fifth of the time.
Duration until_survey();

bool is_empty();

// Adds to `leases` until the destinations are full, or there are `most` that are not over.
void take(gates::Store& store, const pg::QueuePrefix& prefix, const pg::QueueService& service,
          int most, List*& leases);

}  // namespace recur::companions::backlog
