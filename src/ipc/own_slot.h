// A worker's own slot in the pool. An executor with a backlog goes through take_wake_up(),
// list_claimed(), publish() and run_claimed() for each job, and none of them takes the pool's lock
// unless something has changed.
#pragma once

#include "ipc/pool.h"

namespace recur::ipc::own_slot {

// False if the launcher has given up on this worker. The slot is handed back at process exit.
bool take(int slot, uint64 generation);

LaneKey lane();
Refusal refusal();

// For the launcher to read when this process has gone.
void set_outcome(Outcome outcome, const Refusal& refusal = {});

// Call this before taking the snapshot that will act on it.
WakeUp take_wake_up();

// Tells the lane's other workers and the launcher when the lane next has work.
void publish(WallTime due_at);
WallTime due_at();

bool is_retired();

// Counts this executor against its owner's cap, of which 0 is none. False if there is no room.
bool fits_role_cap(int cap);

bool waits_for_permit();

// True if this worker is to make room for a lane that is waiting.
bool agree_to_yield();

// Sleeps until the lane has work, a signal comes or `limit` has passed. `active_at` is when it
// last had some.
void wait_for_work(Duration limit, SteadyTime active_at);

// An executor lists a job from before its claim commits until after its outcome has.
void list_claimed(int64 first_id, int64 last_id, WallTime started_at);
void unlist_claimed();
int64 claimed_job();
void run_claimed();

// 0 outside a job.
int64 running_job();

// Safe in a signal handler.
bool must_stop_job();

// Lets a batch go on without the member that was cancelled. Call it before reading which that was.
void clear_stop();

}  // namespace recur::ipc::own_slot
