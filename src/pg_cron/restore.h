// Rows that come from the tables of a real pg_cron: a superuser inserts them with their ids.
//
// A dump must restore whatever pg_cron has let in. So nothing is refused: a job that could not be
// scheduled here is taken as inactive, and one with a bad command, role or database fails when it
// runs, as it did.
//
// The dump may also hold pg_recur's tables, which it loads later and with ids of their own. So its
// rows are kept back until the transaction commits.
#pragma once

#include "pg_cron/view_row.h"

namespace recur::pg_cron::restore {

// Every script of pg_dump turns both off.
inline bool is_loading_dump() { return !check_function_bodies && !row_security; }

// A row of cron.job. Returns the job's id, as far as that is known yet.
int64 take_job(const ViewRow& row);

// A row of cron.job_run_details.
void take_run(const ViewRow& row);

}  // namespace recur::pg_cron::restore
