// Who holds the server's max_worker_processes slots.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

// Counts the running background workers whose pid matches. PostgreSQL keeps the slots themselves
// private, but it sets one PGPROC aside for each, and a process owns that PGPROC's latch for as
// long as it uses it. No lock is taken, so the count is an estimate. It also misses a worker that
// holds a slot while it waits to be started or restarted.
template <typename Predicate>
int count_background_workers(Predicate matches) {
    const PGPROC* first = ProcGlobal->allProcs;
    return static_cast<int>(std::count_if(first, first + MaxBackends, [&](const PGPROC& process) {
        if (process.procgloballist != &ProcGlobal->bgworkerFreeProcs) {
            return false;
        }
        const pid_t pid = process.procLatch.owner_pid;
        return pid != 0 && matches(pid);
    }));
}

}  // namespace recur::pg
