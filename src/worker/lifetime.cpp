#include "worker/lifetime.h"

#include "pg/settings.h"

namespace recur::worker {

namespace own_slot = ipc::own_slot;
using ipc::Outcome;

namespace {

constexpr Duration kLinger = 10s;
constexpr Duration kShortestTurn = 100ms;

// PostgreSQL never refreshes a process's time zone cache, nor frees all that jobs leave behind.
constexpr Duration kLongestLife = 600s;

volatile sig_atomic_t stopped_by_postmaster = 0;
ipc::Refusal last_fatal{};
emit_log_hook_type next_log_hook = nullptr;
bool connecting_as_owner = false;
SteadyTime connected_at{};
SteadyTime active_at{};

void on_sigterm(int signal, siginfo_t* info, void* /*context*/) {
    stopped_by_postmaster = static_cast<sig_atomic_t>(info->si_pid == PostmasterPid);
    die(signal);
}

// pqsignal() cannot tell who sent a signal.
void handle_sigterm() {
    struct sigaction action {};
    action.sa_sigaction = on_sigterm;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigemptyset(&action.sa_mask);
    sigaction(SIGTERM, &action, nullptr);
}

// These concern the server or the database, and say nothing against the owner.
bool is_passing_trouble(int sqlstate) {
    const int category = ERRCODE_TO_CATEGORY(sqlstate);
    return category == ERRCODE_OPERATOR_INTERVENTION ||
           category == ERRCODE_INSUFFICIENT_RESOURCES ||
           category == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE ||
           sqlstate == ERRCODE_UNDEFINED_DATABASE;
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

void report_refusal(int /*code*/, Datum /*unused*/) {
    if (connecting_as_owner && last_fatal.sqlstate != 0 &&
        !is_passing_trouble(last_fatal.sqlstate)) {
        own_slot::set_outcome(Outcome::refused, last_fatal);
    }
}

bool is_worn_out() { return pg::steady_now() - connected_at > kLongestLife; }

}  // namespace

void join_lane(Datum slot) {
    uint64 generation = 0;
    memcpy(&generation, MyBgworkerEntry->bgw_extra, sizeof generation);
    if (!own_slot::take(DatumGetInt32(slot), generation)) {
        proc_exit(0);
    }
    handle_sigterm();
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    next_log_hook = emit_log_hook;
    emit_log_hook = remember_fatal;
    on_shmem_exit(report_refusal, 0);
}

void connect_as(Oid role) {
    BackgroundWorkerUnblockSignals();
    // From a weak source, so that it is what RESET ALL restores and a role's default still wins.
    SetConfigOption("application_name", MyBgworkerEntry->bgw_type, PGC_USERSET, PGC_S_ARGV);
    connecting_as_owner = OidIsValid(role);
    BackgroundWorkerInitializeConnectionByOid(own_slot::lane().database, role, 0);
    connecting_as_owner = false;
    connected_at = active_at = pg::steady_now();
}

bool absorb_signals() {
    CHECK_FOR_INTERRUPTS();
    const bool reload = ConfigReloadPending != 0;
    if (reload) {
        ConfigReloadPending = 0;
        ProcessConfigFile(PGC_SIGHUP);
    }
    if (catchupInterruptPending != 0) {
        ProcessCatchupInterrupt();
    }
    return reload;
}

void leave(Outcome outcome) {
    own_slot::set_outcome(outcome);
    proc_exit(0);
}

void leave_if_unwanted() {
    absorb_signals();
    if (!pg::settings.enabled) {
        leave(Outcome::disabled);
    }
    if (own_slot::is_retired() || is_worn_out()) {
        leave(Outcome::finished);
    }
}

bool may_take_more() {
    return ConfigReloadPending == 0 && !is_worn_out() && !own_slot::is_retired();
}

bool yields() {
    return pg::steady_now() - connected_at >= kShortestTurn && own_slot::agree_to_yield();
}

void note_activity() { active_at = pg::steady_now(); }

void rest(Duration limit) {
    constexpr Duration kNear = 2 * kHeadStart;
    const Duration until_work = pg::time_until(own_slot::due_at(), kNear);
    if (until_work == 0s) {
        pgstat_report_stat(false);
        return;
    }
    const Duration linger = active_at + kLinger - pg::steady_now();
    if (linger <= 0s && until_work == kNear) {
        leave(Outcome::finished);
    }
    // Autovacuum goes by these counts, and nothing else would send them during the sleep.
    pgstat_report_stat(true);
    pgstat_report_activity(STATE_IDLE, nullptr);
    own_slot::wait_for_work(std::min(limit, linger > 0s ? linger : kNear));
}

bool server_is_stopping() { return stopped_by_postmaster != 0; }

const ipc::Refusal& fatal_error() { return last_fatal; }

const char* readable_message(const ipc::Refusal& error) {
    const char* text = error.message.data();
    return pnstrdup(
        text, pg_encoding_verifymbstr(GetDatabaseEncoding(), text, static_cast<int>(strlen(text))));
}

}  // namespace recur::worker
