#include "schedules/retiming.h"

#include "job/options.h"
#include "schedules/calendar_lock.h"
#include "schedules/catch_up.h"
#include "schedules/periods.h"
#include "schedules/skips.h"
#include "timetable/search/occurrence_days.h"
#include "timetable/search/replan.h"

namespace recur::schedules {
namespace {

bool both_have_one_time_a_day(const std::optional<pg::Timetable>& before,
                              const pg::Timetable& after) {
    return before && timetable::has_one_time_a_day(*before) && timetable::has_one_time_a_day(after);
}

std::optional<WallTime> first_from_day(const pg::Timetable& timetable, DateADT day,
                                       WallTime after) {
    const int64 within_the_years =
        std::clamp(day_of(day), timetable::day_of(timetable::kFirstInstant),
                   timetable::day_of(timetable::kLastInstant));
    return pg::time_of(
        timetable::first_from_day(timetable, within_the_years, pg::instant_of(after)));
}

// The timetables have the same text and zone, and nothing is due under the first.
void aim_across_change(Row& schedule, const pg::Timetable& before, const pg::Timetable& after,
                       WallTime now) {
    const auto instant = [&](const table::Time& column) {
        const auto time = schedule.find(column);
        return time ? std::optional(pg::instant_of(*time)) : std::nullopt;
    };
    const auto last_day = schedule.find(schedule::last_day);
    const timetable::Progress progress = {
        pg::instant_of(now), instant(schedule::last_due_at), instant(schedule::next_fire_at),
        last_day ? std::optional(day_of(*last_day)) : std::nullopt};
    if (const auto moved = pg::time_of(timetable::moved_into_past(before, after, progress))) {
        schedule.set(schedule::next_fire_at, due_time_of_moved(schedule, *moved));
    } else {
        schedule.set(schedule::next_fire_at,
                     pg::time_of(timetable::next_after_change(before, after, progress)));
    }
}

// Counts the occurrences from `first` to `now` as skipped.
void skip_passed_over(Store& store, Row& schedule, const pg::Timetable& timetable, WallTime first,
                      WallTime now) {
    const pg::DuePlan plan = pg::plan_due(timetable, first, now, timetable::CatchUp::none, 1);
    const WallTime last_at = due_time_of_moved(schedule, plan.last_skipped);
    record_skips(
        store, schedule,
        {due_time_of_moved(schedule, first), last_at, plan.skipped, "retimed", std::nullopt});
    schedule.set(schedule::last_due_at, last_at);
    schedule.set(schedule::last_day, day_named(timetable, plan.last_skipped));
}

// Both timetables have one time a day. Nothing is due under the first, and next_fire_at is still
// its.
void aim_by_day(Store& store, Row& schedule, const pg::Timetable& before,
                const pg::Timetable& after, WallTime now, bool backfills) {
    const auto last_day = schedule.find(schedule::last_day);
    const auto was_next = schedule.find(schedule::next_fire_at);
    const auto owed_day =
        was_next ? std::optional(day_of_due(schedule, before, *was_next)) : std::nullopt;
    const auto owed = owed_day ? first_from_day(after, *owed_day, kEarliest) : std::nullopt;
    const bool is_passed_over = owed && *owed <= now;

    auto next = pg::next_after(after, now);
    if (backfills && is_passed_over) {
        next = due_time_of_moved(schedule, *owed);
    } else if (backfills && last_day) {
        next = first_from_day(
            after, *last_day < owed_day.value_or(DATEVAL_NOEND) ? *last_day + 1 : *last_day, now);
    } else if (is_passed_over && last_day < owed_day) {
        skip_passed_over(store, schedule, after, *owed, now);
    }
    schedule.set(schedule::next_fire_at, next);
}

// The run that a removed schedule was still to have, if its successor has put that day's in the
// past.
std::optional<WallTime> passed_over_by(const pg::Timetable& after, const Row& removed,
                                       pg::Timetable before, WallTime now) {
    // A deploy is likely to name the same calendar.
    before.calendar = after.calendar;
    before.when_closed = after.when_closed;
    const auto passed = std::max(removed.find(removed_schedule::last_due_at),
                                 removed.find(removed_schedule::passed_until));
    const auto was_next = passed ? pg::next_after(before, *passed) : std::nullopt;
    const auto owed = was_next > now
                          ? first_from_day(after, day_named(before, *was_next), kEarliest)
                          : std::nullopt;
    return owed <= now ? owed : std::nullopt;
}

}  // namespace

void aim_new_schedule(Store& store, Row& schedule, const std::optional<Row>& removed) {
    schedule.set(schedule::next_fire_at, std::nullopt);
    const auto timetable = timetable_of(store, schedule);
    if (!timetable) {
        return;
    }
    const auto starts_at = schedule.find(schedule::starts_at);
    WallTime after = starts_at ? add(*starts_at, -1us) : pg::transaction_start();
    const WallTime last_due_at = schedule.find(schedule::last_due_at).value_or(kLongAgo);
    std::optional<pg::Timetable> before;
    if (removed) {
        const std::string_view cron = removed->get(removed_schedule::cron);
        const std::string_view zone = removed->get(removed_schedule::time_zone);
        const auto passed_until = removed->find(removed_schedule::passed_until);
        before = pg::find_timetable(cron, zone);
        if (passed_until > last_due_at && cron == schedule.get(schedule::cron) &&
            zone == schedule.get(schedule::time_zone)) {
            after = std::max(after, *passed_until);
        }
    }
    const DateADT last_day = schedule.find(schedule::last_day).value_or(DATEVAL_NOEND);
    if (last_day == DATEVAL_NOEND || !backfills(schedule) ||
        !both_have_one_time_a_day(before, *timetable)) {
        schedule.set(schedule::next_fire_at,
                     pg::next_after(*timetable, std::max(after, last_due_at)));
        return;
    }
    if (const auto owed = passed_over_by(*timetable, *removed, *before, pg::now())) {
        after = std::min(after, add(*owed, -1us));
    }
    if (const auto next = first_from_day(*timetable, last_day + 1, after)) {
        schedule.set(schedule::next_fire_at, due_time_of_moved(schedule, *next));
    }
}

void retime(Store& store, Row& schedule, const Row& wanted) {
    const WallTime now = pg::now();
    // Where the old calendar or zone has vanished, the new one is the best stand-in.
    if (lacks_its_calendar(store, schedule)) {
        if (const auto calendar = wanted.find(schedule::calendar)) {
            hold_calendar(store, *calendar);
        }
        schedule.copy(schedule::calendar, wanted, schedule::calendar);
    }
    if (!timetable_of(store, schedule)) {
        schedule.copy(schedule::time_zone, wanted, schedule::time_zone);
    }
    close_due_set(store, schedule, now);
    const bool keeps_text = same_value(schedule::cron, schedule, wanted) &&
                            same_value(schedule::time_zone, schedule, wanted) &&
                            same_value(schedule::starts_at, schedule, wanted);
    const auto before = timetable_of(store, schedule);
    for (const jobs::Option& option : jobs::kOptions) {
        if (option.purpose == jobs::Purpose::timing) {
            schedule.copy(*option.column, wanted, *option.column);
        }
    }
    if (!before) {
        schedule.set(schedule::next_fire_at, std::nullopt);
    }
    const auto after = timetable_of(store, schedule);
    const WallTime present = std::max(now, schedule.find(schedule::last_due_at).value_or(now));
    if (after && before && keeps_text) {
        aim_across_change(schedule, *before, *after, now);
    } else if (after && both_have_one_time_a_day(before, *after)) {
        aim_by_day(store, schedule, *before, *after, present, backfills(wanted));
    } else {
        schedule.set(schedule::next_fire_at,
                     after ? pg::next_after(*after, present) : std::nullopt);
    }
}

void replan(Store& store, Row& schedule, const timetable::BusinessDays& days) {
    const WallTime now = pg::now();
    const auto after = timetable_with(schedule, &days);
    if (!after) {
        return;
    }
    if (const auto before = timetable_of(store, schedule)) {
        close_due_set(store, schedule, now);
        aim_across_change(schedule, *before, *after, now);
    } else if (lacks_its_calendar(store, schedule)) {
        // What it has missed meanwhile is still due, and goes through its catch_up policy.
        const WallTime due_at = schedule.find(schedule::next_fire_at).value_or(now);
        schedule.set(schedule::next_fire_at,
                     pg::next_after(*after, std::min(add(due_at, -1us), now)));
        schedule.set(schedule::problem, std::nullopt);
    }
}

}  // namespace recur::schedules
