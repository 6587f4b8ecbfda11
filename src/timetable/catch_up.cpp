#include "timetable/catch_up.h"

#include <algorithm>

namespace recur::timetable {
namespace {

// The newest member of the due set up to `until`.
Instant last_due(const Timetable& timetable, Instant due_at, Instant until) {
    const auto last = previous_before(timetable, std::min(until, kLastInstant) + 1);
    return std::max(due_at, last.value_or(due_at));
}

}  // namespace

Instant next_due(const Timetable& timetable, Instant member) {
    return next_after(timetable, std::max(member, kFirstInstant - 1)).value_or(member);
}

Plan plan(const Timetable& timetable, Instant due_at, Instant now, CatchUp policy,
          int max_backfill) {
    Plan result;
    Run due = {1, due_at, due_at};
    // A schedule that is on time needs only this one search.
    result.next_fire_at = next_after(timetable, due_at);
    if (!result.next_fire_at || *result.next_fire_at <= now) {
        result.next_fire_at = next_after(timetable, now);
        due.count += count_occurrences(timetable, due_at, now);
        due.last = last_due(timetable, due_at, now);
    }

    const int64_t limit = policy == CatchUp::backfill ? max_backfill : 1;
    if (policy == CatchUp::none) {
        result.skipped = due;
    } else if (due.count <= limit) {
        result.enqueued = due;
    } else if (policy == CatchUp::coalesce) {
        result.enqueued = {1, due.last, due.last};
        result.skipped = {due.count - 1, due_at, last_due(timetable, due_at, due.last - 1)};
    } else {
        Instant last = due_at;
        for (int64_t i = 1; i < limit; i++) {
            last = next_due(timetable, last);
        }
        result.enqueued = {limit, due_at, last};
        result.skipped = {due.count - limit, next_due(timetable, last), due.last};
    }
    return result;
}

}  // namespace recur::timetable
