// Stops the running job at its timeout or on recur.cancel(): first as a query cancel, and if the
// job catches that and goes on, by ending the process. Code that takes no interrupts at all, such
// as a loop in PL/Perl, withstands both, and recur.health() then says so.
//
// It never interrupts a commit that is past the job's own code. All that such a commit can wait for
// is a synchronous standby, and a cancel would end only the wait: the job would read `succeeded`
// with its work on no standby. The stop is delivered after the commit instead.
#pragma once

#include "pg/clock.h"

namespace recur::worker::watchdog {

enum class Stop { none, timeout, cancel };

// Before signals are unblocked.
void install_signal_handlers();

// After connecting.
void register_timers();

// Query cancels reach the process only while the watchdog is armed. 0 means no timeout.
void arm(Duration timeout);
void disarm();

// While the job waits to be marked, which is not its doing, its timeout and transaction_timeout
// stand still and lock_timeout is off. It can still be cancelled. pause() raises if the job has
// been stopped. After an error, disarm() is enough.
void pause();
void resume();

// An exiting process ignores signals, so nothing could end its wait for a lock. This runs `action`
// in an exit callback, and abandons that callback if it waits for a lock for about a second.
void run_at_exit(void (*action)());

// Why the job was stopped. It stays until the next arm().
Stop reason();

// For a job that caught the cancel and then ran to its end.
void raise_if_stopped();

}  // namespace recur::worker::watchdog
