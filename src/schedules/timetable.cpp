#include "schedules/timetable.h"

#include "job/options.h"
#include "pg/excerpt.h"
#include "pg/role.h"
#include "schedules/calendars.h"
#include "schedules/catch_up.h"
#include "timetable/cron/parse.h"
#include "timetable/rule/parse.h"
#include "timetable/search/replan.h"

namespace recur::schedules {
namespace {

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

std::optional<pg::Timetable> read_timetable(Store& store, const Row& schedule) {
    const auto name = schedule.find(schedule::calendar);
    if (!name) {
        return timetable_with(schedule, nullptr);
    }
    const auto calendar = find_calendar(store, *name);
    return calendar ? timetable_with(schedule, business_days_of(*calendar)) : std::nullopt;
}

bool lacks_its_calendar(Store& store, const Row& schedule) {
    const auto name = schedule.find(schedule::calendar);
    return name && !find_calendar(store, *name);
}

void aim_after(Store& store, Row& schedule, WallTime after) {
    const auto timetable = read_timetable(store, schedule);
    schedule.set(schedule::next_fire_at,
                 timetable ? pg::next_after(*timetable, after) : std::nullopt);
}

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

void warn_of_lost_run(const Row& schedule, WallTime was_at, WallTime is_at) {
    const bool is_own = has_privs_of_role(GetUserId(), pg::role_oid(schedule.get(schedule::owner)));
    const char* from = pstrdup(timestamptz_to_str(pg::timestamp(was_at)));
    ereport(WARNING,
            is_own ? errmsg("a run of schedule \"%s\" has moved into the past, and will not fire",
                            pg::c_string(schedule.get(schedule::name)))
                   : errmsg("a run of another role's schedule has moved into the past, and will "
                            "not fire"),
            is_own ? errdetail("It moved from %s to %s.", from,
                               timestamptz_to_str(pg::timestamp(is_at)))
                   : 0,
            errhint("To run it now, use recur.trigger_now()."));
}

// The timetables have the same text and zone, and nothing is due under the first.
void aim_across_change(Row& schedule, const pg::Timetable& before, const pg::Timetable& after,
                       WallTime now) {
    const auto instant = [&](const table::Time& column) {
        const auto time = schedule.find(column);
        return time ? std::optional(pg::instant_of(*time)) : std::nullopt;
    };
    const timetable::Progress progress = {pg::instant_of(now), instant(schedule::last_due_at),
                                          instant(schedule::next_fire_at)};
    const auto next = timetable::next_after_change(before, after, progress);
    if (const auto lost = timetable::moved_into_past(before, after, progress)) {
        warn_of_lost_run(schedule, schedule.get(schedule::next_fire_at), *pg::time_of(lost));
    }
    schedule.set(schedule::next_fire_at, pg::time_of(next));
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

std::optional<pg::Timetable> timetable_of(Store& store, const Row& schedule) {
    if (schedule.find(schedule::next_fire_at) == kLongAgo ||
        !is_finite(schedule.find(schedule::last_due_at).value_or(WallTime{}))) {
        return std::nullopt;
    }
    return read_timetable(store, schedule);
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

void aim_new_schedule(Store& store, Row& schedule) {
    const auto starts_at = schedule.find(schedule::starts_at);
    aim_after(store, schedule, starts_at ? add(*starts_at, -1us) : pg::transaction_start());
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
    const auto before = keeps_text ? timetable_of(store, schedule) : std::nullopt;
    for (const jobs::Option& option : jobs::kOptions) {
        if (option.purpose == jobs::Purpose::timing) {
            schedule.copy(*option.column, wanted, *option.column);
        }
    }
    if (const auto after = before ? timetable_of(store, schedule) : std::nullopt) {
        aim_across_change(schedule, *before, *after, now);
    } else {
        aim_after(store, schedule,
                  std::max(now, schedule.find(schedule::last_due_at).value_or(now)));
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
