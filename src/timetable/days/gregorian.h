// The Gregorian calendar, also before it was adopted. Days are counted from 1970-01-01.
#pragma once

#include <algorithm>
#include <cstdint>

#include "timetable/days/bits.h"

namespace recur::timetable {

constexpr int kSecondsPerDay = 86400;

// Dates and weekdays repeat exactly after this long.
constexpr int kYearsPerCycle = 400;
constexpr int kDaysPerCycle = 146097;

// `divisor` is positive.
constexpr int64_t floor_div(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

constexpr int64_t floor_mod(int64_t value, int64_t divisor) {
    return value - floor_div(value, divisor) * divisor;
}

// What a wall clock shows, as seconds from when it showed 1970-01-01 00:00:00.
using LocalTime = int64_t;

constexpr int64_t day_of(LocalTime local) { return floor_div(local, kSecondsPerDay); }
constexpr int time_of_day(LocalTime local) {
    return static_cast<int>(floor_mod(local, kSecondsPerDay));
}

// Sunday is 0.
constexpr int weekday_of(int64_t day) { return static_cast<int>(floor_mod(day + 4, 7)); }

// Good from the year -1999 on. Inside, years begin in March, which puts the leap day last, and
// count from the year -2000, which keeps every division unsigned.
class Month {
public:
    constexpr Month(int year, int number)
        : Month(year, number, days_before(year + kYearShift - (number < 3), (number + 9) % 12)) {}

    static constexpr Month containing(int64_t day) {
        const auto days = static_cast<uint32_t>(day + kDayShift);
        const uint32_t century = (4 * days + 3) / kDaysPerCycle;
        const uint32_t quarter_days = (4 * days + 3) % kDaysPerCycle | 3;
        const uint32_t day_of_year = quarter_days % kDaysPerFourYears / 4;
        const uint32_t month = (5 * day_of_year + 2) / kDaysPerFiveMonths;
        const int year = static_cast<int>(100 * century + quarter_days / kDaysPerFourYears);
        return {year - kYearShift + (month >= 10),
                static_cast<int>(month >= 10 ? month - 9 : month + 3),
                days - day_of_year + days_before(0, month)};
    }

    constexpr int year() const { return year_; }
    constexpr int number() const { return number_; }
    constexpr int64_t first_day() const { return start_ - kDayShift; }
    constexpr int64_t end() const { return first_day() + length(); }

    // Sunday is 0. The shifted calendar starts on a Wednesday.
    constexpr int first_weekday() const { return static_cast<int>((start_ + 3) % 7); }

    constexpr int length() const {
        const bool leap_day =
            number_ == 2 && year_ % 4 == 0 && (year_ % 100 != 0 || year_ % 400 == 0);
        return kLengths[number_ - 1] + leap_day;
    }

    constexpr Month next() const {
        return {year_ + number_ / 12, number_ % 12 + 1, start_ + length()};
    }
    constexpr Month toward(Way way) const {
        return way == kForward ? next() : containing(first_day() - 1);
    }

    // A set of this month's days has bit 1 for the first.
    constexpr Bits all_days() const { return between(1, length()); }
    constexpr int date_of(int64_t day) const { return static_cast<int>(day - first_day()) + 1; }
    constexpr int64_t day_at(int date) const { return first_day() + date - 1; }

    // Those of its days that lie in [first, last].
    constexpr Bits days_within(int64_t first, int64_t last) const {
        first = std::max(first, first_day());
        last = std::min(last, end() - 1);
        return first <= last ? between(date_of(first), date_of(last)) : 0;
    }

    // Those that fall on one of `weekdays`.
    constexpr Bits days_on(Bits weekdays) const {
        constexpr Bits kEveryWeek = bit(1) | bit(8) | bit(15) | bit(22) | bit(29);
        return ((weekdays | weekdays << 7) >> first_weekday() & below(7)) * kEveryWeek & all_days();
    }

private:
    static constexpr int kLengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    static constexpr int kYearShift = 2000;
    static constexpr int64_t kDayShift = 1449953;  // from March 1, -2000 to January 1, 1970
    static constexpr uint32_t kDaysPerFourYears = 1461;
    static constexpr uint32_t kDaysPerFiveMonths = 153;  // March to July, and again to December

    constexpr Month(int year, int number, uint32_t start)
        : year_(year), number_(number), start_(start) {}

    static constexpr uint32_t days_before(uint32_t year, uint32_t month) {
        return 365 * year + year / 4 - year / 100 + year / 400 +
               (kDaysPerFiveMonths * month + 2) / 5;
    }

    int year_;
    int number_;
    uint32_t start_;
};

}  // namespace recur::timetable
