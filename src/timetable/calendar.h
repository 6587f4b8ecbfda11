// The Gregorian calendar, also before it was adopted. Days are counted from 1970-01-01.
#pragma once

#include <cstdint>

namespace recur::timetable {

constexpr int kSecondsPerDay = 86400;

// Dates and weekdays repeat exactly after this long.
constexpr int kYearsPerCycle = 400;
constexpr int kDaysPerCycle = 146097;

// `divisor` is positive.
constexpr int64_t floor_div(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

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
