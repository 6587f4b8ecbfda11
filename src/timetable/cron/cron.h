// A parsed cron expression.
#pragma once

#include "timetable/days/bits.h"

namespace recur::timetable {

// A day matches if any of the day sets holds it, so a day field that is "*" beside a restricted
// one leaves its sets empty. Weekdays count from Sunday, 0.
struct Cron {
    Bits seconds = 0;
    Bits minutes = 0;
    uint32_t hours = 0;
    uint32_t months = 0;

    uint32_t days = 0;
    uint32_t days_before_last = 0;  // "L" is 0, "L-2" is 2
    uint32_t weekdays_nearest = 0;  // "15W" is 15, "LW" is kLastDay
    uint8_t weekdays = 0;
    uint8_t last_weekdays = 0;  // "5L" is 5
    Bits nth_weekdays = 0;      // "d#n" is 7 * (n - 1) + d

    // In seconds. When it is not 0, as in "every 90 minutes", the sets are unused.
    int64_t period = 0;

    // Whether it uses L, W or #.
    bool has_special_days() const {
        return (days_before_last | weekdays_nearest | last_weekdays | nth_weekdays) != 0;
    }
};

constexpr int kLastDay = 0;
constexpr Bits kAllSixty = between(0, 59);
constexpr Bits kAllHours = between(0, 23);
constexpr Bits kAllDays = between(1, 31);
constexpr Bits kAllMonths = between(1, 12);
constexpr Bits kAllWeekdays = between(0, 6);

}  // namespace recur::timetable
