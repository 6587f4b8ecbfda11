// A stored schedule's occurrences, for upcoming, forecast, status and health. Each function takes a
// row of recur.schedules, and gets its timetable as the scheduler does.
#include "api/arguments.h"
#include "engine/engine.h"
#include "pg/array.h"
#include "schedules/own_jobs.h"
#include "schedules/periods.h"
#include "timetable/words/describe.h"

namespace recur::api {

using jobs::Row;

namespace {

// Nothing for a row that the table could not hold, which a caller is free to make up.
std::optional<Row> schedule_argument(FunctionCallInfo fcinfo) {
    // An earlier release's views call these too, with its own row type.
    table::catalog::require_own_version();
    HeapTupleHeader given = PG_GETARG_HEAPTUPLEHEADER(0);
    Row row(jobs::Table::schedules);
    for (const table::AnyColumn& column : std::initializer_list<table::AnyColumn>{
             schedule::name, schedule::cron, schedule::time_zone, schedule::starts_at,
             schedule::ends_at, schedule::calendar, schedule::when_closed, schedule::spread,
             schedule::next_fire_at, schedule::last_due_at, schedule::last_day}) {
        NullableDatum datum;
        datum.value = GetAttributeByName(given, column.name, &datum.isnull);
        row.set_datum(column, datum);
    }
    const bool is_whole = row.has(schedule::name) && row.has(schedule::cron) &&
                          row.has(schedule::time_zone) && row.has(schedule::when_closed);
    return is_whole ? std::optional(row) : std::nullopt;
}

std::optional<pg::Timetable> find_timetable(const std::optional<Row>& schedule) {
    std::optional<pg::Timetable> found;
    if (schedule) {
        engine::with_store(
            [&](gates::Store& store) { found = schedules::timetable_of(store, *schedule); });
    }
    return found;
}

[[noreturn]] void refuse_broken(const std::optional<Row>& schedule) {
    const char* problem = "the row is not a schedule";
    if (schedule) {
        engine::with_store([&](gates::Store& store) {
            problem = schedules::describe_timing_problem(store, *schedule);
        });
    }
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("%s", problem),
            errhint("Mend the schedule with recur.alter_schedule()."));
}

struct Listing {
    Row schedule;
    pg::Timetable timetable;
    WallTime after;
};

void start_listing(FunctionCallInfo fcinfo, FuncCallContext* call) {
    MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
    call->max_calls = checked_count({"count", fcinfo->args[1]}, 0);
    const WallTime after = *checked_instant({"after", fcinfo->args[2]});
    const auto schedule = schedule_argument(fcinfo);
    const auto timetable = find_timetable(schedule);
    if (!timetable) {
        refuse_broken(schedule);
    }
    // Only the row's times are read later, and those are passed by value.
    auto* listing = static_cast<Listing*>(palloc(sizeof(Listing)));
    *listing = {*schedule, *timetable, after};
    call->user_fctx = listing;
    MemoryContextSwitchTo(caller);
}

}  // namespace

RECUR_SQL_FUNCTION(recur_describe_schedule) {
    const auto schedule = schedule_argument(fcinfo);
    const auto text = schedule ? pg::find_text(schedule->get(schedule::cron)) : std::nullopt;
    if (!text) {
        PG_RETURN_NULL();
    }
    timetable::Text words =
        text->rule ? timetable::describe(*text->rule) : timetable::describe(text->cron);
    if (const auto calendar = schedule->find(schedule::calendar)) {
        const std::string_view when_closed = schedule->get(schedule::when_closed);
        if (text->rule && !text->rule->positions.empty()) {
            words << "; counting open days in ";
        } else if (when_closed == "skip") {
            words << "; not on closed days in ";
        } else {
            words << "; if closed, on the " << when_closed << " open day in ";
        }
        words << '"' << *calendar << '"';
    }
    return pg::text_datum(words.view());
}

RECUR_SQL_FUNCTION(recur_can_fire) {
    PG_RETURN_BOOL(find_timetable(schedule_argument(fcinfo)).has_value());
}

RECUR_SQL_FUNCTION(recur_has_finished) {
    const auto schedule = schedule_argument(fcinfo);
    PG_RETURN_BOOL(schedule && schedules::has_finished(*schedule));
}

RECUR_SQL_FUNCTION(recur_next_occurrence) {
    const auto schedule = schedule_argument(fcinfo);
    const auto timetable = find_timetable(schedule);
    const WallTime after = pg::wall_time(PG_GETARG_TIMESTAMPTZ(1));
    auto next = timetable ? pg::next_after(*timetable, after) : std::nullopt;
    // health() asks whether next_fire_at is too late, so only a calendar, or a day that has had its
    // run, may excuse a gap before it.
    if (next && (timetable->calendar ||
                 schedules::day_named(*timetable, *next) <= schedule->find(schedule::last_day))) {
        next = schedules::next_to_fire(*schedule, *timetable, after);
    }
    fcinfo->isnull = !next;
    return table::to_datum(next.value_or(kNever));
}

RECUR_SQL_FUNCTION(recur_list_occurrences) {
    if (SRF_IS_FIRSTCALL()) {
        start_listing(fcinfo, SRF_FIRSTCALL_INIT());
    }
    FuncCallContext* call = SRF_PERCALL_SETUP();
    auto* listing = static_cast<Listing*>(call->user_fctx);
    if (call->call_cntr < call->max_calls) {
        if (const auto next =
                schedules::next_to_fire(listing->schedule, listing->timetable, listing->after)) {
            listing->after = *next;
            SRF_RETURN_NEXT(call, table::to_datum(*next));
        }
    }
    SRF_RETURN_DONE(call);
}

// A run is counted where its job is due, so spread shows. Each slot is counted whole, so an
// every-second schedule costs no more than an hourly one.
RECUR_SQL_FUNCTION(recur_runs_by_slot) {
    InitMaterializedSRF(fcinfo, 0);
    const auto schedule = schedule_argument(fcinfo);
    const auto timetable = find_timetable(schedule);
    if (!timetable || !schedule->has(schedule::next_fire_at)) {
        return 0;
    }
    const Duration offset = schedules::spread_offset(*schedule);
    const auto occurrence_by = [&](WallTime due) { return pg::instant_of(add(due, -offset)); };
    const timetable::Instant last = occurrence_by(pg::wall_time(PG_GETARG_TIMESTAMPTZ(2)));
    const timetable::Instant counted =
        std::max(occurrence_by(pg::wall_time(PG_GETARG_TIMESTAMPTZ(1))),
                 pg::instant_from(schedule->get(schedule::next_fire_at)) - 1);
    auto next = timetable::next_after(*timetable, counted);

    int number = 0;
    const auto close_slot = [&](timetable::Instant end) {
        CHECK_FOR_INTERRUPTS();
        if (next && *next <= end) {
            const auto* set = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
            std::array values{Int32GetDatum(number), Int64GetDatum(timetable::count_occurrences(
                                                         *timetable, *next - 1, end))};
            std::array nulls{false, false};
            tuplestore_putvalues(set->setResult, set->setDesc, values.data(), nulls.data());
            next = timetable::next_after(*timetable, end);
        }
        number++;
    };
    pg::for_each_element(PG_GETARG_DATUM(3), [&](NullableDatum edge) {
        const WallTime start = Argument{"an edge", edge}.get<WallTime>();
        close_slot(std::min(occurrence_by(add(start, -1us)), last));
    });
    close_slot(last);
    return 0;
}

}  // namespace recur::api
