// Writing recur.skips.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

struct SkippedRun {
    WallTime first_at;
    WallTime last_at;
    int64 count;
    std::string_view reason;
    std::optional<WallTime> follows;  // the occurrence just before first_at
};

// The schedule is locked. A series that goes on where the latest row ended is added to that.
void record_skips(Store& store, const Row& schedule, const SkippedRun& run);

}  // namespace recur::schedules
