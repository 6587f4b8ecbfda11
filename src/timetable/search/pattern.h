// The readings of a wall clock that a timetable's cron or rule matches: from DTSTART to UNTIL,
// without the EXDATEs, and without closed days unless those are to be moved. No time zone is
// involved, and nothing has been moved yet.
#pragma once

#include "timetable/rule/days.h"
#include "timetable/timetable.h"

namespace recur::timetable {

// Where DTSTART and UNTIL cut. They cut readings, so that an occurrence which moves to an open day
// still belongs to the rule. But a reading can come twice, and a bound in UTC means one of the two;
// then they cut instants, and the readings get some slack.
struct RuleBounds {
    LocalTime first_reading;
    LocalTime last_reading;
    Instant first;
    Instant last;
};
RuleBounds bounds_of(const Timetable& timetable);

// COUNT counts the occurrences that an EXDATE takes out.
enum class Exclusions { apply, ignore };

class Pattern {
public:
    Pattern(const Timetable& timetable, const RuleBounds& bounds, Exclusions exclusions);

    // The day past which a search from `day` would find nothing new.
    int64_t horizon(int64_t day, Way way) const;

    // The nearest day in [from, limit] that may have a time.
    std::optional<int64_t> nearest_day(int64_t from, int64_t limit, Way way);

    // `day` is one that nearest_day() gave.
    DayTimes times(int64_t day);

    std::optional<LocalTime> nearest(LocalTime from, Way way);
    int64_t count(LocalTime begin, LocalTime end);

private:
    Bits days(Month month);
    const Moment* first_exclusion_from(int64_t day) const;
    Bits days_with_exclusions(Month month) const;
    int count_whole_day(const DayTimes& times);

    const Timetable& timetable_;
    const LocalTime first_;
    const LocalTime last_;
    const BusinessDays* const skipped_;
    const Moment* exclusions_ = nullptr;
    const Moment* exclusions_end_ = nullptr;
    std::optional<RuleDays> rule_days_;

    // The month that days() was last asked about.
    int64_t known_month_ = kForever;
    Bits known_days_ = 0;

    // Counts of whole days by their phase, or -1. With more phases than fit, periods are so far
    // apart that a day is quick to count. The first `phases_` are set when one is first needed.
    int64_t phases_ = 0;
    int64_t phase_step_ = 0;
    std::array<int32_t, 4096> day_counts_;
};

}  // namespace recur::timetable
