// What is ending a worker's process, for the code that runs at its exit.
#pragma once

#include "ipc/pool.h"

namespace recur::worker {

// Takes over SIGTERM, and listens for FATAL errors.
void watch_for_exit_cause();

// True if the server is stopping, as opposed to someone ending this process.
bool server_is_stopping();

// The FATAL error that is ending this process, if any.
const ipc::Refusal& fatal_error();

// Its text may be cut short, or hold a name in another database's encoding.
const char* readable_message(const ipc::Refusal& error);

}  // namespace recur::worker
