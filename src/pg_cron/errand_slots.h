// An errand's worker takes one of max_worker_processes past the launcher, which keeps the last one
// for a scheduler. If slow errands took that too, no schedule would fire in any database.
#pragma once

namespace recur::pg_cron {

constexpr const char* kErrandWorkerType = "pg_recur_cron job";

// Whether a slot stays for a scheduler after `more` further workers have started. A lone errand may
// take even that one, or on a small server none would ever run.
bool spares_scheduler(int more);

}  // namespace recur::pg_cron
