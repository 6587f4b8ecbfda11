// Gives an on_failure handler a job when a run ends failed or expired.
#pragma once

#include "gates/gate.h"

namespace recur::runs {

extern const gates::Watcher& kFailureHandlers;

// For a job that a call is about to insert. If a failure handler has made that call, the job's own
// failure calls no handler, since that could go on for ever.
void note_origin(table::Store& store, table::Row& job);

}  // namespace recur::runs
