// The planner's SQL functions. They read no table.
#include "pg/policy.h"
#include "pg/text.h"
#include "pg/timetable.h"
#include "timetable/words/describe.h"

namespace recur::api {
namespace {

std::string_view text_argument(FunctionCallInfo fcinfo, int position) {
    return pg::text_view(PG_GETARG_DATUM(position));
}

pg::Timetable timetable_argument(FunctionCallInfo fcinfo, int zone_position) {
    return pg::checked_timetable(text_argument(fcinfo, 0),
                                 PG_ARGISNULL(zone_position)
                                     ? std::nullopt
                                     : std::optional(text_argument(fcinfo, zone_position)));
}

WallTime instant_argument(FunctionCallInfo fcinfo, int position, const char* name) {
    const TimestampTz instant = PG_GETARG_TIMESTAMPTZ(position);
    if (TIMESTAMP_NOT_FINITE(instant)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("argument \"%s\" must be finite", name),
                errhint("Use an instant in the years 1 to 9999."));
    }
    return pg::wall_time(instant);
}

void require_argument(FunctionCallInfo fcinfo, int position, const char* name) {
    if (PG_ARGISNULL(position)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("argument \"%s\" must not be null", name),
                errhint("Leave it out to get its default."));
    }
}

Datum instant_or_null(FunctionCallInfo fcinfo, std::optional<WallTime> instant) {
    fcinfo->isnull = !instant;
    return TimestampTzGetDatum(pg::timestamp(instant.value_or(kNever)));
}

struct Upcoming {
    pg::Timetable timetable;
    WallTime after;
};

void start_upcoming(FunctionCallInfo fcinfo, FuncCallContext* call) {
    if (PG_ARGISNULL(0) || PG_ARGISNULL(2)) {
        return;
    }
    require_argument(fcinfo, 1, "count");
    const int count = PG_GETARG_INT32(1);
    if (count < 0) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("count is out of range: %d", count), errhint("Use 0 or more."));
    }
    MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
    auto* upcoming = static_cast<Upcoming*>(palloc(sizeof(Upcoming)));
    *upcoming = {timetable_argument(fcinfo, 3), instant_argument(fcinfo, 2, "after")};
    MemoryContextSwitchTo(caller);
    call->user_fctx = upcoming;
    call->max_calls = count;
}

Datum occurrence_array(const pg::DuePlan& plan) {
    auto* elements = static_cast<Datum*>(palloc(plan.occurrence_count * sizeof(Datum)));
    for (int i = 0; i < plan.occurrence_count; i++) {
        elements[i] = TimestampTzGetDatum(pg::timestamp(plan.occurrences[i]));
    }
    return PointerGetDatum(construct_array(elements, plan.occurrence_count, TIMESTAMPTZOID,
                                           sizeof(TimestampTz), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

// Looked up once for each query: it costs more than the plan.
TupleDesc result_row_type(FunctionCallInfo fcinfo) {
    if (!fcinfo->flinfo->fn_extra) {
        MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
        TupleDesc row_type;
        if (get_call_result_type(fcinfo, nullptr, &row_type) != TYPEFUNC_COMPOSITE) {
            elog(ERROR, "return type must be a row type");
        }
        fcinfo->flinfo->fn_extra = BlessTupleDesc(CreateTupleDescCopy(row_type));
        MemoryContextSwitchTo(caller);
    }
    return static_cast<TupleDesc>(fcinfo->flinfo->fn_extra);
}

}  // namespace

RECUR_SQL_FUNCTION(recur_cron_canonical) {
    return pg::text_datum(pg::canonical_cron(text_argument(fcinfo, 0)));
}

RECUR_SQL_FUNCTION(recur_cron_describe) {
    const auto [cron, rule] = pg::checked_text(text_argument(fcinfo, 0));
    return pg::text_datum((rule ? timetable::describe(*rule) : timetable::describe(cron)).view());
}

RECUR_SQL_FUNCTION(recur_cron_next) {
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
        PG_RETURN_NULL();
    }
    const pg::Timetable timetable = timetable_argument(fcinfo, 2);
    return instant_or_null(fcinfo, pg::next_after(timetable, instant_argument(fcinfo, 1, "after")));
}

RECUR_SQL_FUNCTION(recur_cron_prev) {
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
        PG_RETURN_NULL();
    }
    const pg::Timetable timetable = timetable_argument(fcinfo, 2);
    return instant_or_null(fcinfo,
                           pg::previous_before(timetable, instant_argument(fcinfo, 1, "before")));
}

RECUR_SQL_FUNCTION(recur_cron_upcoming) {
    if (SRF_IS_FIRSTCALL()) {
        start_upcoming(fcinfo, SRF_FIRSTCALL_INIT());
    }
    FuncCallContext* call = SRF_PERCALL_SETUP();
    if (call->call_cntr < call->max_calls) {
        auto* upcoming = static_cast<Upcoming*>(call->user_fctx);
        if (const auto next = pg::next_after(upcoming->timetable, upcoming->after)) {
            upcoming->after = *next;
            SRF_RETURN_NEXT(call, TimestampTzGetDatum(pg::timestamp(*next)));
        }
    }
    SRF_RETURN_DONE(call);
}

RECUR_SQL_FUNCTION(recur_cron_plan) {
    if (PG_ARGISNULL(0) || PG_ARGISNULL(2)) {
        PG_RETURN_NULL();
    }
    require_argument(fcinfo, 4, "catch_up");
    require_argument(fcinfo, 5, "max_backfill");
    const pg::Timetable timetable = timetable_argument(fcinfo, 3);
    const WallTime now = instant_argument(fcinfo, 2, "now");
    const timetable::CatchUp policy = pg::checked_catch_up(text_argument(fcinfo, 4));
    const int max_backfill = pg::checked_max_backfill(PG_GETARG_INT32(5));

    pg::DuePlan plan = {};
    if (!PG_ARGISNULL(1)) {
        const WallTime due_at = instant_argument(fcinfo, 1, "due_at");
        plan = pg::plan_due(timetable, due_at, now, policy, max_backfill);
    }
    std::array values = {occurrence_array(plan),
                         TimestampTzGetDatum(pg::timestamp(plan.next_fire_at.value_or(kNever))),
                         Int64GetDatum(plan.skipped)};
    std::array nulls = {false, !plan.next_fire_at, false};
    return HeapTupleGetDatum(heap_form_tuple(result_row_type(fcinfo), values.data(), nulls.data()));
}

}  // namespace recur::api
