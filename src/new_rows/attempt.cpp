#include "new_rows/attempt.h"

#include "job/current.h"
#include "job/position.h"
#include "new_rows/ranges.h"
#include "new_rows/source.h"
#include "pg/query.h"
#include "pg/role.h"

namespace recur::new_rows {
namespace {

constexpr int64 kMostRows = 100000;

// If nearly all of a stretch's last ids have a row, its rows are not worth counting.
constexpr int64 kProbedIds = 1000;
constexpr int64 kLeastFound = 900;

class Ids {
public:
    Ids(std::string_view table, const char* column)
        : column_(quote_identifier(column)),
          from_(psprintf("FROM %s WHERE %s OPERATOR(pg_catalog.>) $1 AND %s "
                         "OPERATOR(pg_catalog.<=) $2",
                         pg::c_string(table), column_, column_)) {}

    [[nodiscard]] std::optional<int64> highest(int64 after, int64 last) const {
        return ask(psprintf("SELECT pg_catalog.max(%s)::bigint %s", column_, from_), after, last);
    }

    // Where a job's rows end. It counts rows and not ids, so a jump of the sequence costs nothing.
    [[nodiscard]] int64 end_of_share(int64 after, int64 last) const {
        if (static_cast<uint64>(last) - static_cast<uint64>(after) <= kMostRows) {
            return last;
        }
        const int64 end = after + kMostRows;
        if (ask(psprintf("SELECT pg_catalog.count(*) %s", from_), end - kProbedIds, end) >=
            kLeastFound) {
            return end;
        }
        return ask(psprintf("SELECT id::bigint FROM (SELECT %s %s ORDER BY 1 OFFSET " INT64_FORMAT
                            " LIMIT 1) found (id)",
                            column_, from_, kMostRows - 1),
                   after, last)
            .value_or(last);
    }

private:
    static std::optional<int64> ask(const char* sql, int64 after, int64 last) {
        return pg::query(sql, {{INT8OID, Int64GetDatum(after)}, {INT8OID, Int64GetDatum(last)}})
            .integer(0);
    }

    const char* column_;
    const char* from_;
};

// The bookmark goes only as far as a row has been seen. While a restore is loading the table, say,
// the horizon is ahead of rows that are still to come.
void count_rows(Row& range, const Source& source) {
    const int64 after = range.get(range::after_id);
    int64 horizon = range.get(range::horizon);
    int64 last = after;
    if (horizon > after) {
        pg::with_queries([&] {
            const Ids ids(range.get(range::new_rows_of), source.column);
            // Without statistics the planner would rather sort all the waiting rows, for each job.
            last = pg::with_settings({{"enable_sort", "off"}, {"jit", "off"}}, [&] {
                horizon = ids.highest(after, horizon).value_or(after);
                return ids.end_of_share(after, horizon);
            });
        });
    }
    range.set(range::horizon, horizon);
    range.set(range::last_id, last);
}

std::optional<int64> bookmark_of(gates::Store& store, const Row& job) {
    const auto schedule = jobs::find_schedule(store, job.get(job::schedule_id));
    return schedule ? schedule->find(schedule::bookmark) : std::nullopt;
}

Source require_source(const Row& job, std::optional<int64> bookmark) {
    const Source source =
        *find_source(job.get(job::new_rows_of), pg::role_oid(job.get(job::owner)), true);
    if (const auto problem = problem_of(source, bookmark)) {
        raise_problem(*problem, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE);
    }
    return source;
}

}  // namespace

Start fix_range(gates::Store& store, int64 job_id) {
    const auto job = jobs::find_job(store, job_id);
    if (!job) {
        return Start::too_early;
    }
    auto range = find_range(store, job_id);
    if (range && !is_of_table(*range, *job)) {
        return Start::too_early;
    }
    if (!range || !is_fixed(*range)) {
        const Source source = require_source(*job, bookmark_of(store, *job));

        if (!range || is_waiting(*range) || range->get(range::horizon) > source.last_id ||
            store.lock_version(*range, table::Wait::no) != table::Lock::taken) {
            return Start::too_early;
        }
        PushActiveSnapshot(GetTransactionSnapshot());
        count_rows(*range, source);
        PopActiveSnapshot();
        if (!is_empty(*range)) {
            store.update(*range);
        }
    }
    return is_empty(*range) ? Start::no_rows : Start::with_rows;
}

bool has_rows_past_bookmark(gates::Store& store, const Row& job) {
    const auto bookmark = bookmark_of(store, job);
    const Ids ids(job.get(job::new_rows_of), require_source(job, bookmark).column);
    bool found = false;
    PushActiveSnapshot(GetTransactionSnapshot());
    pg::with_queries([&] { found = ids.highest(bookmark.value_or(0), PG_INT64_MAX).has_value(); });
    PopActiveSnapshot();
    return found;
}

std::optional<Row> find_taker(gates::Store& store, const Row& job) {
    if (!job.has(job::schedule_id)) {
        return std::nullopt;
    }
    const auto first = job.has(job::run_id) ? jobs::find_job(store, job.get(job::run_id)) : job;
    return first && first->has(job::new_rows_of) ? first : std::nullopt;
}

void before_reading(gates::Store& store, const Row& job) {
    const auto position = jobs::position::find(store, job);
    if (jobs::current::wishes().snooze || (position && position->has(job_position::snooze))) {
        raise_problem({"recur.new_rows() cannot be called after recur.snooze()",
                       "The next attempt would be given the same rows again."},
                      ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE);
    }
    jobs::current::forbid_snooze(
        "It has called recur.new_rows(), and would be given the same rows again.");
}

void before_snooze(gates::Store& store, const Row& job) {
    const auto position = find_taker(store, job) ? jobs::position::find(store, job) : std::nullopt;
    if (position && position->get(job_position::statements) > 0 &&
        position->get(job_position::first_attempt) != job.get(job::attempt)) {
        jobs::current::forbid_snooze(
            "It goes on from an earlier attempt, which may have called recur.new_rows().");
    }
}

}  // namespace recur::new_rows
