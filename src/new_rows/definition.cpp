#include "new_rows/definition.h"

#include "gates/events.h"
#include "job/options.h"
#include "new_rows/bookmarks.h"
#include "new_rows/gates.h"
#include "new_rows/renames.h"
#include "new_rows/source.h"
#include "pg/handler.h"
#include "pg/query.h"
#include "pg/role.h"
#include "pg/user_table.h"
#include "schedules/saving.h"

namespace recur::new_rows {

using namespace gates;

namespace {

// The wait for a run is no wait for a lock, so the deadlock detector would not end it.
constexpr Duration kPatience = 10s;
constexpr Duration kPause = 10ms;

void refuse_combination(const char* other, const char* hint) {
    raise_problem({psprintf("new_rows_of cannot be combined with %s", other), hint},
                  ERRCODE_INVALID_PARAMETER_VALUE);
}

void check_combinations(const Row& definition) {
    if (definition.get(schedule::overlap) == overlap::allow) {
        refuse_combination(
            "overlap \"allow\"",
            "Each run starts where the last has ended. To share one run's rows among "
            "executors, give it steps.");
    }
    if (definition.has(schedule::queue)) {
        refuse_combination("queue",
                           "An outside worker cannot call recur.new_rows(). Give a command that "
                           "enqueues a job for each new row.");
    }
    if (pg::names_batch_handler(definition.find(schedule::handler).value_or(""))) {
        refuse_combination("a batch handler", "Give a handler that takes one payload.");
    }
}

Source checked_source(std::string_view table, Oid owner) {
    const Source source = *find_source(table, owner, true);
    if (source.problem) {
        raise_problem(*source.problem, ERRCODE_INVALID_PARAMETER_VALUE);
    }
    return source;
}

void warn_about(const Source& source, const char* table, std::optional<int64> highest) {
    const char* column = quote_identifier(source.column);
    const pg::Storage storage = *pg::storage_of(source.table, source.column, AccessShareLock, true);
    if (storage.indexed < storage.tables) {
        ereport(NOTICE,
                errmsg("table %s has no index on %s, so each job reads all of it", table, column),
                errhint("Run CREATE INDEX ON %s (%s).", table, column));
    }
    if (highest > source.last_id) {
        ereport(WARNING, errmsg("table %s has ids that its sequence has not given out", table),
                errdetail("Those above " INT64_FORMAT
                          " are not new rows until the sequence passes them.",
                          source.last_id),
                errhint("Run SELECT setval(%s, " INT64_FORMAT ").",
                        quote_literal_cstr(pg::qualified_table_name(source.sequence)), *highest));
    }
    if (get_rel_persistence(source.sequence) == RELPERSISTENCE_UNLOGGED) {
        ereport(
            WARNING, errmsg("the sequence of table %s is unlogged", table),
            errdetail(
                "A crash takes it back to its start, and rows below the bookmark are then missed."),
            errhint("Run ALTER SEQUENCE %s SET LOGGED.",
                    pg::qualified_table_name(source.sequence)));
    }
}

// A table may have been given rows below its sequence's range, such as one with the id 0.
int64 before_first_row(const char* table, Oid owner) {
    Source source = checked_source(table, owner);
    if (const auto problem = problem_with_partitions(source)) {
        raise_problem(*problem, ERRCODE_INVALID_PARAMETER_VALUE);
    }
    std::optional<int64> lowest;
    std::optional<int64> highest;
    pg::with_queries([&] {
        const char* column = quote_identifier(source.column);
        const pg::Rows rows = pg::query(
            psprintf("SELECT pg_catalog.min(%s)::bigint, pg_catalog.max(%s)::bigint FROM %s",
                     column, column, table));
        lowest = rows.integer(0);
        highest = rows.integer(1);
    });
    // Again, since writers have gone on meanwhile.
    source = checked_source(table, owner);
    warn_about(source, table, highest);
    return std::max(std::min(source.least_id, lowest.value_or(source.least_id)), PG_INT64_MIN + 1) -
           1;
}

// Takes a range from a job that has not used it. Returns the run if that cannot be done.
std::optional<Row> take_back(Store& store, Row& range) {
    auto first = find_job(store, range.get(range::run_id));
    const auto is_unused = [&](const Row& job) {
        return is_pending(job) && !(is_fixed(range) && has_committed(store, job));
    };
    if (first && lock_job_if(store, *first, Wait::yes, is_unused) != Lock::taken) {
        return first;
    }
    if (first && !is_held_in_front(store, kWritersGate, *first)) {
        block(store, *first, kWriters);
    }
    if (store.lock(range, Wait::yes) == Lock::taken) {
        store.remove(range);
    }
    return std::nullopt;
}

// False while a run is reading its rows, or has only just ended.
bool take_back_ranges(Store& store, Row& schedule, bool is_last_try) {
    bool is_free = settle_ranges(store, schedule).is_complete;
    for_each_range(store, schedule, [&](Row& range) {
        const bool counts = !is_empty(range) &&
                            range.get(range::new_rows_of) == schedule.get(schedule::new_rows_of);
        const auto run = counts ? take_back(store, range) : std::nullopt;
        if (!run) {
            return;
        }
        is_free = false;
        const bool is_stuck = run_has_ended(*run) && has_committed(store, *run) &&
                              outcome_of(*run) != name_of(State::succeeded);
        if (is_stuck || is_last_try) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("the bookmark cannot move while %s holds new rows", describe_job(*run)),
                    is_stuck ? errhint("Finish that run with recur.retry() or recur.mark_done().")
                             : errhint("Pause the schedule, and wait for that run to end."));
        }
    });
    return is_free;
}

}  // namespace

