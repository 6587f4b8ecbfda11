// Who gets a worker. Lanes with the fewest workers come first, and among those the one that has
// waited longest. When there is no room, idle workers leave and busy ones yield between jobs.
#pragma once

#include "ipc/pool.h"

namespace recur::worker {

struct Allotted {
    Duration sleep;       // until the next round, if nothing happens before
    bool short_of_slots;  // a due lane had to wait for max_worker_processes
};

// One round. The caller holds the pool's lock.
Allotted allot_workers(ipc::Pool& pool);

}  // namespace recur::worker
