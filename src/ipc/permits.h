// Permits cap how many executors of the whole server run a certain kind of job at once.
//
// An executor asks for one while it claims. The permit belongs to the job that it has listed as
// claimed, moves with own_slot::run_claimed(), and ends when that job is unlisted or the process
// exits, so none can leak. An executor that is refused waits in line and is woken when its turn
// comes. A free permit goes to the lane that holds the fewest, and then to the longest wait; that
// also holds against an executor that only wants to keep its permit for its next job.
#pragma once

#include "ipc/pool.h"

namespace recur::ipc {

// The executor's own running job, which is about to end, does not count against it.
bool take_permit(Permit permit);

// Whether another executor could get one now.
bool permit_is_left(Permit permit);

// Call this at the start of each claim pass. An executor that is refused again in that pass keeps
// its place in line.
void stop_waiting_for_permits();

// For own_slot, which tells what becomes of the listed jobs.
namespace permits {

void drop_claimed();
void move_to_running();
void end_claim_pass();

// The caller holds the pool's lock.
void wake_next_in_line(Pool& locked);

}  // namespace permits
}  // namespace recur::ipc
