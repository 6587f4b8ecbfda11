// At equal priority the older run finishes first. Jobs start in the order of their run_at, so a
// step that is released takes a run_at just before the first waiting job of a newer run. It is no
// earlier than that, so that it seems no later than the backlog is.
#pragma once

#include "gates/store.h"

namespace recur::gates {

// The run_at for `job`, which is a step's in the run of `first`.
WallTime place_in_line(Store& store, const Row& first, const Row& job, WallTime now);

}  // namespace recur::gates
