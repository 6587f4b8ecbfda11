// A lane is the work that one kind of worker does in one place: a database's scheduling, or one
// owner's jobs in a database. It is the unit of wake-ups and of fairness.
#pragma once

#include "pg/clock.h"
#include "pg/postgres.h"

namespace recur::ipc {

// As wide as an Oid, so that LaneKey has no padding and can be a hash key.
enum class Kind : uint32 { scheduler, executor };

struct LaneKey {
    Oid database;
    Oid owner;
    Kind kind;

    bool operator==(const LaneKey& other) const {
        return database == other.database && owner == other.owner && kind == other.kind;
    }
};

inline LaneKey scheduler_lane(Oid database) { return {database, InvalidOid, Kind::scheduler}; }
inline LaneKey executor_lane(Oid database, Oid owner) { return {database, owner, Kind::executor}; }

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

// What a lane's worker must look at again.
struct WakeUp {
    Position rewind = kEnd;       // the earliest row that has become ready
    WallTime chores_at = kNever;  // a request, deadline or queue needs the scheduler
    bool recheck = false;         // anything may have changed

    void merge(const WakeUp& other) {
        rewind = std::min(rewind, other.rewind);
        chores_at = std::min(chores_at, other.chores_at);
        recheck = recheck || other.recheck;
    }

    [[nodiscard]] WallTime due_at() const {
        return recheck ? kLongAgo : std::min(rewind.at, chores_at);
    }
};

constexpr WakeUp kRecheck{kEnd, kNever, true};

}  // namespace recur::ipc
