// Pruning finished jobs, their errors and skips.
//
// A row that is past retention but among its schedule's newest ten is marked `kept`, which takes it
// out of the index that pruning scans. Each newer row lets the oldest kept one back in.
#pragma once

#include "table/store.h"

namespace recur::store {

struct History {
    Index by_age;
    Index by_schedule;
    Index kept_by_schedule;
    Instant recorded_at;
    Column<int64> schedule_id;
    Column<Datum> order;  // the second column of both indexes by schedule
    Column<bool> kept;
};

constexpr History kJobHistory{jobs::aging,       jobs::history,     jobs::kept_history,
                              jobs::finished_at, jobs::schedule_id, {jobs::id.position},
                              jobs::kept};
constexpr History kSkipHistory{skips::aging,       skips::history,     skips::kept_history,
                               skips::recorded_at, skips::schedule_id, {skips::first_at.position},
                               skips::kept};

// False if the schedule keeps nothing that could be released now.
bool release_oldest_kept(Store& store, const History& history, int64 schedule_id);

// Deals with a small batch of what is past recur.retention. True if more may be left.
bool prune(Store& store);

// Deletes a locked row, with the errors of a job.
void erase(Store& store, const Row& row);

}  // namespace recur::store
