// Pruning finished runs, skips and changes.
//
// A row that is past recur.retention but must stay is marked `kept`, which takes it out of the
// index that pruning scans. Each newer row lets the oldest kept one back in. A schedule with a
// retention of its own has its history walked separately. That shortens only the history of
// successes.
#pragma once

#include "gates/store.h"

namespace recur::upkeep {

using namespace gates;

struct History {
    const table::Index& by_age;
    const table::Index& by_schedule;
    const table::Index& kept_by_schedule;
    const table::Time& recorded_at;
    const table::Bigint& schedule_id;
    const table::AnyColumn& order;  // the second column of both indexes by schedule
    const table::Flag& kept;
    const table::Text& schedule_name;
    const table::Opaque& owner;
};

inline constexpr History kJobHistory{job::aging,       job::history,       job::kept_history,
                                     job::finished_at, job::schedule_id,   job::id,
                                     job::kept,        job::schedule_name, job::owner};
inline constexpr History kSkipHistory{skip::aging,       skip::history,       skip::kept_history,
                                      skip::recorded_at, skip::schedule_id,   skip::first_at,
                                      skip::kept,        skip::schedule_name, skip::owner};
inline constexpr History kChangeHistory{
    schedule_change::aging,      schedule_change::history,       schedule_change::kept_history,
    schedule_change::changed_at, schedule_change::schedule_id,   schedule_change::changed_at,
    schedule_change::kept,       schedule_change::schedule_name, schedule_change::owner};
inline constexpr std::array kHistories{&kJobHistory, &kSkipHistory, &kChangeHistory};

// Lets the oldest kept run go when a newer one ends.
extern const Watcher& kKeptHistory;

// False if the schedule keeps nothing that could be released now.
bool release_oldest_kept(Store& store, const History& history, int64 schedule_id);

// For a schedule that has gone, or whose reasons to keep rows have changed.
void release_all_kept(Store& store, int64 schedule_id);

// Gives a locked schedule's finished runs, skips and changes its present name and owner.
void relabel_history(Store& store, const Row& schedule);

// One round of pruning, in batches.
class Pruning {
public:
    // True if more may be left.
    bool do_batch(Store& store);

    // The shortest retention that it has met. Nothing if all history is kept.
    [[nodiscard]] std::optional<Duration> shortest_retention() const { return shortest_; }

private:
    bool prune_by_setting(Store& store);
    bool prune_by_schedule(Store& store);

    int prune_schedule(Store& store, const History& history, const Row& schedule, WallTime now);

    int64 next_schedule_ = PG_INT64_MIN;
    int64 next_job_ = PG_INT64_MIN;  // of that schedule
    std::optional<Duration> shortest_;
};

}  // namespace recur::upkeep
