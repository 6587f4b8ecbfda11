#include "timetable/days/business_days.h"

#include "timetable/cron/cron.h"

namespace recur::timetable {
namespace {

Bits listed_in(const Dates& dates, Month month) {
    Bits days = 0;
    for (const int32_t* day = std::lower_bound(dates.begin(), dates.end(), month.first_day());
         day != dates.end() && *day < month.end(); day++) {
        days |= bit(month.date_of(*day));
    }
    return days;
}

std::optional<int64_t> nearest_listed(const Dates& dates, int64_t day, Way way) {
    if (way == kForward) {
        const int32_t* found = std::lower_bound(dates.begin(), dates.end(), day);
        return found != dates.end() ? std::optional<int64_t>(*found) : std::nullopt;
    }
    const int32_t* later = std::upper_bound(dates.begin(), dates.end(), day);
    return later != dates.begin() ? std::optional<int64_t>(later[-1]) : std::nullopt;
}

}  // namespace

Bits BusinessDays::open_days(Month month) const {
    return (month.days_on(kAllWeekdays & ~weekend) & ~listed_in(closed, month)) |
           listed_in(open, month);
}

bool BusinessDays::is_open(int64_t day) const {
    return std::binary_search(open.begin(), open.end(), day) ||
           (!has(weekend, weekday_of(day)) &&
            !std::binary_search(closed.begin(), closed.end(), day));
}

std::optional<int64_t> BusinessDays::nearest_open(int64_t day, Way way) const {
    if (weekend == kAllWeekdays) {
        return nearest_listed(open, day, way);
    }
    // Some weekday is worked, so this ends where the closed dates do.
    Month month = Month::containing(day);
    Bits days = onward(open_days(month), month.date_of(day), way);
    for (; !days; days = open_days(month)) {
        month = month.toward(way);
    }
    return month.day_at(first_of(days, way));
}

int64_t BusinessDays::furthest_listed(int64_t day, Way way) const {
    for (const Dates& dates : {closed, open}) {
        if (dates.count > 0) {
            day = way == kForward ? std::max<int64_t>(day, dates.end()[-1])
                                  : std::min<int64_t>(day, dates.begin()[0]);
        }
    }
    return day;
}

}  // namespace recur::timetable
