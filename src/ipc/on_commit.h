// Telling workers things once the current transaction has committed, when they can see why.
#pragma once

#include "ipc/lane.h"

namespace recur::ipc::on_commit {

void register_callbacks();

// For the current database.
void wake_scheduler(const WakeUp& wake_up);
void wake_executor(Oid owner, int priority, Position job);
void interrupt_job(const AttemptKey& attempt);

// What this transaction is going to do.
WakeUp unsent_wake_up(const LaneKey& lane);
bool will_interrupt_job(int64 job_id);

// InvalidOid matches every database or owner.
void reconnect_workers(Oid database, Oid owner);

}  // namespace recur::ipc::on_commit
