// The life of a scheduler or executor process: connecting, resting, leaving.
#pragma once

#include "ipc/own_slot.h"

namespace recur::worker {

// Nothing sleeps longer, which covers clock steps and changes that come with no wake-up.
constexpr Duration kLongestSleep = 60s;

// How far ahead of its work a worker is started, when there is room.
constexpr Duration kHeadStart = 1s;

// Neither a lock nor someone else's worker slot announces that it is free.
constexpr Duration kBlockedPause = 250ms;

// Takes the slot that the launcher gave, and connects. InvalidOid is the bootstrap superuser.
void join_lane(Datum slot);
void connect_as(Oid role);

// Reloads the configuration if asked to, and keeps up with cache invalidations. True if it
// reloaded.
bool absorb_signals();

[[noreturn]] void leave(ipc::Outcome outcome);

// Leaves if the workers are disabled here, or this one is retired or too old.
void leave_if_unwanted();

// The same question in the middle of a transaction, where the answer can only be noted.
bool may_take_more();

// Gives way, if this worker has had its turn and another lane is waiting.
bool yields();

// Sleeps until the lane has work or `limit` has passed, and leaves if it has long been idle.
void rest(Duration limit);
void note_activity();

// True if the server is stopping, as opposed to someone ending this process.
bool server_is_stopping();

// The FATAL error that is ending this process, if any.
const ipc::Refusal& fatal_error();

// Its text may be cut short, or hold a name in another database's encoding.
const char* readable_message(const ipc::Refusal& error);

}  // namespace recur::worker
