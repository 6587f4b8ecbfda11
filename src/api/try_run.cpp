// recur.try_run().
#include "api/arguments.h"
#include "api/caller.h"
#include "api/result_rows.h"
#include "engine/engine.h"
#include "job/current.h"
#include "pg/role.h"
#include "schedules/repeats.h"
#include "worker/trial.h"

namespace recur::api {
namespace {

using table::Row;

// Not a member of the role, nor a superuser: the job would run in their session.
void require_caller_is_owner(const Row& schedule) {
    require_owner(schedule);
    if (pg::role_oid(schedule.get(schedule::owner)) != GetUserId()) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("only the owner of schedule \"%s\" can try it",
                       pg::c_string(schedule.get(schedule::name))),
                errhint("Run SET ROLE %s first.",
                        quote_identifier(pg::role_name(schedule.get(schedule::owner)))));
    }
}

void report(const Row& job, void* call) {
    add_row(static_cast<FunctionCallInfo>(call), job.datum(job::step), job.datum(job::payload),
            job.datum(job::result), job.datum(job::output));
}

}  // namespace

RECUR_SQL_FUNCTION(recur_try_run) {
    require_writable("recur.try_run()");
    if (jobs::current::job_id() != 0 || jobs::current::is_trial()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("recur.try_run() cannot be called inside a job"),
                errhint("Call it from a test, between BEGIN and ROLLBACK."));
    }
    const Arguments arguments(fcinfo);
    const auto name = arguments["name"].get<std::string_view>();
    const WallTime as_of = checked_instant(arguments["as_of"]).value_or(pg::transaction_start());
    std::optional<Row> first;
    engine::with_store([&](gates::Store& store) {
        auto schedule = store.first(schedule::by_name, {equal(schedule::name, name)});
        if (!schedule) {
            refuse_unknown_schedule(name);
        }
        require_caller_is_owner(*schedule);
        store.detoast(*schedule);
        first = schedules::job_for_latest(store, *schedule, as_of);
    });
    InitMaterializedSRF(fcinfo, 0);
    worker::trial::run(*first, report, fcinfo);
    return 0;
}

}  // namespace recur::api
