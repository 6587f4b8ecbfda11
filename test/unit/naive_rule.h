// A reference for rules and calendars that shares no code with the planner. It lists every period
// from the start, with the C library's calendar, and follows the manual's words.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "timetable/timetable.h"

namespace recur::timetable {

struct NaiveRule {
    Frequency frequency = kDaily;
    int interval = 1;
    int count = 0;
    int week_start = 1;
    LocalTime start = 0;
    std::optional<LocalTime> until;
    std::set<int> months, weeks, year_days, month_days, hours, minutes, seconds, positions;
    std::set<std::pair<int, int>> weekdays;  // the number or 0, and the day
    std::set<LocalTime> excluded_times;
    std::set<int64_t> excluded_days;

    std::string text() const;
};

struct NaiveCalendar {
    std::set<int> weekend;
    std::set<int64_t> closed, open;
    WhenClosed when_closed = WhenClosed::skip;

    bool is_open(int64_t day) const;
};

// All occurrences up to `end`. A calendar has an open day in any two weeks.
std::vector<Instant> naive_occurrences(const NaiveRule& rule, const NaiveCalendar& calendar,
                                       const Zone& zone, Instant end);

}  // namespace recur::timetable
