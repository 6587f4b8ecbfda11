// unschedule, pause, resume, trigger_now, rerun and tick.
#include "api/arguments.h"
#include "api/caller.h"
#include "engine/engine.h"
#include "schedules/definition.h"
#include "schedules/firing.h"

namespace recur::api {

using gates::Store;
using jobs::Row;

namespace {

// Calls `change` with the schedule that the call names, locked. False if there is none.
template <typename Change>
bool with_named_schedule(FunctionCallInfo call, const char* function, Change change) {
    require_writable(function);
    const auto name = checked_name(Arguments(call)["name"]);
    bool found = false;
    engine::with_store([&](Store& store) {
        std::optional<Row> schedule;
        // It may be removed or renamed while this waits for its lock.
        while ((schedule = schedules::find_schedule(store, name)) &&
               !(lock_as_owner(store, *schedule) && schedule->get(schedule::name) == name)) {
        }
        found = schedule.has_value();
        if (found) {
            change(store, *schedule);
        }
    });
    return found;
}

template <typename Change>
void with_existing_schedule(FunctionCallInfo call, const char* function, Change change) {
    if (!with_named_schedule(call, function, change)) {
        refuse_unknown_schedule(Arguments(call)["name"].get<std::string_view>());
    }
}

template <typename Result>
Datum change_existing(FunctionCallInfo call, const char* function, Result (*change)(Store&, Row&)) {
    Result result{};
    with_existing_schedule(call, function,
                           [&](Store& store, Row& schedule) { result = change(store, schedule); });
    return table::to_datum(result);
}

void add_id(int64 id, void* result) {
    const auto* set = static_cast<ReturnSetInfo*>(result);
    Datum value = Int64GetDatum(id);
    bool is_null = false;
    tuplestore_putvalues(set->setResult, set->setDesc, &value, &is_null);
}

}  // namespace

RECUR_SQL_FUNCTION(recur_unschedule) {
    PG_RETURN_BOOL(with_named_schedule(fcinfo, "recur.unschedule()", schedules::unschedule));
}

RECUR_SQL_FUNCTION(recur_pause) {
    return change_existing(fcinfo, "recur.pause()", schedules::pause);
}

RECUR_SQL_FUNCTION(recur_resume) {
    return change_existing(fcinfo, "recur.resume()", schedules::resume);
}

RECUR_SQL_FUNCTION(recur_trigger_now) {
    return change_existing(fcinfo, "recur.trigger_now()", schedules::trigger_now);
}

RECUR_SQL_FUNCTION(recur_rerun) {
    const Arguments arguments(fcinfo);
    checked_instant(arguments["first_at"]);
    const auto first_at = arguments["first_at"].get<WallTime>();
    const WallTime last_at = checked_instant(arguments["last_at"]).value_or(first_at);
    if (last_at < first_at) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("last_at is before first_at"), errhint("Give the earlier time first."));
    }
    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    with_existing_schedule(fcinfo, "recur.rerun()", [&](Store& store, Row& schedule) {
        schedules::rerun(store, schedule, first_at, last_at, add_id, fcinfo->resultinfo);
    });
    if (tuplestore_tuple_count(castNode(ReturnSetInfo, fcinfo->resultinfo)->setResult) == 0) {
        ereport(
            NOTICE, errmsg("the schedule has no past occurrence in that range"),
            errhint("A date alone means its midnight. For a whole day, give its end as last_at."));
    }
    return 0;
}

RECUR_SQL_FUNCTION(recur_tick) {
    if (!superuser()) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be superuser to call recur.tick()"),
                errhint("Use recur.trigger_now() to run one of your schedules."));
    }
    require_writable("recur.tick()");
    const WallTime now = checked_instant(Arguments(fcinfo)["now"]).value_or(pg::now());
    int64 enqueued = 0;
    engine::with_store([&](Store& store) { enqueued = schedules::tick(store, now); });
    PG_RETURN_INT64(enqueued);
}

}  // namespace recur::api
