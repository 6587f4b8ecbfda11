// Three kinds of time, as types that do not mix. Standard library only.
//
//     const WallTime due_at = add(now, 10s);        // what the tables store; the clock may step
//     const SteadyTime give_up_at = steady + 10s;   // for pauses, which a step must not stretch
//     const Duration left = time_until(due_at, now, 60s);
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace recur {

using namespace std::chrono_literals;

using Duration = std::chrono::duration<int64_t, std::micro>;

// Counts from 2000-01-01 00:00:00 UTC, as timestamptz does.
struct WallClock {};
using WallTime = std::chrono::time_point<WallClock, Duration>;

using SteadyTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// timestamptz's infinity and -infinity.
constexpr WallTime kNever = WallTime::max();
constexpr WallTime kLongAgo = WallTime::min();

// The range of a finite timestamptz.
constexpr WallTime kEarliest{Duration{-211'813'488'000'000'000}};
constexpr WallTime kLatest{Duration{9'223'371'331'200'000'000 - 1}};

// A hundred years of twelve 30-day months, as when intervals are compared.
constexpr Duration kLongestDuration = 24h * 30 * 12 * 100;

constexpr bool is_finite(WallTime time) { return time != kNever && time != kLongAgo; }

// Saturates where timestamptz arithmetic would raise.
constexpr WallTime add(WallTime time, Duration duration) {
    if (!is_finite(time)) {
        return time;
    }
    if (duration > 0s && time > kLatest - duration) {
        return kLatest;
    }
    return std::max(time + duration, kEarliest);
}

// Zero if `time` has passed, and at most `limit`.
constexpr Duration time_until(WallTime time, WallTime now, Duration limit) {
    return std::clamp(time, now, now + limit) - now;
}

}  // namespace recur
