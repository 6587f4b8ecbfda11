// What to do about the occurrences that have come due.
//
// "0 2 * * *", due on January 1 and planned at noon on January 5, has five:
//
//     skip                  enqueues the 1st            skips the 2nd to the 5th
//     backfill, at most 3   enqueues the 1st to 3rd     skips the 4th and 5th
//     coalesce              enqueues the 5th            skips the 1st to the 4th
#pragma once

#include "timetable/search/occurrences.h"

namespace recur::timetable {

// `none` enqueues nothing. It is not a policy that users can choose.
enum class CatchUp { skip, backfill, coalesce, none };

constexpr int kMaxBackfill = 10000;

// Consecutive members of the due set. `first` and `last` mean nothing when `count` is 0.
struct Run {
    int64_t count = 0;
    Instant first = 0;
    Instant last = 0;
};

struct Plan {
    Run enqueued;
    Run skipped;
    std::optional<Instant> next_fire_at;
};

// The due set is `due_at`, which need not be an occurrence, and every occurrence in (due_at, now].
// `due_at` is not after `now`.
Plan plan(const Timetable& timetable, Instant due_at, Instant now, CatchUp policy,
          int max_backfill);

// The member of a due set after `member`, which is not its last.
Instant next_due(const Timetable& timetable, Instant member);

}  // namespace recur::timetable
