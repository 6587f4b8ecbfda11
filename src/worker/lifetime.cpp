#include "worker/lifetime.h"

#include "pg/settings.h"

namespace recur::worker {

namespace own_slot = ipc::own_slot;
using ipc::Outcome;

namespace {

constexpr Duration kLinger = 10s;

// PostgreSQL never refreshes a process's time zone cache, nor frees all that jobs leave behind.
constexpr Duration kLongestLife = 600s;

SteadyTime connected_at{};
SteadyTime active_at{};

bool is_worn_out() { return pg::steady_now() - connected_at > kLongestLife; }

bool fits_role_cap() {
    return own_slot::lane().kind == ipc::Kind::scheduler ||
           own_slot::fits_role_cap(pg::settings.max_role_executors);
}

}  // namespace

void note_connection() { connected_at = active_at = pg::steady_now(); }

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
    if (own_slot::is_retired() || is_worn_out() || !fits_role_cap()) {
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
        // Work that starts no job, such as blocking a long line of them, must give way too.
        yields();
        pgstat_report_stat(false);
        return;
    }
    const Duration linger = active_at + kLinger - pg::steady_now();
    if (linger <= 0s && until_work == kNear) {
        leave(Outcome::finished);
    }
    // The launcher would retire it at once, and this spares a round.
    if (!own_slot::waits_for_permit() && own_slot::agree_to_yield()) {
        leave(Outcome::finished);
    }
    // Autovacuum goes by these counts, and nothing else would send them during the sleep.
    pgstat_report_stat(true);
    pgstat_report_activity(STATE_IDLE, nullptr);
    own_slot::wait_for_work(std::min(limit, linger > 0s ? linger : kNear), active_at);
}

}  // namespace recur::worker
