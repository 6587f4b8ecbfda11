// The days that an anchored rule matches, a month at a time, and the times on each.
//
// Each BY part is a mask over the month's days, and so is INTERVAL: arithmetic from the start tells
// which periods are on. Nothing is walked from the start, and no period's set is built. BYSETPOS
// needs only how many matching days the period has, and how many of them come earlier:
//
//     FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1     Friday 2027-05-28 is the 20th of 21, so no
#pragma once

#include "timetable/days/business_days.h"
#include "timetable/rule/day_times.h"

namespace recur::timetable {

// The days [begin, end).
struct DaySpan {
    int64_t begin;
    int64_t end;
};

// The week, month or year around `day`, by the rule's frequency. For shorter periods, the day.
// With BYWEEKNO a year is made of whole weeks.
DaySpan period_around(const Rule& rule, int64_t day);

class RuleDays {
public:
    // With a calendar, closed days are left out before BYSETPOS counts.
    RuleDays(const Rule& rule, const BusinessDays* calendar) : rule_(rule), calendar_(calendar) {}

    // With periods shorter than a day, some of these may turn out to have no time.
    Bits days(Month month);
    DayTimes times(int64_t day);

private:
    bool picks_among_days() const { return rule_.frequency > kDaily && !rule_.positions.empty(); }
    Bits matching(Month month) const;
    Bits remembered(Month month);
    int count_matching(int64_t begin, int64_t end);

    const Rule& rule_;
    const BusinessDays* const calendar_;

    // What matching() gave, by the month's number. Zeroed, an entry stands for no year at all.
    struct Known {
        int32_t years_from_1000_bc;
        uint32_t days;
    };
    std::array<Known, 12> known_ = {};
};

}  // namespace recur::timetable
