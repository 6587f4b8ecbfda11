// The part of a client's login that PostgreSQL leaves out for a background worker.
#pragma once

#include "pg/postgres.h"

namespace recur::worker::login {

// Gives the process a connection record, loads the session's libraries and fires the login
// triggers. It raises where a client's login would fail. Call it outside a transaction.
void begin_as_client();

// The same for an executor, which leaves as refused if that fails.
void complete();

// Whether a configuration reload has changed which libraries a new session loads.
bool is_outdated();

// Puts the job's id in application_name, or takes it out for 0. Call it outside a transaction.
void name_after_job(int64 job_id);

}  // namespace recur::worker::login
