#include "ipc/departures.h"

#include "ipc/segment.h"

namespace recur::ipc::departures {
namespace {

// A schedule that fires every second stays well below this, and loses nothing to speak of.
constexpr int kFrequentCount = 10;
constexpr Duration kFrequentPeriod = 3s;

struct Tallies {
    static constexpr const char* kName = "pg_recur departures";

    std::array<Tally, 128> all;

    void set_up() { all.fill({InvalidOid, InvalidOid, {}, 0, kLongAgo, kLongAgo, 0, {}}); }
};

using Shared = Segment<Tallies>;

Tally& tally_for(Tallies& tallies, Oid owner, const Cause& cause) {
    Tally* stalest = tallies.all.data();
    for (Tally& tally : tallies.all) {
        if (tally.database == MyDatabaseId && tally.owner == owner &&
            tally.cause.reason == cause.reason &&
            strcmp(NameStr(tally.cause.name), NameStr(cause.name)) == 0) {
            return tally;
        }
        stalest = tally.last_at < stalest->last_at ? &tally : stalest;
    }
    return *stalest = {MyDatabaseId, owner, cause, 0, kLongAgo, kLongAgo, 0, {}};
}

}  // namespace

void request_memory() { Shared::request(); }

void count(Oid owner, const Cause& cause) {
    const WallTime now = pg::now();
    Shared::with_lock([&](Tallies& tallies) {
        Tally& tally = tally_for(tallies, owner, cause);
        tally.count++;
        tally.last_at = now;
        if (tally.burst_began_at < now - kFrequentPeriod || tally.burst_began_at > now) {
            tally.burst_began_at = now;
            tally.in_burst = 0;
        }
        if (++tally.in_burst >= kFrequentCount) {
            tally.frequent_at = now;
        }
    });
}

List* read() {
    auto* copy = static_cast<Tallies*>(palloc0(sizeof(Tallies)));
    Shared::with_lock([&](const Tallies& tallies) { *copy = tallies; });
    List* here = NIL;
    for (Tally& tally : copy->all) {
        here = tally.database == MyDatabaseId ? lappend(here, &tally) : here;
    }
    return here;
}

}  // namespace recur::ipc::departures
