// What a schedule is in pg_cron's terms. A command takes no payload, so the payload holds it:
//
//     {"pg_cron": {"jobname": "nightly", "schedule": "@daily", "cron": "0 0 0 * * *"}}
//
// It thus follows the schedule through a dump or a change of owner, and each job has a copy, which
// outlives the schedule. recur.import_pg_cron() writes the same. An owner can put anything there,
// so it never decides what a role may do.
#pragma once

#include "table/row.h"

namespace recur::pg_cron {

using Text = std::optional<std::string_view>;

struct Origin {
    Text jobname;
    Text schedule;  // as it was given
    Text cron;      // what that became; the schedule's own differs after recur.alter_schedule()
    Text nodename;
    Numeric old_jobid = nullptr;  // from an import or restore, until cron.schedule() has meant it
};

// Takes a schedule or a job.
std::optional<Origin> origin_of(const table::Row& row);

Datum payload_for(const Origin& origin);

}  // namespace recur::pg_cron
