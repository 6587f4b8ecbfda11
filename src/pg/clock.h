// The clocks, sleeping, and SQL's timestamptz and interval as the types of base/time.h.
#pragma once

#include "base/time.h"
#include "pg/postgres.h"

namespace recur::pg {

constexpr WallTime wall_time(TimestampTz timestamp) { return WallTime{Duration{timestamp}}; }
constexpr TimestampTz timestamp(WallTime time) { return time.time_since_epoch().count(); }

static_assert(timestamp(kNever) == DT_NOEND && timestamp(kLongAgo) == DT_NOBEGIN);
static_assert(timestamp(kEarliest) == MIN_TIMESTAMP && timestamp(kLatest) == END_TIMESTAMP - 1);

inline WallTime now() { return wall_time(GetCurrentTimestamp()); }

// What SQL's now() returns.
inline WallTime transaction_start() { return wall_time(GetCurrentTransactionStartTimestamp()); }

inline SteadyTime steady_now() {
    instr_time now;
    INSTR_TIME_SET_CURRENT(now);
    return SteadyTime{Duration{static_cast<int64>(INSTR_TIME_GET_MICROSEC(now))}};
}

// A day is 24 hours and a month 30 days, as when intervals are compared. A length beyond
// kLongestDuration comes back as just past it.
inline Duration duration_of(const Interval* interval) {
    const double days = static_cast<double>(interval->month) * DAYS_PER_MONTH + interval->day;
    const double length = days * USECS_PER_DAY + static_cast<double>(interval->time);
    constexpr double kBound = kLongestDuration.count() + 1;
    return Duration{static_cast<int64>(std::clamp(length, -kBound, kBound))};
}

inline Duration time_until(WallTime time, Duration limit) {
    return recur::time_until(time, now(), limit);
}

// A latch's timeout is in whole milliseconds, and the kernel may stretch it by a thousandth. So the
// wait is cut short, and its last millisecond is a plain sleep.
inline void sleep_on_latch(Duration duration) {
    const SteadyTime end = steady_now() + duration;
    for (Duration left = duration; left >= 0s; left = end - steady_now()) {
        const int64 milliseconds = (left - left / 500) / 1ms;
        const int events = WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                                     milliseconds, PG_WAIT_EXTENSION);
        if ((events & WL_LATCH_SET) != 0) {
            break;
        }
        if (milliseconds == 0) {
            pg_usleep(left.count());
        }
    }
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

}  // namespace recur::pg
