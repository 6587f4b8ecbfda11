// Text that parses, but that other schedulers or a plain reader would take in another way.
//
//     */90 * * * *                 hourly, or every 90 minutes?
//     extended 0 0 9 ? * 2-6       from Tuesday, or from Monday as in Quartz?
//     FREQ=YEARLY;BYMONTHDAY=7     each month as in RFC 5545, or once a year?
#pragma once

#include <optional>

#include "timetable/text.h"

namespace recur::timetable {

struct TwoReadings {
    Text detail;
    Text hint;  // with the text for each
};

// For both, `text` is cron text or a rule that parses.
std::optional<TwoReadings> two_readings(std::string_view text);

// Cron text that fires just as `text` does, and has one reading. A rule is left as it is.
Text with_one_reading(std::string_view text);

}  // namespace recur::timetable
