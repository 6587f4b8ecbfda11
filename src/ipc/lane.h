// A lane is the work that one kind of worker does in one place: a database's scheduling, one
// owner's jobs in a database, or the queues that a companion serves there. It is the unit of
// wake-ups and of fairness.
#pragma once

#include "base/worker_kind.h"
#include "pg/clock.h"
#include "pg/postgres.h"
#include "pg/queue_service.h"

namespace recur::ipc {

using Kind = WorkerKind;

struct LaneKey {
    Oid database;
    Oid owner;
    Kind kind;
    pg::QueuePrefix prefix{};  // of a companion

    bool operator==(const LaneKey& other) const {
        return database == other.database && owner == other.owner && kind == other.kind &&
               prefix == other.prefix;
    }
};

inline LaneKey scheduler_lane(Oid database) { return {database, InvalidOid, Kind::scheduler}; }
inline LaneKey executor_lane(Oid database, Oid owner) { return {database, owner, Kind::executor}; }
inline LaneKey companion_lane(Oid database, const pg::QueuePrefix& prefix) {
    return {database, InvalidOid, Kind::companion, prefix};
}

// A place in an index of due work. A worker scans on from where it stopped, so it does not step
// over the dead entries that an old snapshot keeps.
struct Position {
    WallTime at;
    int64 id;

    bool operator<(const Position& other) const {
        return at != other.at ? at < other.at : id < other.id;
    }
};

constexpr Position kStart{kLongAgo, PG_INT64_MIN};
constexpr Position kEnd{kNever, PG_INT64_MAX};

// Priorities run from 1, which goes first. Each level has its own stretch of the index.
constexpr int kPriorityLevels = 5;
using Positions = std::array<Position, kPriorityLevels>;
constexpr Positions kAllAtStart{kStart, kStart, kStart, kStart, kStart};
constexpr Positions kAllAtEnd{kEnd, kEnd, kEnd, kEnd, kEnd};

inline Positions earliest_of(Positions left, const Positions& right) {
    std::transform(left.begin(), left.end(), right.begin(), left.begin(),
                   [](const Position& a, const Position& b) { return std::min(a, b); });
    return left;
}

// Names one attempt of a job. The jobs of a batch share their start time.
struct AttemptKey {
    int64 job_id;
    WallTime started_at;
};

// What a lane's worker must look at again.
struct WakeUp {
    // The earliest row that has become ready, for each priority. A scheduler uses only the first.
    Positions rewind = kAllAtEnd;
    WallTime chores_at = kNever;  // a request, deadline or queue needs the scheduler
    bool recheck = false;         // anything may have changed

    void merge(const WakeUp& other) {
        rewind = earliest_of(rewind, other.rewind);
        chores_at = std::min(chores_at, other.chores_at);
        recheck = recheck || other.recheck;
    }

    [[nodiscard]] WallTime due_at() const {
        return recheck ? kLongAgo
                       : std::min(std::min_element(rewind.begin(), rewind.end())->at, chores_at);
    }
};

constexpr WakeUp kRecheck{kAllAtEnd, kNever, true};

constexpr WakeUp chores_at(WallTime time) { return {kAllAtEnd, time}; }

constexpr WakeUp rewind_to(Position row, int priority = 1) {
    WakeUp wake_up;
    wake_up.rewind[priority - 1] = row;
    return wake_up;
}

}  // namespace recur::ipc
