// A run's row in recur.ranges. Its ids are above after_id, and it goes through three stages:
//
//     waiting   `writers` may still commit a row up to `horizon`
//     safe      they have all ended
//     fixed     the executor has counted the rows, and set last_id
//
// A fixed range with last_id below its horizon has left rows for a job that follows at once.
#pragma once

#include "job/job.h"
#include "pg/array.h"

namespace recur::new_rows {

using table::Row;

inline std::optional<Row> find_range(table::Store& store, int64 run_id) {
    return store.first(range::by_run, {equal(range::run_id, run_id)}, table::kBackward);
}

inline bool is_waiting(const Row& range) {
    return pg::count_elements(range.get(range::writers)) > 0;
}

inline bool is_fixed(const Row& range) { return range.has(range::last_id); }

inline bool is_empty(const Row& range) {
    return range.find(range::last_id) == range.get(range::after_id);
}

// False once the job has been given another table, or none.
inline bool is_of_table(const Row& range, const Row& job) {
    return job.find(job::new_rows_of) == range.get(range::new_rows_of);
}

inline bool has_owner(const Row& range, const Row& other, const table::AnyColumn& owner) {
    return same_value(range::owner, range.datum(range::owner), other.datum(owner));
}

// Visits the schedule's own, and those that a removed namesake has left to it.
template <typename Visit>
void for_each_range(table::Store& store, const Row& schedule, Visit visit) {
    const int64 id = schedule.get(schedule::id);
    store.for_each(range::by_name, {same_as(range::schedule_name, schedule, schedule::name)},
                   [&](Row& range) {
                       if (range.get(range::schedule_id) != id &&
                           has_owner(range, schedule, schedule::owner) &&
                           !jobs::find_schedule(store, range.get(range::schedule_id))) {
                           visit(range);
                       }
                       return table::Next::go_on;
                   });
    store.for_each(range::by_schedule, {equal(range::schedule_id, id)}, [&](Row& range) {
        visit(range);
        return table::Next::go_on;
    });
}

// A safe range, still to be inserted.
inline Row new_range(const Row& job, int64 after_id, int64 horizon) {
    Row range(table::Table::ranges);
    range.copy(range::run_id, job, job::id);
    range.copy(range::schedule_id, job, job::schedule_id);
    range.copy(range::schedule_name, job, job::schedule_name);
    range.copy(range::owner, job, job::owner);
    range.copy(range::new_rows_of, job, job::new_rows_of);
    range.set(range::after_id, after_id);
    range.set(range::horizon, horizon);
    range.set(range::noted_at, pg::now());
    range.set(range::writers, PointerGetDatum(construct_empty_array(TEXTOID)));
    return range;
}

inline void give_no_rows(table::Store& store, const Row& job) {
    Row range = new_range(job, 0, 0);
    range.set(range::last_id, 0);
    store.insert(range);
}

}  // namespace recur::new_rows
