// One round of the launcher: it copies the state of the workers, lets the policy decide, and
// carries that out.
//
// The policy runs outside the pool's lock, so the workers move on meanwhile. Normally a worker
// wakes the launcher only for what the launcher does not know, by `launcher_due_at` and
// `lanes_waiting`. While it decides, both are set to ask for every wake-up. So whatever makes a
// decision stale also brings another round, and the worst that a stale one does is to replace a
// worker needlessly.
#pragma once

#include "launcher/policy.h"

namespace recur::launcher {

policy::Decision run_round();

}  // namespace recur::launcher
