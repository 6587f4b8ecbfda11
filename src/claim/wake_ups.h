// Tells whoever must act on a job as it now is, once the transaction has committed.
#pragma once

#include "gates/gate.h"

namespace recur::claim {

extern const gates::Watcher& kWakeUps;

}  // namespace recur::claim
