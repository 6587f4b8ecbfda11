// What a job leaves behind in its session, and getting rid of it before the next job.
//
// DISCARD ALL is not a new session: it closes no dblink connection, empties no interpreter's
// variables and unloads no library. So hooks watch what each job does, with one of three results.
//
//   - It only ran queries. A few calls, with no transaction, clean up.
//   - It ran a utility statement or set something. A full reset cleans up.
//   - It left what no reset undoes. The process is spent, and leaves after this job.
#pragma once

#include "ipc/departures.h"

namespace recur::worker::leftovers {

// Starts watching. What the session has at this point is what every job may find.
void watch();

// After login triggers have fired. A reset would also undo what they set up, so if they set up
// anything, the session serves one job only.
void note_login_triggers();

void note_job_start();

// Whether this job may have taken an advisory lock that outlasts its transaction.
bool has_asked_for_session_lock();

// Why no further job may run in this process, if that is so.
std::optional<ipc::departures::Cause> why_spent();

// Call it outside a transaction.
void clean_up();

}  // namespace recur::worker::leftovers
