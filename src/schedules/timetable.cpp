#include "schedules/timetable.h"

namespace recur::schedules {

using timetable::WhenClosed;

std::optional<pg::Timetable> bare_timetable(const Row& schedule) {
    return pg::find_timetable(schedule.get(schedule::cron), schedule.get(schedule::time_zone));
}

WhenClosed when_closed(const Row& schedule) {
    const std::string_view policy = schedule.get(schedule::when_closed);
    return policy == "next"       ? WhenClosed::next
           : policy == "previous" ? WhenClosed::previous
                                  : WhenClosed::skip;
}

std::optional<pg::Timetable> timetable_with(const Row& schedule,
                                            const timetable::BusinessDays* days) {
    auto result = bare_timetable(schedule);
    if (!result) {
        return std::nullopt;
    }
    if (const auto starts_at = schedule.find(schedule::starts_at)) {
        result->first = std::max(result->first, pg::instant_from(*starts_at));
    }
    if (const auto ends_at = schedule.find(schedule::ends_at)) {
        result->last = std::min(result->last, pg::instant_of(*ends_at));
    }
    if (days) {
        result->calendar = days;
        result->when_closed = when_closed(schedule);
    }
    return result;
}

bool lacks_its_calendar(Store& store, const Row& schedule) {
    const auto name = schedule.find(schedule::calendar);
    return name && !find_calendar(store, *name);
}

std::optional<pg::Timetable> timetable_of(Store& store, const Row& schedule) {
    if (schedule.find(schedule::next_fire_at) == kLongAgo ||
        !is_finite(schedule.find(schedule::last_due_at).value_or(WallTime{}))) {
        return std::nullopt;
    }
    const auto name = schedule.find(schedule::calendar);
    if (!name) {
        return timetable_with(schedule, nullptr);
    }
    const auto calendar = find_calendar(store, *name);
    return calendar ? timetable_with(schedule, business_days_of(*calendar)) : std::nullopt;
}

const char* describe_timing_problem(Store& store, const Row& schedule) {
    if (lacks_its_calendar(store, schedule)) {
        return psprintf("calendar \"%s\" does not exist",
                        pg::c_string(schedule.get(schedule::calendar)));
    }
    return psprintf("cannot plan \"%s\" in time zone \"%s\"",
                    pg::c_string(schedule.get(schedule::cron)),
                    pg::c_string(schedule.get(schedule::time_zone)));
}

pg::Timetable required_timetable(Store& store, const Row& schedule) {
    const auto timetable = timetable_of(store, schedule);
    if (!timetable) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("%s", describe_timing_problem(store, schedule)),
                errhint("Mend the schedule with recur.alter_schedule()."));
    }
    return *timetable;
}

std::optional<WallTime> next_to_fire(const Row& schedule, const pg::Timetable& timetable,
                                     WallTime after) {
    const auto next = pg::next_after(timetable, after);
    const WallTime present =
        std::max(pg::transaction_start(), schedule.find(schedule::last_due_at).value_or(kLongAgo));
    const auto next_fire_at = schedule.find(schedule::next_fire_at);
    if (!next || *next <= present || *next >= next_fire_at.value_or(kNever)) {
        return next;
    }
    return next_fire_at && is_finite(*next_fire_at) ? next_fire_at : std::nullopt;
}

bool has_finished(const Row& schedule) {
    const auto bare =
        schedule.has(schedule::next_fire_at) ? std::nullopt : bare_timetable(schedule);
    if (!bare) {
        return false;
    }
    const bool has_end =
        schedule.has(schedule::ends_at) || (bare->rule && (bare->rule->count || bare->rule->until));
    return has_end &&
           (schedule.has(schedule::last_due_at) ||
            timetable::next_after(*bare, timetable::kFirstInstant + timetable::kLongestShift));
}

}  // namespace recur::schedules
