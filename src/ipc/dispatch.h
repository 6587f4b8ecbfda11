// Telling workers things, at once. Nothing here raises or allocates, and all of it does nothing
// when the library was not preloaded.
#pragma once

#include "ipc/pool.h"

namespace recur::ipc {

// Gives news to a lane's workers, or to the launcher if it has none.
void post(const LaneKey& lane, const WakeUp& wake_up);

// Lets the launcher connect workers ahead of work that is about to come.
void expect_work(const LaneKey& lane, int workers);

bool mailbox_is_filling();

// Sees to it that someone will look at the lane by `due_at`. The caller holds the pool's lock.
void rouse(Pool& locked, const LaneKey& lane, WallTime due_at);

// For when news may have been lost. The caller holds the pool's lock.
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