void check_definition(Row& wanted, const Row* existing) {
    if (!wanted.has(schedule::new_rows_of)) {
        wanted.set(schedule::bookmark, std::nullopt);
        return;
    }
    check_combinations(wanted);
    const auto is_as_before = [&](const table::AnyColumn& column) {
        return existing != nullptr && same_value(column, wanted, *existing);
    };
    const Oid owner = pg::role_oid(wanted.get(schedule::owner));
    if (is_as_before(schedule::new_rows_of) && is_as_before(schedule::owner)) {
        return;
    }
    pg::require_may_become(owner);
    pg::as_role(owner, [&] {
        const char* table = pg::qualified_table_name(pg::checked_table(
            "new_rows_of", pg::c_string(wanted.get(schedule::new_rows_of)), ACL_SELECT));
        wanted.set(schedule::new_rows_of, table);
        if (is_as_before(schedule::new_rows_of)) {
            checked_source(table, owner);
        } else {
            wanted.set(schedule::bookmark, before_first_row(table, owner));
        }
    });
}

void after_change(Store& store, const Row& schedule) {
    if (store.first(range::by_schedule, {same_as(range::schedule_id, schedule, schedule::id)})) {
        store.note({&kWritersGate, schedule.get(schedule::id)});
    }
}

void set_bookmark(Store& store, Row& schedule, int64 last_id) {
    if (!schedule.has(schedule::new_rows_of)) {
        raise_problem({psprintf("schedule \"%s\" has no bookmark",
                                pg::c_string(schedule.get(schedule::name))),
                       "Only a schedule with new_rows_of has one."},
                      ERRCODE_INVALID_PARAMETER_VALUE);
    }
    const Source source = *find_source(schedule.get(schedule::new_rows_of),
                                       pg::role_oid(schedule.get(schedule::owner)), true);
    if (!source.problem && last_id > source.last_id) {
        raise_problem({"last_id is beyond the ids that the table's sequence has given out",
                       psprintf("Give " INT64_FORMAT " or less.", source.last_id)},
                      ERRCODE_INVALID_PARAMETER_VALUE);
    }
    const SteadyTime give_up_at = pg::steady_now() + kPatience;
    while (!take_back_ranges(store, schedule, pg::steady_now() > give_up_at)) {
        CHECK_FOR_INTERRUPTS();
        pg_usleep(kPause.count());
    }
    schedule.set(schedule::bookmark, last_id);
    schedules::save_schedule(store, schedule);
    store.note({&kWritersGate, schedule.get(schedule::id)});
}

}  // namespace recur::new_rows
