// The transactions that a worker runs for itself, as opposed to a job's.
#pragma once

#include "jobs/claim.h"
#include "worker/lifetime.h"

namespace recur::worker {

enum class Flush : bool { later, now };

void begin_own_transaction(Flush flush);
void commit_transaction();

// A transaction of the worker's own, whatever defaults the role or the database sets.
template <typename Action>
bool in_own_transaction_if_installed(Flush flush, Action action) {
    begin_own_transaction(flush);
    const bool installed = store::with_store_if_installed(action);
    commit_transaction();
    return installed;
}

template <typename Action>
void in_own_transaction(Flush flush, Action action) {
    if (!in_own_transaction_if_installed(flush, action)) {
        leave(ipc::Outcome::absent);
    }
}

// Runs `action`. If it raises, aborts the transaction and returns the error, copied into `memory`.
ErrorData* catch_error(MemoryContext memory, void (*action)());

// An own transaction that gives up behind someone's lock, and then returns false. Executors are
// shared by all databases, so one must be able to make room.
bool in_own_transaction_unless_blocked(void (*action)(store::Store&));

// When to look again after a pass: soon, and ever less so, while it keeps meeting locked rows.
class Revisit {
public:
    WallTime after(const store::Frontier& frontier);

private:
    Duration delay_ = 0s;
};

}  // namespace recur::worker
