// Who gets a worker, and who gives one up. Standard library only: it reads no clock, takes no lock
// and allocates nothing, so test/unit/policy_test.cpp can drive it through any mix of work.
//
// A scheduler's or a companion's lane has at most one worker. An executor's lane with due work and
// no idle worker wants one more. Lanes with the fewest workers are served first, and among those
// the one that has waited longest. Three things can be in the way: its role's cap, the limit on its
// kind of worker, and the server's worker slots, of which the last is kept for a scheduler. Then it
// looks for a worker whose going would lift that obstacle, in this order:
//
//  1. One that is leaving anyway.
//  2. An idle one, which is retired. A lane keeps its only worker through a short pause, unless the
//     other lane has none at all.
//  3. Busy ones, if the shares would become more even. Nobody knows whose job ends first, so all of
//     them are marked, and the first to reach the end of a job yields.
//
// Workers that have no work yet, or none any more, do not take the server's last free slots.
//
//     Lane backlog, trickle;                       // both are executors' lanes
//     backlog.due_at = kLongAgo;
//     Worker workers[] = {{&backlog, Activity::busy}, {&trickle, Activity::idle}};
//     Lane* lanes[] = {&backlog, &trickle};
//     decide({workers, 2}, {lanes, 2}, {/*max_executors=*/2, 2, 8}, now);
//     // workers[1].plan.retire is set. Once that worker has gone, backlog.plan.starts is 1.
#pragma once

#include "base/pacing.h"
#include "base/worker_kind.h"

namespace recur::launcher::policy {

// Idle workers leave this many slots free. A subscription needs two to copy a table, and so does a
// parallel query by default.
constexpr int kSlotsForOthers = 2;

// A worker that has been without work for this long is no longer just between two jobs.
constexpr Duration kShortPause = 250ms;

// Others take worker slots unannounced. While there are workers, their number is checked this
// often.
constexpr Duration kSlotCheck = 1s;

template <typename Element>
struct Span {
    Element* first;
    int size;

    [[nodiscard]] Element* begin() const { return first; }
    [[nodiscard]] Element* end() const { return first + size; }
};

struct Lane {
    WorkerKind kind = WorkerKind::executor;
    uint32_t role = 0;
    int role_cap = 0;          // the most executors for that role in all its lanes; 0 for no cap
    bool is_open = true;       // false if a worker would only leave again
    WallTime due_at = kNever;  // decide() brings it forward for a scheduler's regular visit
    int expected = 0;          // how many executors are about to have work

    // SteadyTime{} stands for "never".
    SteadyTime not_before{};
    SteadyTime left_at{};        // when one of its workers last did
    SteadyTime waiting_since{};  // kept up by decide()

    // Filled in by decide().
    struct Plan {
        int starts = 0;
        WallTime alarm_at = kNever;  // work that is due sooner must wake the launcher

        // These include the workers to start.
        int workers = 0;
        int staying = 0;         // not retired
        bool has_spare = false;  // one is idle or starting, and will see to new work
    } plan{};
};

enum class Activity {
    starting,
    busy,
    idle,
    leaving,    // it has no job and will take none
    giving_up,  // the same, and its reason, read when it has gone, decides what replaces it
};

struct Worker {
    Lane* lane;
    Activity activity;
    SteadyTime active_at{};   // when it last had work, or else connected
    bool is_retired = false;  // it is busy, and leaves after this job
    bool waits_for_permit = false;

    // Filled in by decide().
    struct Plan {
        bool retire = false;
        bool may_yield = false;
        bool is_replaced = false;  // a waiting lane counts on its place
    } plan{};
};

struct Limits {
    int max_executors;
    int max_schedulers;
    int slots;  // the server's worker slots, less the launcher's and those that others hold now
};

struct Now {
    WallTime wall;
    SteadyTime steady;
};

struct Decision {
    Duration sleep = kLongestSleep;  // until the next decision, if nothing happens before
    int yields = 0;                  // how many of the workers that may yield should do so
    int usable_executors = 0;
    bool lanes_wait = false;      // decide again as soon as a worker goes idle
    bool short_of_slots = false;  // a due lane waits for max_worker_processes
};

// Sorts `lanes` into the order in which their workers should be started.
Decision decide(Span<Worker> workers, Span<Lane*> lanes, const Limits& limits, Now now);

}  // namespace recur::launcher::policy
