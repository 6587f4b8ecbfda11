// The day and the period of a schedule's jobs.
//
// Each job's period starts at schedules.last_period_end and moves that on, in the transaction that
// enqueues it. So the periods meet whatever is skipped or retimed in between, and pruning the jobs
// changes nothing. An hourly schedule that is paused from 02:30 to 04:30:
//
//     job for 02:00     01:00 to 02:00
//     job for 05:00     02:00 to 05:00
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

// The planner counts days from 1970, and a date from 2000.
constexpr int64 kDaysFrom1970To2000 = POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE;
constexpr DateADT date_of(int64 day) { return static_cast<DateADT>(day - kDaysFrom1970To2000); }
constexpr int64 day_of(DateADT date) { return date + kDaysFrom1970To2000; }

struct Period {
    DateADT day;
    WallTime start;
    WallTime end;
};

void set_period(Row& job, const Period& period);
std::optional<Period> period_of(const Row& job);

// The date that the timetable named for an occurrence.
DateADT day_named(const pg::Timetable& timetable, WallTime occurrence);

// From the occurrence before. It is empty if there can be none.
Period plain_period(const pg::Timetable& timetable, WallTime occurrence);

// When to fire an occurrence that a change has put in the past. If that is no later than the last
// one that was dealt with, it is a second after that, so that the jobs and periods stay in order.
WallTime due_time_of_moved(const Row& schedule, WallTime occurrence);

// day_named() for what is due, which may be such a stand-in.
DateADT day_of_due(const Row& schedule, const pg::Timetable& timetable, WallTime due_at);

// A schedule from before 0.3.0 knows only its last_due_at. Its days and periods go on from there.
void start_periods(Row& schedule, const pg::Timetable& timetable);

// The job for what is due next. The caller inserts it, and saves the locked schedule.
Row next_job(Row& schedule, const pg::Timetable& timetable, WallTime due_at);

}  // namespace recur::schedules
