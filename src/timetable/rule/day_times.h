// The times that a cron or a rule matches on one day, as seconds from midnight. They are never
// listed: they are all combinations of three sets, less what a few filters take out.
//
//     FREQ=HOURLY;INTERVAL=7;BYMINUTE=0,30 from 03:00     03:00 03:30 10:00 10:30 17:00 17:30
//     the day after                                       00:00 00:30 07:00 07:30 14:00 ...
#pragma once

#include <optional>

#include "timetable/rule/rule.h"

namespace recur::timetable {

constexpr int kMinutesPerDay = 24 * 60;

class DayTimes {
public:
    DayTimes(Bits hours, Bits minutes, Bits seconds)
        : hours_(hours), minutes_(minutes), seconds_(seconds) {}

    // For a rule that repeats daily or more often, with periods `step` seconds apart.
    static DayTimes of_short_periods(const Rule& rule, int64_t day, int64_t step);

    // For a longer period that has `days` matching days, `earlier` of them before this one.
    static DayTimes of_long_period(const Rule& rule, int earlier, int days);

    void keep_within(int first, int last);
    void exclude(const Moment* begin, const Moment* end);  // all on this day

    // The nearest time, `from` included.
    std::optional<int> nearest(int from, Way way) const;

    int count(int begin, int end) const;
    Bits seconds_in(int minute_of_day) const;

    // Whether no filter applies, so that no other day has a time that this one lacks.
    bool is_full() const { return !step_ && !positions_ && !is_cut(); }
    bool is_cut() const { return first_ > 0 || last_ < kSecondsPerDay - 1 || excluded_; }

    // When the day's first period begins. Whole days of short periods differ only in this.
    int64_t phase() const { return phase_; }

    // The nearest minute of the day that may hold a time, or a number outside the day.
    int candidate_minute(int from, Way way) const;

private:
    int listed_minute(int from, Way way) const;
    int count_before(int time) const;
    int index_of(int hour, int minute) const;
    Bits at_positions(int first_index) const;

    Bits hours_;
    Bits minutes_;
    Bits seconds_;

    int unit_ = kSecondsPerDay;
    int64_t step_ = 0;
    int64_t phase_ = 0;

    // BYSETPOS picks from the period's `set_size_` times, of which `earlier_` are on earlier days.
    const Ordinals* positions_ = nullptr;
    int64_t earlier_ = 0;
    int64_t set_size_ = 0;

    int first_ = 0;
    int last_ = kSecondsPerDay - 1;
    const Moment* excluded_ = nullptr;
    const Moment* excluded_end_ = nullptr;
};

// The seconds of a minute of the day that lie in [first, last].
constexpr Bits seconds_within(int minute, int first, int last) {
    first = std::max(first - minute * 60, 0);
    last = std::min(last - minute * 60, 59);
    return first <= last ? between(first, last) : 0;
}

}  // namespace recur::timetable
