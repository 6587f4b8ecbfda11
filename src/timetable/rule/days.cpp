#include "timetable/rule/days.h"

namespace recur::timetable {
namespace {

DaySpan year_span(int year) { return {Month(year, 1).first_day(), Month(year + 1, 1).first_day()}; }

int64_t week_begin(const Rule& rule, int64_t day) {
    return day - (weekday_of(day) - rule.week_start + 7) % 7;
}

// A week belongs to the year that holds its fourth day.
int week_year(const Rule& rule, int64_t day) {
    return Month::containing(week_begin(rule, day) + 3).year();
}

// From the beginning of week 1, which holds January 4.
DaySpan week_year_span(const Rule& rule, int year) {
    const DaySpan days = year_span(year);
    return {week_begin(rule, days.begin + 3), week_begin(rule, days.end + 3)};
}

// The days on which a period begins, if periods are `step` seconds apart and one begins at `first`.
Bits days_with_a_period(Month month, LocalTime first, int64_t step) {
    const LocalTime begin = month.first_day() * kSecondsPerDay;
    const int64_t length = int64_t{month.length()} * kSecondsPerDay;
    Bits days = 0;
    for (int64_t time = floor_mod(first - begin, step); time < length; time += step) {
        days |= bit(static_cast<int>(time / kSecondsPerDay) + 1);
    }
    return days;
}

Bits by_interval(const Rule& rule, Month month) {
    if (rule.frequency <= kDaily) {
        const int64_t step = int64_t{rule.interval} * rule.unit();
        return step <= kSecondsPerDay ? month.all_days()
                                      : days_with_a_period(month, rule.origin, step);
    }
    if (rule.frequency == kWeekly) {
        const int64_t step = int64_t{rule.interval} * 7;
        const int64_t first = week_begin(rule, day_of(rule.origin));
        Bits days = 0;
        for (int64_t week = month.first_day() - floor_mod(month.first_day() - first, step);
             week < month.end(); week += step) {
            days |= month.days_within(week, week + 6);
        }
        return days;
    }
    const Month first = Month::containing(day_of(rule.origin));
    const int years = month.year() - first.year();
    const int periods =
        rule.frequency == kYearly ? years : years * 12 + month.number() - first.number();
    return periods % rule.interval == 0 ? month.all_days() : 0;
}

// The month's days whose place in `span` is one of `places`.
Bits by_place(const Ordinals& places, Month month, DaySpan span) {
    Bits days = 0;
    places.for_each_index(month.first_day() - span.begin, month.end() - span.begin,
                          span.end - span.begin,
                          [&](int64_t index) { days |= bit(month.date_of(span.begin + index)); });
    return days;
}

Bits by_weekday(const Rule& rule, Month month) {
    Bits days = month.days_on(rule.weekdays);
    if (!rule.numbered_weekdays) {
        return days;
    }
    const DaySpan span = rule.counts_weekdays_in_year ? year_span(month.year())
                                                      : DaySpan{month.first_day(), month.end()};
    for (Bits rest = month.days_on(rule.numbered_weekdays); rest; rest = without_lowest(rest)) {
        const int64_t day = month.day_at(lowest(rest));
        if (has(rule.nth[weekday_of(day)], static_cast<int>(day - span.begin) / 7 + 1) ||
            has(rule.nth_last[weekday_of(day)], static_cast<int>(span.end - 1 - day) / 7 + 1)) {
            days |= bit(lowest(rest));
        }
    }
    return days;
}

// The periods are years of whole weeks, so INTERVAL is settled here too.
Bits by_week_number(const Rule& rule, Month month) {
    const int first_year = week_year(rule, day_of(rule.origin));
    Bits days = 0;
    for (int64_t week = week_begin(rule, month.first_day()); week < month.end(); week += 7) {
        const int year = week_year(rule, week);
        const DaySpan span = week_year_span(rule, year);
        if ((year - first_year) % rule.interval == 0 &&
            rule.weeks.holds((week - span.begin) / 7, (span.end - span.begin) / 7)) {
            days |= month.days_within(week, week + 6);
        }
    }
    return days;
}

}  // namespace

DaySpan period_around(const Rule& rule, int64_t day) {
    const Month month = Month::containing(day);
    switch (rule.frequency) {
        case kYearly:
            return rule.weeks.empty() ? year_span(month.year())
                                      : week_year_span(rule, week_year(rule, day));
        case kMonthly:
            return {month.first_day(), month.end()};
        case kWeekly:
            return {week_begin(rule, day), week_begin(rule, day) + 7};
        default:
            return {day, day + 1};
    }
}

Bits RuleDays::matching(Month month) const {
    if (!has(rule_.months, month.number())) {
        return 0;
    }
    Bits days = month.days_on(rule_.reachable);
    if (rule_.interval > 1 && rule_.weeks.empty()) {
        days &= by_interval(rule_, month);
    }
    if (days && (rule_.weekdays || rule_.numbered_weekdays)) {
        days &= by_weekday(rule_, month);
    }
    if (days && !rule_.month_days.empty()) {
        days &= by_place(rule_.month_days, month, {month.first_day(), month.end()});
    }
    if (days && !rule_.year_days.empty()) {
        days &= by_place(rule_.year_days, month, year_span(month.year()));
    }
    if (days && !rule_.weeks.empty()) {
        days &= by_week_number(rule_, month);
    }
    return days && calendar_ ? days & calendar_->open_days(month) : days;
}

Bits RuleDays::remembered(Month month) {
    Known& known = known_[month.number() - 1];
    if (known.years_from_1000_bc != month.year() + 1000) {
        known = {month.year() + 1000, static_cast<uint32_t>(matching(month))};
    }
    return known.days;
}

int RuleDays::count_matching(int64_t begin, int64_t end) {
    int count = 0;
    for (Month month = Month::containing(begin); month.first_day() < end; month = month.next()) {
        count += size_of(remembered(month) & month.days_within(begin, end - 1));
    }
    return count;
}

Bits RuleDays::days(Month month) {
    if (!picks_among_days()) {
        return matching(month);
    }
    const int64_t per_day = rule_.times_per_day();
    Bits picked = 0;
    for (Bits rest = remembered(month); rest;) {
        const int64_t first = month.day_at(lowest(rest));
        const DaySpan period = period_around(rule_, first);
        const Bits here = rest & month.days_within(period.begin, period.end - 1);
        const int64_t earlier = count_matching(period.begin, first);
        const int64_t days = earlier + count_matching(first, period.end);
        rule_.positions.for_each_index(earlier * per_day, (earlier + size_of(here)) * per_day,
                                       days * per_day, [&](int64_t index) {
                                           Bits from_it = here;
                                           for (int64_t skipped = index / per_day - earlier;
                                                skipped > 0; skipped--) {
                                               from_it = without_lowest(from_it);
                                           }
                                           picked |= bit(lowest(from_it));
                                       });
        rest &= ~here;
    }
    return picked;
}

DayTimes RuleDays::times(int64_t day) {
    if (rule_.frequency <= kDaily) {
        return DayTimes::of_short_periods(rule_, day, rule_.step);
    }
    if (!picks_among_days()) {
        return {rule_.hours, rule_.minutes, rule_.seconds};
    }
    const DaySpan period = period_around(rule_, day);
    const int earlier = count_matching(period.begin, day);
    return DayTimes::of_long_period(rule_, earlier, earlier + count_matching(day, period.end));
}

}  // namespace recur::timetable
