// Signal handlers of our own. No other file depends on what PostgreSQL passes to one.
#pragma once

#include <unistd.h>

#include "pg/postgres.h"

namespace recur::pg::signals {

// `handler` is told who sent the signal, which pqsignal() cannot do.
template <void (*handler)(pid_t sender)>
void handle(int signal) {
    struct sigaction action {};
    action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
        const int saved_errno = errno;
        // A child of system() has our handlers until it has started its program.
        if (getpid() == MyProcPid) {
            handler(info->si_pid);
        }
        errno = saved_errno;
    };
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigemptyset(&action.sa_mask);
    sigaction(signal, &action, nullptr);
}

// What a backend does on SIGINT, and on SIGTERM.
inline void cancel_query() { StatementCancelHandler(SIGINT); }
inline void end_process() { die(SIGTERM); }

}  // namespace recur::pg::signals
