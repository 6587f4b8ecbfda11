#include "timetable/rule/day_times.h"

namespace recur::timetable {
namespace {

constexpr bool is_in_day(int minute) { return minute >= 0 && minute < kMinutesPerDay; }
constexpr int past_the_day(Way way) { return way == kForward ? kMinutesPerDay : -1; }

}  // namespace

DayTimes DayTimes::of_short_periods(const Rule& rule, int64_t day, int64_t step) {
    DayTimes times(rule.hours, rule.minutes, rule.seconds);
    times.unit_ = rule.unit();
    if (step) {
        const LocalTime first_period = rule.origin - floor_mod(rule.origin, rule.unit());
        times.step_ = step;
        times.phase_ = floor_mod(first_period - day * kSecondsPerDay, step);
    }
    if (!rule.positions.empty()) {
        times.positions_ = &rule.positions;
        times.set_size_ = int64_t{rule.frequency > kHourly ? size_of(rule.hours) : 1} *
                          (rule.frequency > kMinutely ? size_of(rule.minutes) : 1) *
                          (rule.frequency > kSecondly ? size_of(rule.seconds) : 1);
    }
    return times;
}

DayTimes DayTimes::of_long_period(const Rule& rule, int earlier, int days) {
    DayTimes times(rule.hours, rule.minutes, rule.seconds);
    times.positions_ = &rule.positions;
    times.earlier_ = earlier * rule.times_per_day();
    times.set_size_ = days * rule.times_per_day();
    return times;
}

void DayTimes::keep_within(int first, int last) {
    first_ = std::max(first_, first);
    last_ = std::min(last_, last);
}

void DayTimes::exclude(const Moment* begin, const Moment* end) {
    if (begin == end) {
        return;
    }
    // A date sorts before the times on it.
    if (begin->form == Moment::kDate) {
        last_ = -1;
    }
    excluded_ = begin;
    excluded_end_ = end;
}

int DayTimes::listed_minute(int from, Way way) const {
    if (!is_in_day(from) || !minutes_) {
        return past_the_day(way);
    }
    const int hour = from / 60;
    if (const Bits minutes = has(hours_, hour) ? onward(minutes_, from % 60, way) : 0) {
        return hour * 60 + first_of(minutes, way);
    }
    const Bits hours = onward(hours_, hour, way) & ~bit(hour);
    return hours ? first_of(hours, way) * 60 + first_of(minutes_, way) : past_the_day(way);
}

int DayTimes::candidate_minute(int from, Way way) const {
    int minute = listed_minute(from, way);
    while (step_ > 60 && is_in_day(minute)) {
        // The last period to begin by the end of this minute.
        const int end = minute * 60 + 59;
        const int64_t period = end - floor_mod(end - phase_, step_);
        if (end - period < std::max(unit_, 60)) {
            break;
        }
        const int64_t nearest = way == kForward ? period + step_ : period + unit_ - 1;
        if (nearest < 0 || nearest >= kSecondsPerDay) {
            return past_the_day(way);
        }
        minute = listed_minute(static_cast<int>(nearest / 60), way);
    }
    return minute;
}

// How many of the day's or the hour's combinations come before this minute's.
int DayTimes::index_of(int hour, int minute) const {
    const int hours = unit_ > 3600 ? size_of(hours_ & below(hour)) : 0;
    const int minutes = unit_ > 60 ? size_of(minutes_ & below(minute)) : 0;
    return (hours * size_of(minutes_) + minutes) * size_of(seconds_);
}

Bits DayTimes::at_positions(int first_index) const {
    int64_t index = earlier_ + first_index;
    if (unit_ == 1) {
        return positions_->holds(0, 1) ? seconds_ : 0;
    }
    if (index >= Ordinals::kLargest && index + 60 < set_size_ - Ordinals::kLargest) {
        return 0;
    }
    Bits kept = 0;
    for (Bits rest = seconds_; rest; rest = without_lowest(rest)) {
        kept |= positions_->holds(index++, set_size_) ? bit(lowest(rest)) : 0;
    }
    return kept;
}

Bits DayTimes::seconds_in(int minute) const {
    if (!has(hours_, minute / 60) || !has(minutes_, minute % 60)) {
        return 0;
    }
    Bits seconds = positions_ ? at_positions(index_of(minute / 60, minute % 60)) : seconds_;
    if (step_ && unit_ == 1) {
        const int64_t first = floor_mod(phase_ - int64_t{minute} * 60, step_);
        seconds &= first < 60 ? kMultiples[std::min<int64_t>(step_, 60)] << first : 0;
    } else if (step_ && floor_mod(int64_t{minute} * 60 - phase_, step_) >= unit_) {
        return 0;
    }
    for (const Moment* excluded = excluded_; excluded != excluded_end_; excluded++) {
        if (const int time = time_of_day(excluded->seconds); time / 60 == minute) {
            seconds &= ~bit(time % 60);
        }
    }
    return seconds & seconds_within(minute, first_, last_);
}

std::optional<int> DayTimes::nearest(int from, Way way) const {
    const int first = way == kForward ? std::max(from, first_) : first_;
    const int last = way == kForward ? last_ : std::min(from, last_);
    if (first > last) {
        return std::nullopt;
    }
    for (int minute = candidate_minute((way == kForward ? first : last) / 60, way);
         minute >= first / 60 && minute <= last / 60;
         minute = candidate_minute(minute + way, way)) {
        if (const Bits seconds = seconds_in(minute) & seconds_within(minute, first, last)) {
            return minute * 60 + first_of(seconds, way);
        }
    }
    return std::nullopt;
}

// Of the combinations, with no filter. `time` may be the end of the day.
int DayTimes::count_before(int time) const {
    const int hour = time / 3600;
    const int minute = time / 60 % 60;
    const bool in_hour = has(hours_, hour);
    const int minutes = size_of(hours_ & below(hour)) * size_of(minutes_) +
                        (in_hour ? size_of(minutes_ & below(minute)) : 0);
    return minutes * size_of(seconds_) +
           (in_hour && has(minutes_, minute) ? size_of(seconds_ & below(time % 60)) : 0);
}

int DayTimes::count(int begin, int end) const {
    begin = std::max(begin, first_);
    end = std::min(end, last_ + 1);
    if (begin >= end) {
        return 0;
    }
    if (!step_ && !excluded_ && !positions_) {
        return count_before(end) - count_before(begin);
    }
    if (!excluded_ && positions_ && unit_ == kSecondsPerDay) {
        return positions_->count_within(earlier_ + count_before(begin),
                                        earlier_ + count_before(end), set_size_);
    }
    int count = 0;
    for (int minute = candidate_minute(begin / 60, kForward); minute * 60 < end;
         minute = candidate_minute(minute + 1, kForward)) {
        count += size_of(seconds_in(minute) & seconds_within(minute, begin, end - 1));
    }
    return count;
}

}  // namespace recur::timetable
