// Which days are worked. A day is open if it is listed as open, or else if it is neither on the
// weekend nor listed as closed.
//
//     weekend {Saturday, Sunday}, closed {2027-05-31}
//     nearest_open(2027-05-31, kBackward) is Friday, 2027-05-28
#pragma once

#include <optional>

#include "timetable/days/gregorian.h"

namespace recur::timetable {

// Days from 1970-01-01 in the years 1 to 9999, in order. The caller owns them.
struct Dates {
    const int32_t* days = nullptr;
    int count = 0;

    const int32_t* begin() const { return days; }
    const int32_t* end() const { return days + count; }
};

struct BusinessDays {
    Bits weekend = 0;  // Sunday is 0
    Dates closed;
    Dates open;

    Bits open_days(Month month) const;
    bool is_open(int64_t day) const;
    bool has_open_day() const { return weekend != below(7) || open.count > 0; }

    // `day` itself, if it is open.
    std::optional<int64_t> nearest_open(int64_t day, Way way) const;

    // The furthest listed date in that direction, or `day` if none lies beyond it.
    int64_t furthest_listed(int64_t day, Way way) const;
};

}  // namespace recur::timetable
