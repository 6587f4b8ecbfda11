#include "schedules/timing_checks.h"

#include "pg/excerpt.h"
#include "schedules/calendar_lock.h"
#include "timetable/cron/parse.h"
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

// The scheduler counts occurrences for COUNT at each firing, and once for a starts_at in the past.
// Uneven times take it some microseconds for each day, during which nothing else fires.
void refuse_long_count(const Row& wanted, bool is_new) {
    constexpr int kMostYears = 10;
    const auto timetable = timetable_with(wanted, nullptr);
    const timetable::Rule* rule = timetable ? timetable->rule : nullptr;
    if (!rule || !rule->has_uneven_times() ||
        !(rule->count || (is_new && wanted.has(schedule::starts_at)))) {
        return;
    }
    const timetable::Instant start = rule->start ? rule->origin : timetable::kFirstInstant;
    const timetable::Instant end = (rule->count ? start : std::max(start, timetable->first)) +
                                   int64{kMostYears} * 366 * timetable::kSecondsPerDay;
    if (end < pg::instant_of(pg::now()) && timetable::next_after(*bare_timetable(wanted), end)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the rule's occurrences would have to be counted over more than %d years",
                       kMostYears),
                errdetail("Its times differ from day to day, so each day is counted on its own."),
                rule->count ? errhint("Give a later DTSTART, or UNTIL in place of COUNT.")
                            : errhint("Give a later starts_at."));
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
