// Turning a schedule's due occurrences into jobs and skips.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

struct CatchUpRule {
    timetable::CatchUp policy;
    std::string_view skip_reason;
    bool block_all;  // leave it to a review of the schedule's turns to let a job through
};

CatchUpRule own_rule(const Row& schedule);

inline bool backfills(const Row& schedule) {
    return own_rule(schedule).policy == timetable::CatchUp::backfill;
}

inline CatchUpRule skip_all(std::string_view reason) {
    return {timetable::CatchUp::none, reason, true};
}

// Deals with every occurrence up to `now`, and advances the locked `schedule`, which the caller
// then saves. Returns the number of jobs enqueued.
int catch_up(Store& store, Row& schedule, const pg::Timetable& timetable, WallTime now,
             const CatchUpRule& rule);

// The same before its timing changes, paused or not. The caller then reviews its turns.
void close_due_set(Store& store, Row& schedule, WallTime now);

}  // namespace recur::schedules
