#include "schedules/timing_checks.h"

#include "pg/excerpt.h"
#include "schedules/calendar_lock.h"
#include "timetable/cron/parse.h"
#include "timetable/rule/cost.h"
#include "timetable/rule/parse.h"

namespace recur::schedules {
namespace {

using timetable::WhenClosed;

// On the schedule's clock, unless that shows the time twice and this is the second.
timetable::Moment start_from(WallTime starts_at, const timetable::Zone& zone) {
    const timetable::Instant start = pg::instant_from(starts_at);
    if (start < timetable::kFirstInstant + timetable::kLongestShift ||
        start > timetable::kLastInstant - timetable::kLongestShift) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("starts_at is out of range for a recurrence rule"),
                errhint("Use an instant in the years 1 to 9999."));
    }
    const timetable::LocalTime local = zone.local(start);
    return zone.reaching(local) == start ? timetable::Moment{local, timetable::Moment::kLocal}
                                         : timetable::Moment{start, timetable::Moment::kUtc};
}

// Settles the zone and the DTSTART.
void complete_rule(Row& wanted, timetable::Rule& rule) {
    const char* zone = pg::canonical_zone(pg::agreed_zone(&rule, wanted.get(schedule::time_zone)));
    if (const auto starts_at = wanted.find(schedule::starts_at); starts_at && !rule.start) {
        rule.start = start_from(*starts_at, pg::checked_zone(zone));
    }
    wanted.set(schedule::time_zone, zone);
    wanted.set(schedule::cron, timetable::canonical(rule).view());
}

// The first instant that the scheduler cannot count up to from `start` within `budget`.
timetable::Instant beyond_budget(const timetable::Rule& rule, bool moves, timetable::Instant start,
                                 std::chrono::nanoseconds budget) {
    return start + budget.count() / timetable::cost_of_counting_a_day(rule, moves) *
                       timetable::kSecondsPerDay;
}

// The scheduler counts occurrences for COUNT at each firing, and once for a starts_at in the past.
// Nothing else fires meanwhile.
void refuse_long_count(const Row& wanted, bool is_new) {
    constexpr int64 kForesight = int64{3653} * timetable::kSecondsPerDay;
    constexpr int kSmallCount = 1000;
    const auto bare = bare_timetable(wanted);
    if (!bare || !bare->rule) {
        return;
    }
    const timetable::Rule& rule = *bare->rule;
    const bool moves = wanted.has(schedule::calendar) && when_closed(wanted) != WhenClosed::skip &&
                       bare->can_move();
    const timetable::Instant now = pg::instant_of(pg::now());
    const timetable::Instant start = rule.start ? rule.origin : timetable::kFirstInstant;
    const auto refuse = [&](const char* hint) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the rule's occurrences would take too long to count"),
                errdetail("They must be counted day by day, while no other schedule fires."),
                errhint("%s", hint));
    };
    if (rule.count) {
        const timetable::Instant end = beyond_budget(rule, moves, start, 10ms);
        // Occurrences that meet count once, so a calendar can make a COUNT last much longer.
        if ((moves && rule.count > kSmallCount && end < now) ||
            (end < now + kForesight && timetable::next_after(*bare, end))) {
            refuse("Give UNTIL or ends_at in place of COUNT.");
        }
    }
    if (const auto starts_at = wanted.find(schedule::starts_at); starts_at && is_new) {
        const timetable::Instant end =
            beyond_budget(rule, moves, std::max(start, pg::instant_of(*starts_at)), 100ms);
        if (end < now && timetable::next_after(*bare, end)) {
            refuse("Give a later starts_at.");
        }
    }
}

void warn_never(const Row& schedule) {
    const char* name = pg::c_string(schedule.get(schedule::name));
    const auto bare = bare_timetable(schedule);
    const auto bounded = timetable_with(schedule, nullptr);
    const char* detail = "It has no occurrence between starts_at and the year 9999.";
    const char* hint = "Check the year of starts_at.";
    if (bounded && pg::next_after(*bounded, pg::now()) && schedule.has(schedule::calendar)) {
        detail = "None of its occurrences falls on an open day of its calendar.";
        hint = when_closed(schedule) == WhenClosed::skip
                   ? "With when_closed => 'next' or 'previous', they move to one."
                   : "Check the calendar's weekend and closed days.";
    } else if (has_finished(schedule)) {
        detail = "It has no occurrence left before its end.";
        hint = "Check ends_at, and a rule's DTSTART, COUNT and UNTIL.";
    } else if (!bare || !pg::next_after(*bare, pg::now())) {
        detail = psprintf("No date matches \"%s\".", pg::c_string(schedule.get(schedule::cron)));
        hint = "For the last day of a month, write \"extended 0 0 L * *\".";
    }
    ereport(WARNING, errmsg("schedule \"%s\" will never fire", name), errdetail("%s", detail),
            errhint("%s", hint));
}

}  // namespace

void refuse_swapped_arguments(const Row& wanted) {
    const std::string_view cron = wanted.get(schedule::cron);
    if (!pg::find_text(cron) && !timetable::is_rule(cron) &&
        pg::find_text(wanted.get(schedule::name))) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid cron expression \"%s\"", pg::excerpt(cron)),
                errhint("The name comes first: recur.schedule(name, cron, command)."));
    }
}

void check_timing(Store& store, Row& wanted, const Row* existing) {
    const pg::CronOrRule text = pg::checked_text(wanted.get(schedule::cron));
    if (text.rule) {
        complete_rule(wanted, *text.rule);
        // Raises if it still lacks the DTSTART that it needs.
        pg::checked_timetable(wanted.get(schedule::cron), wanted.get(schedule::time_zone));
    } else {
        wanted.set(schedule::cron, timetable::canonical(wanted.get(schedule::cron)).view());
    }
    if (wanted.find(schedule::ends_at).value_or(kNever) <
        wanted.find(schedule::starts_at).value_or(kLongAgo)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("ends_at is before starts_at"),
                errhint("ends_at is the last instant at which the schedule may fire."));
    }
    if (!existing || !same_value(schedule::cron, wanted, *existing) ||
        !same_value(schedule::calendar, wanted, *existing) ||
        !same_value(schedule::when_closed, wanted, *existing)) {
        refuse_long_count(wanted, existing == nullptr);
    }
    const auto calendar = wanted.find(schedule::calendar);
    if (calendar && text.cron.period && when_closed(wanted) != WhenClosed::skip) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("a fixed period cannot move to another day"),
                errdetail("It counts in UTC, so it has no time of day to keep."),
                errhint("Use when_closed => 'skip', or a rule such as "
                        "\"FREQ=MINUTELY;INTERVAL=90\"."));
    }
    if (calendar && (!existing || existing->find(schedule::calendar) != calendar)) {
        hold_calendar(store, *calendar);
    }
}

void warn_about_timing(Store& /*store*/, const Row& schedule) {
    // One that has had its runs is no mistake, though a deploy script defines it again.
    if (!schedule.has(schedule::next_fire_at) &&
        !(schedule.has(schedule::last_due_at) && has_finished(schedule))) {
        warn_never(schedule);
    }
    if (!schedule.has(schedule::calendar) && when_closed(schedule) != WhenClosed::skip) {
        ereport(WARNING, errmsg("when_closed has no effect without a calendar"),
                errhint("Create one with recur.set_calendar(), and give its name as calendar."));
    }
    pg::report_two_readings(WARNING, schedule.get(schedule::cron));
}

}  // namespace recur::schedules
