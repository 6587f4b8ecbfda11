// Whether a job has used a library that may keep something for the next job to find: a connection,
// an interpreter's variables, a hook. Nothing resets such state, and no library can be unloaded.
//
// A library that a job loads is assumed to keep state unless it is known not to. One that the DBA
// preloads, or that such a library loads at login, is part of every session, and is assumed to keep
// none, unless it is a language, a foreign-data wrapper or dblink and a job calls it.
#pragma once

#include "ipc/departures.h"

namespace recur::worker::libraries {

// Call it once the session's own libraries are loaded.
void watch();

std::optional<ipc::departures::Cause> possible_state();

}  // namespace recur::worker::libraries
