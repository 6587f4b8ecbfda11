// A scheduler's first task: to bring its database to the library's version.
#pragma once

#include "pg/clock.h"

namespace recur::worker {

// Updates pg_recur and its companions, if they need it. Returns how long to wait before asking
// again, or nothing once jobs may run. An outdated companion does not stop those by itself.
std::optional<Duration> update_extension();

}  // namespace recur::worker
