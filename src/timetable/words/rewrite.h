// Cron text of other dialects, or damaged by pasting, turned into text that parse() takes.
//
//     0 9 * * MON-FRI             0 9 * * 1-5
//     30 seconds                  */30 * * * * *
//     0 0 L * *                   extended 0 0 L * *
//     CRON_TZ=Asia/Tokyo @daily   0 0 * * *, in the zone Asia/Tokyo
#pragma once

#include <optional>

#include "timetable/text.h"

namespace recur::timetable {

struct Rewrite {
    Text cron;  // strict where that is possible
    Text zone;  // if the text named one

    bool had_comment = false;

    // Where the input can be read in another way.
    bool wraps = false;       // a reversed range was taken to wrap around
    bool renumbered = false;  // weekday numbers were taken as Quartz's, where Sunday is 1
};

// Nothing if the intent is not plain. The result is all ASCII.
std::optional<Rewrite> rewrite(std::string_view text);

// For accepted text with Quartz's "?" in the day of the month: what Quartz, where Sunday is 1,
// would mean by it. Nothing if that is the same, or if Quartz would refuse it.
std::optional<Rewrite> quartz_reading(std::string_view text);

}  // namespace recur::timetable
