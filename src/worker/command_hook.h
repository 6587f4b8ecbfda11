// Lets a companion carry out a job's command in place of the executor.
#pragma once

namespace recur::worker {

// Called in the job's transaction and under its timeout, before the text is parsed. It returns the
// job's result, in MessageContext, or null if the command is not its own. It may raise or snooze,
// and must return in a transaction.
inline const char* (*command_hook)(const char* command) = nullptr;

}  // namespace recur::worker
