// Reading the rows of recur.steps.
#pragma once

#include "job/job.h"

namespace recur::jobs {

inline int count_rows(table::Store& store, const table::Index& index, const Keys& keys) {
    int count = 0;
    store.for_each(index, keys, [&](const Row& /*unused*/) {
        count++;
        return Next::go_on;
    });
    return count;
}

inline Keys steps_of(const Row& first) { return {same_as(step::run_id, first, job::id)}; }

inline int count_steps(table::Store& store, const Row& first) {
    return count_rows(store, step::by_run, steps_of(first));
}

// Finds the step's jobs.
inline Keys step_of(const Row& step) {
    return {same_as(job::run_id, step, step::run_id), same_as(job::step, step, step::name)};
}

inline bool has_declared_steps(table::Store& store, const Row& job) {
    return store.first(step::by_declarer, {same_as(step::declared_by, job, job::id)}).has_value();
}

}  // namespace recur::jobs
