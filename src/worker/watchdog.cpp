#include "worker/watchdog.h"

#include "ipc/own_slot.h"
#include "pg/clock.h"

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

void stop(Stop why) {
    if (armed != 0 && stop_reason == 0) {
        stop_reason = static_cast<sig_atomic_t>(why);
        // To the whole process group, as statement_timeout does, for the sake of COPY PROGRAM.
        kill(-MyProcPid, SIGINT);
    }
}

void on_deadline() { stop(Stop::timeout); }

void on_tick() {
    if (armed != 0 && stop_reason != 0) {
        ticks_since_stop = ticks_since_stop + 1;
        if (ticks_since_stop >= kTicksOfGrace) {
            kill(-MyProcPid, SIGTERM);
        }
    }
}

void on_stop_request(int /*signal*/) {
    const int saved_errno = errno;
    if (ipc::own_slot::must_stop_job()) {
        stop(Stop::cancel);
    }
    errno = saved_errno;
}

// Between jobs there is nothing for a user to cancel, but lock_timeout comes this way too.
void on_query_cancel(int signal) {
    if (armed != 0 || get_timeout_indicator(LOCK_TIMEOUT, false)) {
        StatementCancelHandler(signal);
    }
}

}  // namespace

void install_signal_handlers() {
    pqsignal(SIGINT, on_query_cancel);
    pqsignal(SIGUSR2, on_stop_request);
}

void register_timers() {
    deadline_timer = RegisterTimeout(USER_TIMEOUT, on_deadline);
    tick_timer = RegisterTimeout(USER_TIMEOUT, on_tick);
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
    on_stop_request(SIGUSR2);
}

void disarm() {
    armed = 0;
    disable_all_timeouts(false);
    QueryCancelPending = 0;
}

Stop reason() { return static_cast<Stop>(stop_reason); }

void raise_if_stopped() {
    CHECK_FOR_INTERRUPTS();
    if (stop_reason != 0) {
        ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("job was stopped"));
    }
}

}  // namespace recur::worker::watchdog
