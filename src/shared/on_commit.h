// Telling workers things once the current transaction has committed, when they can see why.
#pragma once

#include "shared/lane.h"

namespace recur::shared::on_commit {

void register_callbacks();

// For the current database.
void wake_scheduler(const News& news);
void wake_executor(Oid owner, Position job);
void interrupt_job(int64 job_id);

// What this transaction is going to do.
News unsent_news(const LaneKey& lane);
bool will_interrupt_job(int64 job_id);

// InvalidOid matches every database or owner.
void reconnect_workers(Oid database, Oid owner);

}  // namespace recur::shared::on_commit
