// Stops the running job at its timeout or on recur.cancel(): first as a query cancel, and if the
// job catches that and goes on, by ending the process.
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

// Why the job was stopped. It stays until the next arm().
Stop reason();

// For a job that caught the cancel and then ran to its end.
void raise_if_stopped();

}  // namespace recur::worker::watchdog
