// What the workers need to know of the whole server's recent past.
#pragma once

#include "pg/clock.h"

namespace recur::ipc::counters {

void request_memory();

// Counts a start in a lane or queue, and returns its number. Two may share a count by chance.
uint32 count_start(uint64 lane);

// Whether the server has recovered from a crash, and has been running jobs for less than `period`.
bool is_soon_after_crash(Duration period);

// True once for each database and kind of version mismatch, until the server is restarted.
bool is_first_mention(bool is_too_new);

}  // namespace recur::ipc::counters
