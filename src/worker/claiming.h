// How an executor chooses its next job, or batch.
#pragma once

#include "worker/attempts.h"

namespace recur::worker {

// Starts the lane's next job, if it has one, and tells the lane when it has more.
void claim_next(gates::Store& store, Claim& claim);

// After the commit of a transaction that may have called claim_next(). It flushes the claim, unless
// synchronous_commit is off for the owner and a crash may safely undo it.
void confirm_claim(const Claim& claim, XLogRecPtr commit_end);

// After the rollback of one. What its pass saw, and told the lane, no longer holds.
void undo_claim(Claim& claim);

}  // namespace recur::worker
