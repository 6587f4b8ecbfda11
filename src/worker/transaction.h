// The transactions that a worker runs for itself, as opposed to a job's.
#pragma once

#include "engine/engine.h"
#include "gates/store.h"
#include "worker/lifetime.h"

namespace recur::worker {

enum class Flush : bool { later, now };

void begin_own_transaction(Flush flush);
void commit_transaction();

// Leaves unless the extension is installed here, in this library's version, and its rows are this
// database's own.
void require_extension();

// A transaction of the worker's own, whatever defaults the role or the database sets.
template <typename Action>
void in_own_transaction_if_installed(Flush flush, Action action) {
    begin_own_transaction(flush);
    if (table::catalog::lock_extension() == table::catalog::Installed::yes) {
        engine::with_store(action);
    }
    commit_transaction();
}

template <typename Action>
void in_own_transaction(Flush flush, Action action) {
    begin_own_transaction(flush);
    require_extension();
    engine::with_store(action);
    commit_transaction();
}

// Runs `action`. If it raises, aborts the transaction and returns the error, copied into `memory`.
ErrorData* catch_error(MemoryContext memory, void (*action)());

// An own transaction that gives up behind someone's lock, and then returns false. Executors are
// shared by all databases, so one must be able to make room. It is flushed unless the owner has
// synchronous_commit off.
bool in_own_transaction_unless_blocked(void (*action)(gates::Store&));

// When to look again after a pass: soon, and ever less so, while it keeps meeting locked rows.
class Revisit {
public:
    WallTime after(const gates::ScanEnd& end);

private:
    Duration delay_ = 0s;
};

}  // namespace recur::worker
