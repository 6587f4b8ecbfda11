// Going on past a row that cannot be written, as when an index that a DBA has added raises for it.
#pragma once

#include "pg/postgres.h"

namespace recur::jobs {

// Runs `action` in a subtransaction. False, with a line in the log, if it raised. `job_id` is 0 if
// the job is not known.
bool try_in_subtransaction(int64 job_id, void (*action)(void*), void* argument);

}  // namespace recur::jobs
