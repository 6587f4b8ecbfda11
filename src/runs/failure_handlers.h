// Gives an on_failure handler a job when a run ends failed or expired.
#pragma once

#include "gates/gate.h"

namespace recur::runs {

extern const gates::Watcher& kFailureHandlers;

}  // namespace recur::runs
