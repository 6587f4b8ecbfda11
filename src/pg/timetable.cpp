#include "pg/timetable.h"

#include "pg/excerpt.h"
#include "pg/text.h"
#include "timetable/rule/anchor.h"

namespace recur::pg {
namespace {

static_assert(std::is_trivially_destructible_v<Timetable>);

constexpr int64 kUnixSecondsAtPostgresEpoch =
    int64{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY;

WallTime whole_time(timetable::Instant instant) {
    return WallTime{(instant - kUnixSecondsAtPostgresEpoch) * 1s};
}

void check_for_cancel() { CHECK_FOR_INTERRUPTS(); }

std::optional<std::string_view> find_agreed_zone(const timetable::Rule* rule,
                                                 std::string_view zone) {
    if (!rule || rule->start_zone.empty() || same_zone(rule->start_zone.view(), zone)) {
        return zone;
    }
    return same_zone(zone, "UTC") ? std::optional(rule->start_zone.view()) : std::nullopt;
}

std::string_view missing_start(const timetable::Rule* rule) {
    return rule && !rule->start ? timetable::part_needing_start(*rule) : "";
}

// Nothing if the zone of its EXDATEs is unknown, which checked_text() would have raised.
std::optional<Timetable> anchored(const CronOrRule& text, const timetable::Zone& zone) {
    if (text.rule) {
        const timetable::ZoneId& id = text.rule->exclusion_zone;
        const auto exclusion_zone = id.empty() ? zone : find_zone(id.view());
        if (!exclusion_zone) {
            return std::nullopt;
        }
        timetable::anchor(*text.rule, zone, *exclusion_zone);
    }
    Timetable result = {text.cron, zone, text.rule};
    result.check_for_cancel = check_for_cancel;
    return result;
}

}  // namespace

timetable::Instant instant_of(WallTime time) {
    return timetable::floor_div(timestamp(time), USECS_PER_SEC) + kUnixSecondsAtPostgresEpoch;
}

timetable::Instant instant_from(WallTime time) {
    return instant_of(time) + (timestamp(time) % USECS_PER_SEC != 0);
}

std::optional<WallTime> time_of(std::optional<timetable::Instant> instant) {
    return instant ? std::optional(whole_time(*instant)) : std::nullopt;
}

std::string_view agreed_zone(const timetable::Rule* rule, std::string_view zone) {
    const auto agreed = find_agreed_zone(rule, zone);
    if (!agreed) {
        const char* given = canonical_zone(zone);
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the rule's TZID \"%s\" conflicts with time zone \"%s\"",
                       c_string(rule->start_zone.view()), given),
                errhint("Leave out the TZID or time_zone."));
    }
    return *agreed;
}

std::optional<Timetable> find_timetable(std::string_view cron, std::string_view zone) {
    const auto text = find_text(cron);
    if (!text || !missing_start(text->rule).empty()) {
        return std::nullopt;
    }
    const auto name = find_agreed_zone(text->rule, zone);
    const auto found = name ? find_zone(*name) : std::nullopt;
    return found ? anchored(*text, *found) : std::nullopt;
}

Timetable checked_timetable(std::string_view cron, std::optional<std::string_view> zone) {
    const CronOrRule text = checked_text(cron);
    if (const std::string_view part = missing_start(text.rule); !part.empty()) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("recurrence rule \"%s\" needs a DTSTART", excerpt(cron)),
                part == "FREQ"
                    ? errdetail("It names no day, so its FREQ repeats the day of its start.")
                    : errdetail("Its %s counts from its start.", c_string(part)),
                errhint("Put a line such as DTSTART:20270108T090000 before it, or give the "
                        "schedule a starts_at."));
    }
    if (!zone && !text.rule) {
        return *anchored(text, {});
    }
    return *anchored(text, checked_zone(agreed_zone(text.rule, zone.value_or("UTC"))));
}

std::optional<WallTime> next_after(const Timetable& timetable, WallTime after) {
    return time_of(timetable::next_after(timetable, instant_of(after)));
}

std::optional<WallTime> previous_before(const Timetable& timetable, WallTime before) {
    return time_of(timetable::previous_before(timetable, instant_from(before)));
}

DuePlan plan_due(const Timetable& timetable, WallTime due_at, WallTime now,
                 timetable::CatchUp policy, int max_backfill) {
    if (due_at > now) {
        return {nullptr, 0, 0, {}, {}, due_at};
    }
    const timetable::Instant first = instant_of(due_at);
    const timetable::Plan plan =
        timetable::plan(timetable, first, instant_of(now), policy, max_backfill);

    // `due_at` keeps any fraction of a second that it came with.
    const auto exact = [=](timetable::Instant member) {
        return member == first ? due_at : whole_time(member);
    };
    const int count = static_cast<int>(plan.enqueued.count);
    auto* occurrences = static_cast<WallTime*>(palloc(count * sizeof(WallTime)));
    timetable::Instant member = plan.enqueued.first;
    for (int i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (i > 0) {
            member = timetable::next_due(timetable, member);
        }
        occurrences[i] = exact(member);
    }
    return {occurrences,
            count,
            plan.skipped.count,
            exact(plan.skipped.first),
            exact(plan.skipped.last),
            time_of(plan.next_fire_at)};
}

}  // namespace recur::pg
