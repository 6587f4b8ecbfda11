#include "job/unwritable.h"

#include "pg/clock.h"
#include "pg/subtransaction.h"

namespace recur::jobs {
namespace {

constexpr Duration kWarningPause = 60s;

// These say nothing about the row, and whoever set a timeout or sent a cancel wants to be heard.
bool must_pass_on(int sqlstate) {
    const int category = ERRCODE_TO_CATEGORY(sqlstate);
    return category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_TRANSACTION_ROLLBACK ||
           sqlstate == ERRCODE_LOCK_NOT_AVAILABLE;
}

const char* remedy_for(int sqlstate) {
    switch (ERRCODE_TO_CATEGORY(sqlstate)) {
        case ERRCODE_INSUFFICIENT_RESOURCES:
            return "The server is short of disk space, memory or another resource. The job goes on "
                   "once there is room.";
        case ERRCODE_SYSTEM_ERROR:
            return "The operating system has refused a call. Check the disk and the system's log.";
        case ERRCODE_INTERNAL_ERROR:
            return "A table or index may be corrupt. Check the tables in schema recur.";
        default:
            return "Drop the index or constraint on recur.jobs that raises this.";
    }
}

void warn_about_row(int64 job_id, const ErrorData& error) {
    static SteadyTime quiet_until{};
    if (pg::steady_now() >= quiet_until) {
        quiet_until = pg::steady_now() + kWarningPause;
        // Only to the log, since the message may quote another role's row.
        ereport(LOG_SERVER_ONLY, errcode(error.sqlerrcode),
                job_id != 0 ? errmsg("pg_recur cannot write job " INT64_FORMAT ": %s", job_id,
                                     error.message)
                            : errmsg("pg_recur cannot write a waiting job: %s", error.message),
                errhint("%s", remedy_for(error.sqlerrcode)));
    }
}

}  // namespace

bool try_in_subtransaction(int64 job_id, void (*action)(void*), void* argument) {
    ErrorData* error = pg::any_error_of([&] { action(argument); });
    if (error != nullptr && must_pass_on(error->sqlerrcode)) {
        ReThrowError(error);
    }
    if (error != nullptr) {
        warn_about_row(job_id, *error);
    }
    return error == nullptr;
}

}  // namespace recur::jobs
