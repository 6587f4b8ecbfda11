#include "gates/older_runs.h"

#include "gates/limit_gate.h"

namespace recur::gates {
namespace {

// The jobs of a step share their run_at, so this is about how many older steps it lets go first.
constexpr int kMostPassed = 8;

// How far steps may have moved the line back, a microsecond at a time.
constexpr Duration kMovedBack = 100ms;

WallTime before_newer_runs(Store& store, const table::Index& index, const Keys& line,
                           const Row& first, WallTime now) {
    WallTime at = add(first.get(job::run_at), -kMovedBack);
    for (int passed = 0; passed < kMostPassed; passed++) {
        const auto next =
            store.first(index, line.with(above(job::run_at, at)).with(at_most(job::run_at, now)));
        if (!next) {
            return now;
        }
        at = next->get(job::run_at);
        if (next->find(job::run_id).value_or(next->get(job::id)) > first.get(job::id)) {
            return at - 1us;
        }
    }
    return at;
}

}  // namespace

WallTime place_in_line(Store& store, const Row& first, const Row& job, WallTime now) {
    const table::Key owner = same_as(job::owner, job);
    const table::Key priority = same_as(job::priority, job);
    const WallTime among_ready =
        job.has(job::queue)
            ? before_newer_runs(store, job::claimable, {same_as(job::queue, job), owner, priority},
                                first, now)
            : before_newer_runs(store, job::startable, {owner, priority}, first, now);
    return job.has(job::limit_name)
               ? std::min(among_ready,
                          before_newer_runs(store, job::limit_pending,
                                            rivals_of(job, kLimit).with(priority), first, now))
               : among_ready;
}

}  // namespace recur::gates
