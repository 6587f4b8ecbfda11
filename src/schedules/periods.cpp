#include "schedules/periods.h"

#include "schedules/own_jobs.h"
#include "timetable/search/occurrence_days.h"

namespace recur::schedules {
namespace {

WallTime occurrence_before(const pg::Timetable& timetable, WallTime time) {
    return pg::time_of(timetable::previous_without_start(timetable, pg::instant_from(time)))
        .value_or(time);
}

}  // namespace

void set_period(Row& job, const Period& period) {
    job.set(job::day, period.day);
    job.set(job::period_start, period.start);
    job.set(job::period_end, period.end);
}

std::optional<Period> period_of(const Row& job) {
    if (!job.has(job::day) || !job.has(job::period_start) || !job.has(job::period_end)) {
        return std::nullopt;
    }
    return Period{job.get(job::day), job.get(job::period_start), job.get(job::period_end)};
}

DateADT day_named(const pg::Timetable& timetable, WallTime occurrence) {
    // A next_fire_at that was set by hand can be anything.
    const timetable::Instant instant =
        std::clamp(pg::instant_of(occurrence), timetable::kFirstInstant, timetable::kLastInstant);
    return date_of(timetable::day_named(timetable, instant));
}

Period plain_period(const pg::Timetable& timetable, WallTime occurrence) {
    return {day_named(timetable, occurrence), occurrence_before(timetable, occurrence), occurrence};
}

WallTime due_time_of_moved(const Row& schedule, WallTime occurrence) {
    const auto last_due_at = schedule.find(schedule::last_due_at);
    return occurrence <= last_due_at ? add(*last_due_at, 1s) : occurrence;
}

DateADT day_of_due(const Row& schedule, const pg::Timetable& timetable, WallTime due_at) {
    const bool may_stand_in = add(due_at, -1s) == schedule.find(schedule::last_due_at);
    return day_named(
        timetable,
        may_stand_in ? pg::previous_before(timetable, add(due_at, 1us)).value_or(due_at) : due_at);
}

void start_periods(Row& schedule, const pg::Timetable& timetable) {
    const auto last_due_at = schedule.find(schedule::last_due_at);
    if (last_due_at && !schedule.has(schedule::last_day)) {
        schedule.set(schedule::last_day, day_named(timetable, *last_due_at));
        schedule.set(schedule::last_period_end, last_due_at);
    }
}

Row next_job(Row& schedule, const pg::Timetable& timetable, WallTime due_at) {
    const auto last_end = schedule.find(schedule::last_period_end);
    const WallTime start =
        last_end && *last_end < due_at ? *last_end : occurrence_before(timetable, due_at);
    Row job = job_for(schedule, due_at, false);
    set_period(job, {day_of_due(schedule, timetable, due_at), start, due_at});
    schedule.set(schedule::last_period_end, due_at);
    return job;
}

}  // namespace recur::schedules
