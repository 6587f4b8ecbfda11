// Instants and durations as microseconds, with arithmetic that saturates rather than raises.
#pragma once

#include "pg/postgres.h"

namespace recur::pg {

constexpr TimestampTz kNever = DT_NOEND;
constexpr TimestampTz kLongAgo = DT_NOBEGIN;

constexpr int64 kMillisecond = 1000;
constexpr int64 kSecond = USECS_PER_SEC;
constexpr int64 kLongestDuration = USECS_PER_DAY * DAYS_PER_MONTH * MONTHS_PER_YEAR * 100;

// A day is 24 hours and a month 30 days, as when intervals are compared. A length beyond
// kLongestDuration comes back as just past it.
inline int64 duration_of(const Interval* interval) {
    const double days = static_cast<double>(interval->month) * DAYS_PER_MONTH + interval->day;
    const double length = days * USECS_PER_DAY + static_cast<double>(interval->time);
    constexpr double kBound = kLongestDuration + 1;
    return static_cast<int64>(std::clamp(length, -kBound, kBound));
}

inline TimestampTz add(TimestampTz instant, int64 duration) {
    if (TIMESTAMP_NOT_FINITE(instant)) {
        return instant;
    }
    return std::clamp<TimestampTz>(instant + duration, MIN_TIMESTAMP, END_TIMESTAMP - 1);
}

// For pauses and time limits, which a step of the wall clock must not stretch.
inline int64 steady_now() {
    instr_time now;
    INSTR_TIME_SET_CURRENT(now);
    return static_cast<int64>(INSTR_TIME_GET_MICROSEC(now));
}

// How long until `instant`: zero if it has passed, and at most `limit`.
inline int64 time_until(TimestampTz instant, int64 limit) {
    const TimestampTz now = GetCurrentTimestamp();
    return std::clamp(instant, now, now + limit) - now;
}

// A latch's timeout is in whole milliseconds, and the kernel may stretch it by a thousandth. So the
// wait is cut short, and its last millisecond is a plain sleep.
inline void sleep_on_latch(int64 duration) {
    const int64 end = steady_now() + duration;
    for (int64 left = duration; left >= 0; left = end - steady_now()) {
        const int64 milliseconds = (left - left / 500) / kMillisecond;
        const int events = WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                                     milliseconds, PG_WAIT_EXTENSION);
        if ((events & WL_LATCH_SET) != 0) {
            break;
        }
        if (milliseconds == 0) {
            pg_usleep(left);
        }
    }
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

}  // namespace recur::pg
