#include "timetable/rule/anchor.h"

#include <numeric>
#include <tuple>

#include "timetable/rule/day_times.h"

namespace recur::timetable {
namespace {

constexpr int kSecondsPerWeek = 7 * kSecondsPerDay;

void take_days_from_start(Rule& rule) {
    if (rule.names_days()) {
        return;
    }
    const int64_t day = day_of(rule.origin);
    const Month month = Month::containing(day);
    if (rule.frequency == kWeekly) {
        rule.weekdays = bit(weekday_of(day));
    } else if (rule.frequency > kWeekly) {
        rule.month_days.add(month.date_of(day));
    }
    if (rule.frequency == kYearly && !rule.months) {
        rule.months = bit(month.number());
    }
}

// A missing part is the start's if it is smaller than the period, and otherwise limits nothing.
// An interval that goes evenly into the next larger unit is then just another limit on the set.
void complete_times(Rule& rule) {
    const int time = time_of_day(rule.origin);
    const std::tuple<Frequency, Bits&, int, int> parts[] = {
        {kSecondly, rule.seconds, time % 60, 60},
        {kMinutely, rule.minutes, time / 60 % 60, 60},
        {kHourly, rule.hours, time / 3600, 24}};
    for (const auto& [frequency, set, at_start, cycle] : parts) {
        if (!set) {
            set = rule.frequency > frequency ? bit(at_start) : below(cycle);
        }
    }
    if (rule.frequency >= kDaily) {
        rule.covers_all_hours = rule.hours == kAllHours && rule.positions.empty();
        return;
    }
    rule.step = int64_t{rule.interval} * rule.unit();
    rule.covers_all_hours = rule.hours == kAllHours && rule.step <= 3600;
    const auto& [frequency, set, at_start, cycle] = parts[rule.frequency];
    if (cycle % rule.interval == 0) {
        set &= kMultiples[rule.interval] << at_start % rule.interval;
        rule.step = 0;
    }
}

// Times can miss the periods for good, as odd hours miss every second hour. Knowing that here
// spares a search the look at each day of eight thousand years.
Bits reachable_weekdays(const Rule& rule) {
    if (rule.frequency > kDaily || (!rule.step && rule.positions.empty())) {
        return rule.times_per_day() > 0 ? kAllWeekdays : 0;
    }
    // Laid over one week, the periods of all weeks are this far apart.
    const int64_t step = rule.step ? std::gcd(rule.step, int64_t{kSecondsPerWeek}) : 0;
    Bits weekdays = 0;
    for (int day = 0; day < 7; day++) {
        if (DayTimes::of_short_periods(rule, day, step).nearest(0, kForward)) {
            weekdays |= bit(weekday_of(day));
        }
    }
    return weekdays;
}

}  // namespace

void anchor(Rule& rule, const Zone& zone, const Zone& exclusion_zone) {
    rule.origin = rule.start.local(zone);
    rule.counts_weekdays_in_year = rule.frequency == kYearly && !rule.months;
    take_days_from_start(rule);
    if (!rule.months) {
        rule.months = kAllMonths;
    }
    complete_times(rule);
    rule.reachable = reachable_weekdays(rule);
    for (int i = 0; i < rule.exclusion_count; i++) {
        Moment& excluded = rule.exclusions[i];
        if (excluded.form == Moment::kElsewhere) {
            // On the same clock it may name a time that is skipped, which no instant does.
            excluded = exclusion_zone.rules == zone.rules
                           ? Moment{excluded.seconds, Moment::kLocal}
                           : Moment{exclusion_zone.reaching(excluded.seconds), Moment::kUtc};
        }
        if (excluded.form == Moment::kUtc) {
            excluded = {excluded.local(zone), Moment::kLocal};
        }
    }
    rule.sort_exclusions();
}

}  // namespace recur::timetable
