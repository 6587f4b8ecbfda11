// The notices and warnings of the running attempt, for recur.job_log.
#pragma once

#include "gates/store.h"

namespace recur::worker::job_log {

// Between these two, what PostgreSQL would send to a client is kept.
void start(int64 job_id, int32 attempt);
void stop();

// Writes what has been kept. Call it in the transaction that records the attempt's outcome, and
// again in the next one if that is rolled back.
void save(gates::Store& store);

void discard();

}  // namespace recur::worker::job_log
