// The Gregorian calendar, extended to all years. Days are counted from 1970-01-01.
#pragma once

#include <cstdint>

namespace recur::planner {

constexpr int kSecondsPerDay = 86400;

// Dates and weekdays repeat exactly after this long.
constexpr int kYearsPerCycle = 400;
constexpr int kDaysPerCycle = 146097;

// `divisor` is positive.
constexpr int64_t floor_div(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

constexpr int weekday_of(int64_t day) {
    return static_cast<int>(day + 4 - 7 * floor_div(day + 4, 7));
}

class Month {
public:
    static constexpr Month containing(int64_t day) {
        // The mean year puts the guess within one of the truth.
        int year = static_cast<int>(1970 + floor_div(day * kYearsPerCycle, kDaysPerCycle));
        if (day < new_year(year)) {
            year--;
        } else if (day >= new_year(year + 1)) {
            year++;
        }
        const Month guess(year, static_cast<int>(day - new_year(year)) / 32 + 1);
        return day < guess.end() ? guess : guess.next();
    }

    constexpr Month(int year, int number)
        : year_(year), number_(number), first_day_(new_year(year) + days_before(year, number)) {}

    constexpr int year() const { return year_; }
    constexpr int number() const { return number_; }
    constexpr int length() const {
        return days_before(year_, number_ + 1) - days_before(year_, number_);
    }
    constexpr int64_t first_day() const { return first_day_; }
    constexpr int64_t end() const { return first_day_ + length(); }
    constexpr Month next() const {
        return number_ == 12 ? Month(year_ + 1, 1) : Month(year_, number_ + 1);
    }

private:
    static constexpr int kDaysBefore[] = {0,   31,  59,  90,  120, 151, 181,
                                          212, 243, 273, 304, 334, 365};

    static constexpr int days_before(int year, int month) {
        const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        return kDaysBefore[month - 1] + (leap && month > 2);
    }

    static constexpr int64_t new_year(int year) {
        constexpr int64_t kDaysFromYear1To1970 = 719162;
        const int64_t past = year - 1;
        return 365 * past + floor_div(past, 4) - floor_div(past, 100) + floor_div(past, 400) -
               kDaysFromYear1To1970;
    }

    int year_;
    int number_;
    int64_t first_day_;
};

}  // namespace recur::planner
