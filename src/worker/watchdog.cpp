#include "worker/watchdog.h"

#include "ipc/own_slot.h"
#include "ipc/progress.h"
#include "pg/clock.h"
#include "pg/compat.h"
#include "pg/signals.h"

namespace recur::worker::watchdog {
namespace {

// A timer cannot be set from a signal handler, so one ticks throughout the job.
constexpr int kTickMilliseconds = 1000;
constexpr int kTicksOfGrace = 2;

volatile sig_atomic_t armed = 0;
volatile sig_atomic_t stop_reason = 0;
volatile sig_atomic_t ticks_since_stop = 0;
TimeoutId deadline_timer;
TimeoutId tick_timer;
TimeoutId exit_timer;

volatile sig_atomic_t committing = 0;

// What pause() has taken away: the time left on each timer that ran, and a level of settings.
std::optional<Duration> job_time_left;
std::optional<Duration> transaction_time_left;
int settings_level = 0;

// To the whole process group, as statement_timeout does, for the sake of COPY PROGRAM.
void interrupt() {
    if (committing == 0) {
        kill(-MyProcPid, ticks_since_stop >= kTicksOfGrace ? SIGTERM : SIGINT);
    }
}

void stop(Stop why) {
    if (armed != 0 && stop_reason == 0) {
        stop_reason = static_cast<sig_atomic_t>(why);
        interrupt();
    }
}

void on_deadline() { stop(Stop::timeout); }

void on_tick() {
    if (armed != 0 && stop_reason != 0) {
        ticks_since_stop = ticks_since_stop + 1;
        ipc::progress::set_seconds_since_stop(committing == 0 ? ticks_since_stop : 0);
        if (ticks_since_stop >= kTicksOfGrace) {
            interrupt();
        }
    }
}

void on_stop_request(pid_t /*sender*/) {
    if (ipc::own_slot::must_stop_job()) {
        stop(Stop::cancel);
    }
}

// Between jobs there is nothing for a user to cancel, but lock_timeout comes this way too.
void on_query_cancel(pid_t /*sender*/) {
    if (armed != 0 || get_timeout_indicator(LOCK_TIMEOUT, false)) {
        pg::signals::cancel_query();
    }
}

// The pre-commit event comes after deferred triggers have fired and cursors have been saved.
void at_transaction_event(XactEvent event, void* /*unused*/) {
    if (event == XACT_EVENT_PRE_COMMIT && armed != 0) {
        committing = 1;
        CHECK_FOR_INTERRUPTS();
    } else if (committing != 0 && (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT)) {
        committing = 0;
        if (stop_reason != 0) {
            interrupt();
        }
    }
}

// die() does nothing in a process that is exiting.
void on_exit_tick() {
    if (MyProc != nullptr && MyProc->waitLock != nullptr) {
        ProcDiePending = 1;
        InterruptPending = 1;
    }
}

std::optional<Duration> take_time_left(TimeoutId timer) {
    if (!get_timeout_active(timer)) {
        return std::nullopt;
    }
    disable_timeout(timer, true);
    return pg::wall_time(get_timeout_finish_time(timer)) - pg::now();
}

void give_back(TimeoutId timer, std::optional<Duration> time_left) {
    if (time_left) {
        enable_timeout_at(timer, pg::timestamp(add(pg::now(), *time_left)));
    }
}

}  // namespace

void install_signal_handlers() {
    pg::signals::handle<on_query_cancel>(SIGINT);
    pg::signals::handle<on_stop_request>(SIGUSR2);
}

void register_timers() {
    deadline_timer = RegisterTimeout(USER_TIMEOUT, on_deadline);
    tick_timer = RegisterTimeout(USER_TIMEOUT, on_tick);
    exit_timer = RegisterTimeout(USER_TIMEOUT, on_exit_tick);
    RegisterXactCallback(at_transaction_event, nullptr);
}

void arm(Duration timeout) {
    stop_reason = 0;
    ticks_since_stop = 0;
    armed = 1;
    const WallTime now = pg::now();
    enable_timeout_every(tick_timer, pg::timestamp(now + kTickMilliseconds * 1ms),
                         kTickMilliseconds);
    if (timeout > 0s) {
        enable_timeout_at(deadline_timer, pg::timestamp(add(now, timeout)));
    }
    on_stop_request(MyProcPid);
}

void disarm() {
    armed = 0;
    disable_all_timeouts(false);
    QueryCancelPending = 0;
}

void pause() {
    job_time_left = take_time_left(deadline_timer);
    if (const auto timer = pg::compat::kTransactionTimeout) {
        transaction_time_left = take_time_left(*timer);
    }
    raise_if_stopped();
    settings_level = 0;
    if (LockTimeout > 0) {
        settings_level = NewGUCNestLevel();
        set_config_option("lock_timeout", "0", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                          false);
    }
}

void resume() {
    if (settings_level != 0) {
        AtEOXact_GUC(true, settings_level);
    }
    if (const auto timer = pg::compat::kTransactionTimeout) {
        give_back(*timer, transaction_time_left);
    }
    give_back(deadline_timer, job_time_left);
}

// A FATAL error during exit starts the exit again, without the callbacks that have been called.
void run_at_exit(void (*action)()) {
    Assert(proc_exit_inprogress);
    enable_timeout_every(exit_timer, pg::timestamp(pg::now() + kTickMilliseconds * 1ms),
                         kTickMilliseconds);
    const uint32 holds = InterruptHoldoffCount;
    InterruptHoldoffCount = 0;
    action();
    InterruptHoldoffCount = holds;
    disable_timeout(exit_timer, false);
}

Stop reason() { return static_cast<Stop>(stop_reason); }

void raise_if_stopped() {
    CHECK_FOR_INTERRUPTS();
    if (stop_reason != 0) {
        ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("job was stopped"));
    }
}

}  // namespace recur::worker::watchdog
