// Passing ranges on: to the bookmark when their run has succeeded, and to the next run when it has
// ended with nothing committed. The lock for all of this is the row that has the bookmark.
//
// A run can outlast its schedule. Its range then counts for the schedule of the same name and owner
// that has taken its place, or for the row of recur.removed_schedules until there is one.
#pragma once

#include "gates/store.h"
#include "new_rows/ranges.h"

namespace recur::new_rows {

using gates::Store;

// Whether the run may have taken effect, so that its rows can go to no other.
bool has_committed(Store& store, const Row& first);

struct Settled {
    bool is_complete = true;  // false if it met a lock
    int64 holder = 0;         // a run whose rows come next, and that has not succeeded
};

// For a locked schedule. It inserts the job that follows one which has left rows.
Settled settle_ranges(Store& store, Row& schedule);

// For one that has gone. If a namesake has taken its place, that gets a review by `gate`. False if
// it met a lock.
bool settle_removed(Store& store, int64 schedule_id, const gates::Gate& gate);

// False if it is locked.
bool drop_range(Store& store, Row& range);

// Has a job of a locked schedule follow `job` at once, and returns it.
Row follow_up(Store& store, const Row& schedule, const Row& job);

}  // namespace recur::new_rows
