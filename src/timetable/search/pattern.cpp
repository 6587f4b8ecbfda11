#include "timetable/search/pattern.h"

#include <numeric>

#include "timetable/cron/match.h"

namespace recur::timetable {

RuleBounds bounds_of(const Timetable& timetable) {
    RuleBounds bounds = {kFirstInstant - kLongestShift, kLastInstant + kLongestShift, kFirstInstant,
                         kLastInstant};
    const Rule* rule = timetable.rule;
    if (!rule) {
        return bounds;
    }
    const Zone& zone = timetable.zone;
    const auto cuts_instants = [&](Moment bound) {
        return !timetable.moves() && (bound.form == Moment::kUtc || rule->covers_all_hours);
    };
    if (const Moment start = rule->start; start && cuts_instants(start)) {
        bounds.first = start.form == Moment::kUtc ? start.seconds : zone.reaching(start.seconds);
        bounds.first_reading = start.seconds - kLongestShift;
    } else if (start) {
        bounds.first_reading = rule->origin;
    }
    if (const Moment until = rule->until) {
        const int64_t last = until.seconds + (until.form == Moment::kDate ? kSecondsPerDay - 1 : 0);
        if (cuts_instants(until)) {
            bounds.last = until.form == Moment::kUtc ? last : zone.reaching(last + 1) - 1;
            bounds.last_reading = last + kLongestShift;
        } else {
            bounds.last_reading = until.form == Moment::kUtc ? zone.local(last) : last;
        }
    }
    return bounds;
}

Pattern::Pattern(const Timetable& timetable, const RuleBounds& bounds, Exclusions exclusions)
    : timetable_(timetable),
      first_(bounds.first_reading),
      last_(bounds.last_reading),
      skipped_(timetable.moves() ? nullptr : timetable.calendar) {
    if (const Rule* rule = timetable.rule) {
        rule_days_.emplace(*rule, skipped_);
        exclusions_ = rule->exclusions.data();
        exclusions_end_ =
            exclusions_ + (exclusions == Exclusions::apply ? rule->exclusion_count : 0);
    }
}

// Beyond the bounds and the listed dates, all repeats after INTERVAL cycles of the calendar.
int64_t Pattern::horizon(int64_t day, Way way) const {
    if (timetable_.calendar) {
        day = timetable_.calendar->furthest_listed(day, way);
    }
    const int64_t repeat =
        int64_t{kDaysPerCycle} * (timetable_.rule ? timetable_.rule->interval : 1) +
        int64_t{2} * kLongestMove;
    const bool excludes = exclusions_ != exclusions_end_;
    if (way == kForward) {
        day = std::max({day, day_of(first_), excludes ? day_of(exclusions_end_[-1].seconds) : day});
        return std::min(day + repeat, day_of(last_));
    }
    day = std::min({day, day_of(last_), excludes ? day_of(exclusions_[0].seconds) : day});
    return std::max(day - repeat, day_of(first_));
}

Bits Pattern::days(Month month) {
    if (month.first_day() != known_month_) {
        timetable_.allow_cancel();
        known_month_ = month.first_day();
        known_days_ = rule_days_ ? rule_days_->days(month)
                                 : days_matched(timetable_.cron, month) &
                                       (skipped_ ? skipped_->open_days(month) : month.all_days());
    }
    return known_days_;
}

std::optional<int64_t> Pattern::nearest_day(int64_t from, int64_t limit, Way way) {
    const int64_t first = std::max(way == kForward ? from : limit, day_of(first_));
    const int64_t last = std::min(way == kForward ? limit : from, day_of(last_));
    if (first > last) {
        return std::nullopt;
    }
    for (Month month = Month::containing(way == kForward ? first : last);
         month.first_day() <= last && month.end() > first; month = month.toward(way)) {
        if (const Bits found = days(month) & month.days_within(first, last)) {
            return month.day_at(first_of(found, way));
        }
    }
    return std::nullopt;
}

const Moment* Pattern::first_exclusion_from(int64_t day) const {
    return std::partition_point(exclusions_, exclusions_end_, [=](Moment excluded) {
        return excluded.seconds < day * kSecondsPerDay;
    });
}

Bits Pattern::days_with_exclusions(Month month) const {
    Bits found = 0;
    for (const Moment* excluded = first_exclusion_from(month.first_day());
         excluded != exclusions_end_ && day_of(excluded->seconds) < month.end(); excluded++) {
        found |= bit(month.date_of(day_of(excluded->seconds)));
    }
    return found;
}

DayTimes Pattern::times(int64_t day) {
    const Cron& cron = timetable_.cron;
    DayTimes times =
        rule_days_ ? rule_days_->times(day) : DayTimes(cron.hours, cron.minutes, cron.seconds);
    times.keep_within(day == day_of(first_) ? time_of_day(first_) : 0,
                      day == day_of(last_) ? time_of_day(last_) : kSecondsPerDay - 1);
    if (exclusions_ != exclusions_end_) {
        times.exclude(first_exclusion_from(day), first_exclusion_from(day + 1));
    }
    return times;
}

std::optional<LocalTime> Pattern::nearest(LocalTime from, Way way) {
    const int64_t today = day_of(from);
    const int64_t limit = horizon(today, way);
    for (auto day = nearest_day(today, limit, way); day;
         day = nearest_day(*day + way, limit, way)) {
        const int edge = way == kForward ? 0 : kSecondsPerDay - 1;
        if (const auto time = times(*day).nearest(*day == today ? time_of_day(from) : edge, way)) {
            return *day * kSecondsPerDay + *time;
        }
    }
    return std::nullopt;
}

int Pattern::count_whole_day(const DayTimes& times) {
    const Rule& rule = *timetable_.rule;
    if (phases_ == 0) {
        phase_step_ = std::gcd(rule.step, int64_t{kSecondsPerDay});
        phases_ = std::max<int64_t>(rule.step / phase_step_, 1);
        std::fill_n(day_counts_.begin(), std::min<int64_t>(phases_, day_counts_.size()), -1);
    }
    if (rule.frequency > kDaily || phases_ > static_cast<int64_t>(day_counts_.size())) {
        return times.count(0, kSecondsPerDay);
    }
    int32_t& known = day_counts_[times.phase() / phase_step_];
    if (known < 0) {
        known = times.count(0, kSecondsPerDay);
    }
    return known;
}

int64_t Pattern::count(LocalTime begin, LocalTime end) {
    begin = std::max(begin, first_);
    end = std::min(end, last_ + 1);
    if (begin >= end) {
        return 0;
    }
    const int64_t first = day_of(begin);
    const int64_t last = day_of(end - 1);
    int64_t count = 0;
    for (Month month = Month::containing(first); month.first_day() <= last; month = month.next()) {
        const Bits matched = days(month) & month.days_within(first, last);
        const Bits whole =
            matched & month.days_within(first + 1, last - 1) & ~days_with_exclusions(month);
        for (Bits rest = matched & ~whole; rest; rest = without_lowest(rest)) {
            const int64_t day = month.day_at(lowest(rest));
            count += times(day).count(day == first ? time_of_day(begin) : 0,
                                      day == last ? time_of_day(end - 1) + 1 : kSecondsPerDay);
        }
        for (Bits rest = whole; rest; rest = without_lowest(rest)) {
            const DayTimes of_day = times(month.day_at(lowest(rest)));
            if (of_day.is_full()) {
                // No filter applies, so the month's other whole days are the same.
                count += int64_t{size_of(rest)} * of_day.count(0, kSecondsPerDay);
                break;
            }
            count += count_whole_day(of_day);
        }
    }
    return count;
}

}  // namespace recur::timetable
