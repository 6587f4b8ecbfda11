// recur.progress(), and what the view recur.running reads.
#include "ipc/progress.h"

#include "api/arguments.h"
#include "api/caller.h"
#include "engine/engine.h"
#include "pg/role.h"

namespace recur::api {
namespace {

void refuse_if_negative(const Argument& argument) {
    if (argument.find<int64>().value_or(0) < 0) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s is out of range", argument.name), errhint("Give 0 or more."));
    }
}

// As the policy on recur.jobs has it.
bool caller_may_see(const ipc::progress::Report& report) {
    return report.database == MyDatabaseId && (has_privs_of_role(GetUserId(), report.owner) ||
                                               has_privs_of_role(GetUserId(), ROLE_PG_MONITOR) ||
                                               has_bypassrls_privilege(GetUserId()));
}

template <typename T>
NullableDatum nullable(const std::optional<T>& value) {
    return {value ? table::to_datum(*value) : 0, !value};
}

void add_row(const ReturnSetInfo& result, const ipc::progress::Report& report) {
    const std::array<NullableDatum, 7> columns{{{Int64GetDatum(report.job_id), false},
                                                {Int32GetDatum(report.attempt), false},
                                                {Int32GetDatum(report.pid), false},
                                                nullable(report.done),
                                                nullable(report.total),
                                                nullable(report.note.get()),
                                                nullable(report.last_message.get())}};
    std::array<Datum, columns.size()> values{};
    std::array<bool, columns.size()> nulls{};
    for (size_t i = 0; i < columns.size(); i++) {
        values[i] = columns[i].value;
        nulls[i] = columns[i].isnull;
    }
    tuplestore_putvalues(result.setResult, result.setDesc, values.data(), nulls.data());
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

RECUR_SQL_FUNCTION(recur_executor_reports) {
    InitMaterializedSRF(fcinfo, 0);
    for (int entry = 0; entry < ipc::progress::entry_count(); entry++) {
        const ipc::progress::Report report = ipc::progress::read(entry);
        if (report.job_id != 0 && caller_may_see(report)) {
            add_row(*castNode(ReturnSetInfo, fcinfo->resultinfo), report);
        }
    }
    return 0;
}

}  // namespace recur::api
