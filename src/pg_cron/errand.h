// Running a job in another database.
//
// A process cannot change its database. So the job's executor starts a worker there, as the job's
// owner, and waits for it. The worker runs the command as a client's, and commits it by itself.
//
//     executor                                   worker
//     fills an Errand, starts the worker         connects, and runs the command
//     passes each notice on to the job's log     sends notices, and its error if it has one
//                                                commits, writes `result` and exits
//     marks the job, and commits
//
// A job that reads succeeded has therefore committed. One that a crash or a cancel met between the
// two commits reads failed although it has. The worker never outlives the attempt: an executor that
// is interrupted ends it, and waits until it has gone.
#pragma once

#include "pg/message_queue.h"

namespace recur::pg_cron {

// A segment of dynamic shared memory, in which the command follows it.
struct Errand {
    static constexpr size_t kQueueSize = 16384;

    Oid database;
    Oid owner;
    int encoding;       // the executor's, and so that of the command and of the messages
    bool gave_up_slot;  // and did nothing
    std::array<char, NAMEDATALEN> application_name;
    std::array<char, NAMEDATALEN> result;  // the command tag; empty until the commit
    alignas(MAXIMUM_ALIGNOF) std::array<char, kQueueSize> queue;  // of messages, as to a client

    char* command() { return reinterpret_cast<char*>(this + 1); }
};

// For the executor. Returns the job's result, or null if the command is not for another database.
const char* run_in_other_database(const char* command);

}  // namespace recur::pg_cron
