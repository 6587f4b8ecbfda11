// All that the planner needs to know of a time zone.
#pragma once

#include <cstdint>
#include <limits>

namespace recur::timetable {

// Seconds from 1970-01-01 00:00:00 UTC.
using Instant = int64_t;

constexpr Instant kForever = std::numeric_limits<Instant>::max();

struct Offset {
    int seconds;    // east of Greenwich
    Instant until;  // when it next may change, or kForever
};

// The default is UTC.
struct Zone {
    Offset (*lookup)(const void* rules, Instant instant) = nullptr;
    const void* rules = nullptr;

    Offset offset_at(Instant instant) const {
        return lookup ? lookup(rules, instant) : Offset{0, kForever};
    }
};

}  // namespace recur::timetable
