// Starting worker processes, and learning that they have gone.
//
// The launcher fills a slot of the pool and then asks the postmaster for a process, which finds
// the slot by its number. The slot is free again only once the postmaster has seen that process
// end, because until then it still takes one of max_worker_processes.
#pragma once

#include "launcher/lanes.h"

namespace recur::launcher::workers {

// Workers outlive a launcher that is restarted. The new one takes them over.
void take_over();

// False if max_worker_processes has run out.
bool start(Lane& lane);

// Frees the slots of workers that have gone, and has the jobs that they left behind recovered.
void reap();

// How many of max_worker_processes our workers have, or could get now.
int available_slots();

BackgroundWorker describe(const char* type, const char* entry_point);

}  // namespace recur::launcher::workers
