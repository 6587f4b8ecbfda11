// Tells the log, and the channel recur_failed, of each job that fails for good or expires.
#pragma once

#include "gates/gate.h"

namespace recur::runs {

extern const gates::Watcher& kFailureNotices;

}  // namespace recur::runs
