// The gate for limits.
//
// Nothing is stored for a place: it is taken by a row that is running, so no crash can leak one. A
// job starts only under its key's lock, after a count of those rows that includes the uncommitted
// ones (limit_places.h). That alone keeps a limit from being exceeded.
//
// Blocking is what keeps a full key out of the workers' way. About as many of a key's due jobs are
// ready as there are free places, and the rest are blocked. The ready ones reserve nothing outside
// their own queue or owner, so a queue that nobody serves keeps no other job out.
#pragma once

#include "gates/store.h"

namespace recur::gates {

extern const Gate& kLimitGate;
constexpr Blocker kLimit = "limit";

// Reviews every key of a limit.
extern const Watcher& kWholeLimit;

inline std::optional<Row> find_limit(Store& store, std::string_view name) {
    return store.first(limit::by_name, {equal(limit::name, name)}, table::kBackward);
}

// The jobs of one key that the same workers would start: those of one queue and owner.
inline Keys rivals_of(const Row& job, Blocker gate) {
    return {same_as(job::limit_name, job), blocked_by(gate), same_as(job::limit_key, job),
            same_as(job::queue, job), same_as(job::owner, job)};
}

// Whether a job that has passed the other gates must wait for its limit.
Blocker limit_blocker(Store& store, const Row& job);

// A place may come free after the claimer has read the clock. Unless the job's start is put off to
// match, the history shows more jobs at once than there were. The jobs of a batch share one time.
enum class StartTime : uint8 { when_placed, as_given };

// Carries out `start` for a locked job with a limit. False, with nothing written, if no place is
// sure to be free for it.
bool start_within_limit(Store& store, Row& job, const Transition& start, StartTime time);

}  // namespace recur::gates
