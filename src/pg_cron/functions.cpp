// The functions of schema cron. Scripts catch pg_cron's errors by their words, or by its code
// XX000, so the errors that they expect keep both.
#include "api/arguments.h"
#include "api/caller.h"
#include "pg/excerpt.h"
#include "pg_cron/entry.h"

namespace recur::pg_cron {
namespace {

using api::Arguments;
using std::string_view;

constexpr const char* kSeeJobs = "Your jobs are in cron.job.";

Request read_request(const Arguments& arguments) {
    Request request;
    request.jobname = arguments["job_name"].find<string_view>();
    request.schedule = arguments["schedule"].find<string_view>();
    request.command = arguments["command"].find<string_view>();
    request.database = arguments["database"].find<string_view>();
    request.username = arguments["username"].find<string_view>();
    request.active = arguments["active"].find<bool>();
    return request;
}

Datum schedule(FunctionCallInfo call, std::initializer_list<const char*> needed) {
    api::require_writable("cron.schedule()");
    const Arguments arguments(call);
    for (const char* name : needed) {
        if (arguments[name].given.isnull) {
            arguments[name].refuse_null();
        }
    }
    return Int64GetDatum(add_entry(read_request(arguments), IfNamed::redefine));
}

}  // namespace

RECUR_SQL_FUNCTION(recur_cron_schedule) { return schedule(fcinfo, {"schedule", "command"}); }

RECUR_SQL_FUNCTION(recur_cron_schedule_named) {
    return schedule(fcinfo, {"job_name", "schedule", "command"});
}

RECUR_SQL_FUNCTION(recur_cron_alter_job) {
    api::require_writable("cron.alter_job()");
    const Arguments arguments(fcinfo);
    const auto id = arguments["job_id"].get<int64>();
    const Request request = read_request(arguments);
    if (!request.schedule && !request.command && !request.database && !request.username &&
        !request.active.has_value()) {
        ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("no updates specified"),
                errhint("Give at least one of schedule, command, database, username and active."));
    }
    if (request.username && !superuser() &&
        *request.username != GetUserNameFromId(GetUserId(), false)) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be superuser to alter username"),
                errhint("Leave out username, or schedule the job as that role."));
    }
    if (!change_entry(id, request)) {
        ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
                errmsg("Job " INT64_FORMAT " does not exist or you don't own it", id),
                errhint("%s", kSeeJobs));
    }
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_cron_unschedule) {
    api::require_writable("cron.unschedule()");
    const auto id = Arguments(fcinfo)["job_id"].get<int64>();
    if (!remove_entry(id)) {
        ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
                errmsg("could not find valid entry for job " INT64_FORMAT, id),
                errhint("%s", kSeeJobs));
    }
    PG_RETURN_BOOL(true);
}

RECUR_SQL_FUNCTION(recur_cron_unschedule_named) {
    api::require_writable("cron.unschedule()");
    const auto jobname = Arguments(fcinfo)["job_name"].get<string_view>();
    if (!remove_entry(jobname)) {
        ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
                errmsg("could not find valid entry for job '%s'", pg::excerpt(jobname)),
                errhint("%s", kSeeJobs));
    }
    PG_RETURN_BOOL(true);
}

}  // namespace recur::pg_cron
