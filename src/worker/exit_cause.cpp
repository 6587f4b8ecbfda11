#include "worker/exit_cause.h"

#include "pg/signals.h"

namespace recur::worker {
namespace {

volatile sig_atomic_t stopped_by_postmaster = 0;
ipc::Refusal last_fatal{};
emit_log_hook_type next_log_hook = nullptr;

void on_sigterm(pid_t sender) {
    stopped_by_postmaster = static_cast<sig_atomic_t>(sender == PostmasterPid);
    pg::signals::end_process();
}

void remember_fatal(ErrorData* error) {
    if (error->elevel == FATAL && error->message != nullptr) {
        last_fatal.sqlstate = error->sqlerrcode;
        snprintf(last_fatal.message.data(), last_fatal.message.size(), "%s%s%s", error->message,
                 error->detail != nullptr ? ": " : "",
                 error->detail != nullptr ? error->detail : "");
    }
    if (next_log_hook != nullptr) {
        next_log_hook(error);
    }
}

}  // namespace

void watch_for_exit_cause() {
    pg::signals::handle<on_sigterm>(SIGTERM);
    next_log_hook = emit_log_hook;
    emit_log_hook = remember_fatal;
}

bool server_is_stopping() { return stopped_by_postmaster != 0; }

const ipc::Refusal& fatal_error() { return last_fatal; }

const char* readable_message(const ipc::Refusal& error) {
    const char* text = error.message.data();
    return pnstrdup(
        text, pg_encoding_verifymbstr(GetDatabaseEncoding(), text, static_cast<int>(strlen(text))));
}

}  // namespace recur::worker
