// All that the planner needs to know of a time zone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "timetable/days/gregorian.h"

namespace recur::timetable {

// Seconds from 1970-01-01 00:00:00 UTC.
using Instant = int64_t;

constexpr Instant kForever = std::numeric_limits<Instant>::max();

// The years 1 to 9999, in UTC. An occurrence outside them is neither returned nor counted.
constexpr Instant kFirstInstant = Month(1, 1).first_day() * kSecondsPerDay;
constexpr Instant kLastInstant = Month(10000, 1).first_day() * kSecondsPerDay - 1;

// No offset, and no change of one, is this large. Alaska set its clocks back by a day in 1867.
constexpr int64_t kLongestShift = 2 * kSecondsPerDay;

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

    LocalTime local(Instant instant) const { return instant + offset_at(instant).seconds; }

    // The first instant at which the clock shows `time`, or has jumped over it.
    Instant reaching(LocalTime time) const {
        for (Instant from = time - kLongestShift;;) {
            const Offset offset = offset_at(from);
            if (time - offset.seconds < offset.until) {
                return std::max(from, time - offset.seconds);
            }
            from = offset.until;
        }
    }
};

}  // namespace recur::timetable
