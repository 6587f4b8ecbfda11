// Telling workers things, at once. Nothing here raises or allocates, and all of it does nothing
// when the library was not preloaded.
//
// A wake-up says that a lane has work at some time. It is merged into the slot of each of the
// lane's workers, or goes to the launcher's mailbox if the lane has none. Then one process is
// woken, unless one will wake in time by itself: an idle worker of the lane if there is one, and
// otherwise the launcher, which may add a worker. A worker that claims a job and sees more passes
// the call on in the same way, and so does one that exits.
//
// No wake-up is lost, because it is sent after its commit, and a worker takes its wake-ups before
// it takes its snapshot. So the worker either sees the row, or still finds the wake-up in its slot
// when it is about to sleep. If the mailbox overflows, everyone reads the tables anew.
#pragma once

#include "ipc/pool.h"

namespace recur::ipc {

// Gives a wake-up to a lane's workers, or to the launcher if it has none.
void post(const LaneKey& lane, const WakeUp& wake_up);

// Lets the launcher connect workers ahead of work that is about to come.
void expect_work(const LaneKey& lane, int workers);

bool mailbox_is_filling();

// The same for the lane's workers only. False if it has none. The caller holds the pool's lock.
bool tell_lane(Pool& locked, const LaneKey& lane, const WakeUp& wake_up);

// Sees to it that someone will look at the lane by `due_at`. The caller holds the pool's lock.
void wake_lane_by(Pool& locked, const LaneKey& lane, WallTime due_at);

// For when wake-ups may have been lost. The caller holds the pool's lock.
void ask_all_to_recheck(Pool& locked);

// Asks a worker to leave after its current job. The caller holds the pool's lock.
void retire(Slot& slot);

// InvalidOid matches every database or owner.
void retire_workers(Oid database, Oid owner);

void report_catalog_change();

// These concern jobs of the current database.
void interrupt_job(const AttemptKey& attempt);
bool executor_has(const AttemptKey& attempt);

}  // namespace recur::ipc
