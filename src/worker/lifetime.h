// How long a scheduler or executor stays: resting between its work, giving way, and leaving.
#pragma once

#include "base/pacing.h"
#include "ipc/own_slot.h"

namespace recur::worker {

// Its life, its turn and its idle time count from here.
void note_connection();

// Reloads the configuration if asked to, and keeps up with cache invalidations. True if it
// reloaded.
bool absorb_signals();

[[noreturn]] void leave(ipc::Outcome outcome);

// Leaves if the workers are disabled here, or this one is retired, too old or beyond its
// owner's cap.
void leave_if_unwanted();

// The same question in the middle of a transaction, where the answer can only be noted.
bool may_take_more();

// Gives way, if this worker has had its turn and another lane is waiting.
bool yields();

// Sleeps until the lane has work or `limit` has passed, and leaves if it has long been idle.
void rest(Duration limit);
void note_activity();

}  // namespace recur::worker
