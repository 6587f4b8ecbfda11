#include "timetable/cron/match.h"

namespace recur::timetable {
namespace {

constexpr int kSunday = 0;
constexpr int kSaturday = 6;

// The day from Monday to Friday that is nearest to `day` without leaving the month.
int nearest_weekday(int day, int first_weekday, int length) {
    switch ((first_weekday + day - 1) % 7) {
        case kSaturday:
            return day == 1 ? day + 2 : day - 1;
        case kSunday:
            return day == length ? day - 2 : day + 1;
        default:
            return day;
    }
}

// The days that the L, W and # forms name. Some may be past the month's end.
Bits special_days(const Cron& cron, Month month) {
    const int length = month.length();
    Bits days = month.days_on(cron.last_weekdays) & ~below(length - 6);
    for (Bits rest = cron.nth_weekdays, week = between(1, 7); rest; rest >>= 7, week <<= 7) {
        days |= month.days_on(rest & kAllWeekdays) & week;
    }
    for (Bits rest = cron.days_before_last & below(length); rest; rest = without_lowest(rest)) {
        days |= bit(length - lowest(rest));
    }
    for (Bits rest = cron.weekdays_nearest & below(length + 1); rest; rest = without_lowest(rest)) {
        const int day = lowest(rest) == kLastDay ? length : lowest(rest);
        days |= bit(nearest_weekday(day, month.first_weekday(), length));
    }
    return days;
}

// The days of the month, from 1, that match.
inline Bits matching_days(const Cron& cron, Month month) {
    if (!has(cron.months, month.number())) {
        return 0;
    }
    Bits days = cron.days;
    if (cron.weekdays) {
        days |= month.days_on(cron.weekdays);
    }
    if (cron.has_special_days()) {
        days |= special_days(cron, month);
    }
    return days & month.all_days();
}

// The two directions of a search. past() is what is left of a set beyond `n`.
struct Forward {
    static constexpr int kSign = 1;
    static int first(Bits set) { return lowest(set); }
    static Bits past(Bits set, int n) { return set & ~below(n + 1); }
};

struct Backward {
    static constexpr int kSign = -1;
    static int first(Bits set) { return highest(set); }
    static Bits past(Bits set, int n) { return set & below(n); }
};

struct DayAndTime {
    explicit DayAndTime(LocalTime local) : day(floor_div(local, kSecondsPerDay)) {
        const auto time = static_cast<unsigned>(local - day * kSecondsPerDay);
        hour = static_cast<int>(time / 3600);
        minute = static_cast<int>(time / 60 % 60);
        second = static_cast<int>(time % 60);
    }

    int64_t day;
    int hour;
    int minute;
    int second;
};

constexpr int clock_time(int hour, int minute, int second) {
    return hour * 3600 + minute * 60 + second;
}

// The nearest matching time on the day of `from`, itself included.
template <typename Direction>
std::optional<int> nearest_time(const Cron& cron, const DayAndTime& from) {
    if (has(cron.hours, from.hour)) {
        if (has(cron.minutes, from.minute)) {
            if (const Bits seconds = Direction::past(cron.seconds, from.second) |
                                     (cron.seconds & bit(from.second))) {
                return clock_time(from.hour, from.minute, Direction::first(seconds));
            }
        }
        if (const Bits minutes = Direction::past(cron.minutes, from.minute)) {
            return clock_time(from.hour, Direction::first(minutes), Direction::first(cron.seconds));
        }
    }
    if (const Bits hours = Direction::past(cron.hours, from.hour)) {
        return clock_time(Direction::first(hours), Direction::first(cron.minutes),
                          Direction::first(cron.seconds));
    }
    return std::nullopt;
}

template <typename Direction>
std::optional<LocalTime> nearest_match(const Cron& cron, LocalTime local) {
    const DayAndTime from(local);
    Month month = Month::containing(from.day);
    const int today = static_cast<int>(from.day - month.first_day()) + 1;
    Bits days = matching_days(cron, month);
    if (has(days, today)) {
        if (const auto time = nearest_time<Direction>(cron, from)) {
            return from.day * kSecondsPerDay + *time;
        }
    }

    const int start_year = month.year();
    for (days = Direction::past(days, today); !days; days = matching_days(cron, month)) {
        if ((month.year() - start_year) * Direction::kSign > kYearsPerCycle) {
            return std::nullopt;
        }
        const Bits months = Direction::past(cron.months, month.number());
        month = months ? Month(month.year(), Direction::first(months))
                       : Month(month.year() + Direction::kSign, Direction::first(cron.months));
    }
    return (month.first_day() + Direction::first(days) - 1) * kSecondsPerDay +
           clock_time(Direction::first(cron.hours), Direction::first(cron.minutes),
                      Direction::first(cron.seconds));
}

// How many matches lie between the start of `month` and `end`, which is in it.
int64_t count_in_month(const Cron& cron, const Month& month, const DayAndTime& end) {
    const Bits days = matching_days(cron, month);
    const int day = static_cast<int>(end.day - month.first_day()) + 1;
    const bool in_day = has(days, day);
    const bool in_hour = in_day && has(cron.hours, end.hour);
    const bool in_minute = in_hour && has(cron.minutes, end.minute);

    int64_t count = size_of(days & below(day));
    count = count * size_of(cron.hours) + (in_day ? size_of(cron.hours & below(end.hour)) : 0);
    count =
        count * size_of(cron.minutes) + (in_hour ? size_of(cron.minutes & below(end.minute)) : 0);
    return count * size_of(cron.seconds) +
           (in_minute ? size_of(cron.seconds & below(end.second)) : 0);
}

}  // namespace

Bits days_matched(const Cron& cron, Month month) { return matching_days(cron, month); }

std::optional<LocalTime> first_match(const Cron& cron, LocalTime from) {
    return nearest_match<Forward>(cron, from);
}

std::optional<LocalTime> last_match(const Cron& cron, LocalTime until) {
    return nearest_match<Backward>(cron, until);
}

int64_t count_matches(const Cron& cron, LocalTime begin, LocalTime end) {
    if (begin >= end) {
        return 0;
    }
    const DayAndTime first(begin);
    const DayAndTime last(end);
    Month month = Month::containing(first.day);
    const int64_t before_begin = count_in_month(cron, month, first);
    int64_t days = 0;
    for (; month.end() <= last.day; month = month.next()) {
        days += size_of(matching_days(cron, month));
    }
    const int per_day = size_of(cron.hours) * size_of(cron.minutes) * size_of(cron.seconds);
    return days * per_day + count_in_month(cron, month, last) - before_begin;
}

}  // namespace recur::timetable
