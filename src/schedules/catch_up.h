// Turning a schedule's due occurrences into jobs and skips.
#pragma once

#include "pg/timetable.h"
#include "table/store.h"

namespace recur::engine {

struct CatchUpRule {
    timetable::CatchUp policy;
    std::string_view skip_reason;
    bool hold_all;  // leave it to settle() to free a job
};

CatchUpRule own_rule(const store::Row& schedule);

inline CatchUpRule skip_all(std::string_view reason) {
    return {timetable::CatchUp::none, reason, true};
}

// Deals with every occurrence up to `now`, and advances the locked `schedule`, which the caller
// then saves. Returns the number of jobs enqueued.
int catch_up(store::Store& store, store::Row& schedule, const pg::Timetable& timetable,
             WallTime now, const CatchUpRule& rule);

// Nothing if its zone has vanished from the server, or its row was damaged by hand.
std::optional<pg::Timetable> timetable_of(const store::Row& schedule);

}  // namespace recur::engine
