// The readings of a wall clock at which a timetable fires: its pattern, with what falls on closed
// days moved to open ones.
//
// An open day has the times of all the days that feed it. Under `next`, those are the closed days
// just before it and itself:
//
//     pattern     Sat 09:00   Sun 09:00, 17:00   Mon 12:00
//     readings                                   Mon 09:00, 12:00, 17:00
#pragma once

#include "timetable/search/pattern.h"

namespace recur::timetable {

class Readings {
public:
    Readings(const Timetable& timetable, const RuleBounds& bounds, Exclusions exclusions)
        : timetable_(timetable),
          move_(timetable.when_closed == WhenClosed::next ? kForward : kBackward),
          pattern_(timetable, bounds, exclusions) {}

    // What clock_changes.h asks for.
    std::optional<LocalTime> nearest(LocalTime from, Way way);
    int64_t count(LocalTime begin, LocalTime end);
    bool covers_all_hours() const {
        return timetable_.rule ? timetable_.rule->covers_all_hours
                               : timetable_.cron.hours == kAllHours;
    }

    // The reading that fires at this instant, if any. After a gap, the clock is past it.
    std::optional<LocalTime> firing_at(Instant instant);

    // The day on which the pattern's times of `day` fire, if any.
    std::optional<int64_t> target_of(int64_t day);

    // Whether `holds` is true of any reading of the pattern that ends up at `reading`.
    template <typename Predicate>
    bool any_source(LocalTime reading, Predicate holds) {
        const int time = time_of_day(reading);
        const int64_t last = feeder(day_of(reading), kForward);
        for (auto day = pattern_.nearest_day(feeder(day_of(reading), kBackward), last, kForward);
             day; day = pattern_.nearest_day(*day + 1, last, kForward)) {
            if (has(pattern_.times(*day).seconds_in(time / 60), time % 60) &&
                holds(*day * kSecondsPerDay + time)) {
                return true;
            }
        }
        return false;
    }

private:
    // The furthest day in that direction that can feed `day`.
    int64_t feeder(int64_t day, Way way) const;

    const Timetable& timetable_;
    const Way move_;
    Pattern pattern_;

    // The run of closed days that target_of() last met, with the open day that it feeds.
    DaySpan closed_run_ = {0, 0};
    std::optional<int64_t> run_target_;
};

}  // namespace recur::timetable
