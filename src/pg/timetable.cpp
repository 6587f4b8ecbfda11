#include "pg/timetable.h"

#include "planner/parse.h"

namespace recur::pg {
namespace {

static_assert(std::is_trivially_destructible_v<Timetable>);

constexpr int64 kUnixSecondsAtPostgresEpoch =
    int64{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY;

// Rounds down to a whole second.
planner::Instant instant_of(TimestampTz timestamp) {
    return planner::floor_div(timestamp, USECS_PER_SEC) + kUnixSecondsAtPostgresEpoch;
}

TimestampTz timestamp_of(planner::Instant instant) {
    return (instant - kUnixSecondsAtPostgresEpoch) * USECS_PER_SEC;
}

std::optional<TimestampTz> timestamp_of(std::optional<planner::Instant> instant) {
    return instant ? std::optional(timestamp_of(*instant)) : std::nullopt;
}

}  // namespace

std::optional<Timetable> find_timetable(std::string_view cron, std::string_view zone) {
    const planner::Parsed parsed = planner::parse(cron);
    const auto found = find_zone(zone);
    if (!parsed.ok() || !found) {
        return std::nullopt;
    }
    return Timetable{parsed.cron, *found};
}

std::optional<TimestampTz> next_after(const Timetable& timetable, TimestampTz after) {
    return timestamp_of(planner::next_after(timetable.cron, instant_of(after), timetable.zone));
}

std::optional<TimestampTz> previous_before(const Timetable& timetable, TimestampTz before) {
    const planner::Instant rounded_up = instant_of(before) + (before % USECS_PER_SEC != 0);
    return timestamp_of(planner::previous_before(timetable.cron, rounded_up, timetable.zone));
}

DuePlan plan_due(const Timetable& timetable, TimestampTz due_at, TimestampTz now,
                 planner::CatchUp policy, int max_backfill) {
    if (due_at > now) {
        return {nullptr, 0, 0, 0, 0, due_at};
    }
    const planner::Instant first = instant_of(due_at);
    const planner::Plan plan =
        planner::plan(timetable.cron, timetable.zone, first, instant_of(now), policy, max_backfill);

    // `due_at` keeps any fraction of a second that it came with.
    const auto exact = [=](planner::Instant member) {
        return member == first ? due_at : timestamp_of(member);
    };
    const int count = static_cast<int>(plan.enqueued.count);
    auto* occurrences = static_cast<TimestampTz*>(palloc(count * sizeof(TimestampTz)));
    planner::Instant member = plan.enqueued.first;
    for (int i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (i > 0) {
            member = planner::next_due(timetable.cron, timetable.zone, member);
        }
        occurrences[i] = exact(member);
    }
    return {occurrences,
            count,
            plan.skipped.count,
            exact(plan.skipped.first),
            exact(plan.skipped.last),
            timestamp_of(plan.next_fire_at)};
}

}  // namespace recur::pg
