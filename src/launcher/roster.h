// The launcher's hold on worker processes. The caller holds the pool's lock.
#pragma once

#include "launcher/lanes.h"

namespace recur::worker::roster {

// Workers outlive a launcher that is restarted. The new one takes them over.
void take_over(ipc::Pool& pool);

// False if max_worker_processes has run out.
bool start(ipc::Pool& pool, Lane& lane);

// Frees the slots of workers that have gone. Returns the databases in which one left a job behind.
List* reap(ipc::Pool& pool);

BackgroundWorker describe(const char* type, const char* entry_point);

}  // namespace recur::worker::roster
