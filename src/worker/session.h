// Running a job's SQL in this process as a client's would be, and cleaning up after it.
#pragma once

#include "pg/postgres.h"

namespace recur::worker::session {

void begin_transaction();

// Starts in a transaction that has done nothing yet, and ends in the job's last one, with all of
// the job's code run and only the commit left. Returns the command tag, in MessageContext.
const char* run(const char* sql, std::optional<Datum> payload);

void commit();

// As DISCARD ALL, but keeps cached plans. Call it outside a transaction.
void reset();

}  // namespace recur::worker::session
