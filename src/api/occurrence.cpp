// occurrence(), which tells a schedule's job what it is for.
#include "api/caller.h"
#include "engine/engine.h"
#include "job/job.h"
#include "schedules/definition.h"
#include "schedules/periods.h"
#include "schedules/removed.h"

namespace recur::api {

using gates::Store;
using jobs::Row;

namespace {

[[noreturn]] void refuse_without_period(const Row& job) {
    ereport(
        ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
        errmsg("job " INT64_FORMAT " has no occurrence", job.get(job::id)),
        job.has(job::schedule_id)
            ? errhint("It was enqueued before version 0.3.0, or while its schedule could not be "
                      "planned. Use recur.rerun() to get a job that has one.")
            : errhint("Only a schedule's jobs and their steps have one. Put what a job from "
                      "recur.enqueue() must know in its payload."));
}

// The job may have outlived its schedule, which a namesake may have followed.
std::optional<std::string_view> zone_of(Store& store, const Row& job) {
    if (const auto schedule = jobs::find_schedule(store, job.get(job::schedule_id))) {
        return schedule->get(schedule::time_zone);
    }
    const std::string_view name = job.get(job::schedule_name);
    if (const auto removed = schedules::find_removed(store, name, job.get(job::owner))) {
        return removed->get(removed_schedule::time_zone);
    }
    const auto namesake = schedules::find_schedule(store, name);
    return namesake && caller_acts_for(namesake->get(schedule::owner))
               ? namesake->find(schedule::time_zone)
               : std::nullopt;
}

}  // namespace

RECUR_SQL_FUNCTION(recur_occurrence) {
    TupleDesc row_type;
    if (get_call_result_type(fcinfo, nullptr, &row_type) != TYPEFUNC_COMPOSITE) {
        elog(ERROR, "return type must be a row type");
    }
    HeapTuple result = nullptr;
    engine::with_store([&](Store& store) {
        const Row job = require_current_job(store, "recur.occurrence()");
        const auto period = schedules::period_of(job);
        if (!period) {
            refuse_without_period(job);
        }
        const auto zone = zone_of(store, job);
        std::array values{DateADTGetDatum(period->day), table::to_datum(period->start),
                          table::to_datum(period->end), table::to_datum(zone.value_or(""))};
        std::array nulls{false, false, false, !zone};
        result = heap_form_tuple(BlessTupleDesc(row_type), values.data(), nulls.data());
    });
    return HeapTupleGetDatum(result);
}

}  // namespace recur::api
