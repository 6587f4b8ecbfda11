// What a job tells its executor, and what recur.running and recur.health() read of the executors.
#include "ipc/progress.h"

#include "api/arguments.h"
#include "api/caller.h"
#include "api/result_rows.h"
#include "engine/engine.h"
#include "ipc/departures.h"
#include "job/current.h"
#include "pg/role.h"

namespace recur::api {
namespace {

void refuse_if_negative(const Argument& argument) {
    if (argument.find<int64>().value_or(0) < 0) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is out of range", argument.name), errhint("Give 0 or more."));
    }
}

// An executor is terminated two seconds after its job was told to stop.
constexpr int kSecondsUntilUnstoppable = 4;

// As the policy on recur.jobs has it.
bool caller_may_see(Oid owner) {
    return has_privs_of_role(GetUserId(), owner) ||
           has_privs_of_role(GetUserId(), ROLE_PG_MONITOR) || has_bypassrls_privilege(GetUserId());
}

template <typename Visit>
void for_each_running_job(Visit visit) {
    for (int entry = 0; entry < ipc::progress::entry_count(); entry++) {
        const ipc::progress::Report report = ipc::progress::read(entry);
        if (report.job_id != 0 && report.database == MyDatabaseId && caller_may_see(report.owner)) {
            visit(report);
        }
    }
}

}  // namespace

RECUR_SQL_FUNCTION(recur_progress) {
    engine::with_store([](gates::Store& store) { require_current_job(store, "recur.progress()"); });
    const Arguments arguments(fcinfo);
    refuse_if_negative(arguments["done"]);
    refuse_if_negative(arguments["total"]);
    ipc::progress::set(arguments["done"].get<int64>(), arguments["total"].find<int64>(),
                       arguments["note"].find<std::string_view>());
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_safe_to_repeat) {
    engine::with_store(
        [](gates::Store& store) { require_current_job(store, "recur.safe_to_repeat()"); });
    jobs::current::declare_safe_to_repeat();
    PG_RETURN_VOID();
}

RECUR_SQL_FUNCTION(recur_executor_reports) {
    InitMaterializedSRF(fcinfo, 0);
    for_each_running_job([&](const ipc::progress::Report& report) {
        add_row(fcinfo, report.job_id, report.attempt, report.pid, report.done, report.total,
                report.note.get(), report.last_message.get());
    });
    return 0;
}

RECUR_SQL_FUNCTION(recur_unstoppable_jobs) {
    InitMaterializedSRF(fcinfo, 0);
    for_each_running_job([&](const ipc::progress::Report& report) {
        if (report.seconds_since_stop >= kSecondsUntilUnstoppable) {
            add_row(fcinfo, report.job_id, report.pid, report.seconds_since_stop);
        }
    });
    return 0;
}

RECUR_SQL_FUNCTION(recur_executor_departures) {
    namespace departures = ipc::departures;
    InitMaterializedSRF(fcinfo, 0);
    List* tallies = departures::read();
    ListCell* cell = nullptr;
    foreach (cell, tallies) {
        const auto& tally = *static_cast<departures::Tally*>(lfirst(cell));
        const char* owner = GetUserNameFromId(tally.owner, true);
        const std::string_view name = NameStr(tally.cause.name);
        if (owner != nullptr && caller_may_see(tally.owner)) {
            add_row(fcinfo, DirectFunctionCall1(namein, CStringGetDatum(owner)),
                    departures::kReasonNames[static_cast<int>(tally.cause.reason)],
                    name.empty() ? std::nullopt : std::optional(name), tally.count, tally.last_at,
                    tally.frequent_at);
        }
    }
    return 0;
}

}  // namespace recur::api
