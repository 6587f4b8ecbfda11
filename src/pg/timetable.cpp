#include "pg/timetable.h"

#include "timetable/parse.h"

namespace recur::pg {
namespace {

static_assert(std::is_trivially_destructible_v<Timetable>);

constexpr int64 kUnixSecondsAtPostgresEpoch =
    int64{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY;

// Rounds down to a whole second.
timetable::Instant instant_of(WallTime time) {
    return timetable::floor_div(timestamp(time), USECS_PER_SEC) + kUnixSecondsAtPostgresEpoch;
}

WallTime time_of(timetable::Instant instant) {
    return WallTime{(instant - kUnixSecondsAtPostgresEpoch) * 1s};
}

std::optional<WallTime> time_of(std::optional<timetable::Instant> instant) {
    return instant ? std::optional(time_of(*instant)) : std::nullopt;
}

}  // namespace

std::optional<Timetable> find_timetable(std::string_view cron, std::string_view zone) {
    const timetable::Parsed parsed = timetable::parse(cron);
    const auto found = find_zone(zone);
    if (!parsed.ok() || !found) {
        return std::nullopt;
    }
    return Timetable{parsed.cron, *found};
}

std::optional<WallTime> next_after(const Timetable& timetable, WallTime after) {
    return time_of(timetable::next_after(timetable.cron, instant_of(after), timetable.zone));
}

std::optional<WallTime> previous_before(const Timetable& timetable, WallTime before) {
    const timetable::Instant rounded_up =
        instant_of(before) + (timestamp(before) % USECS_PER_SEC != 0);
    return time_of(timetable::previous_before(timetable.cron, rounded_up, timetable.zone));
}

DuePlan plan_due(const Timetable& timetable, WallTime due_at, WallTime now,
                 timetable::CatchUp policy, int max_backfill) {
    if (due_at > now) {
        return {nullptr, 0, 0, {}, {}, due_at};
    }
    const timetable::Instant first = instant_of(due_at);
    const timetable::Plan plan = timetable::plan(timetable.cron, timetable.zone, first,
                                                 instant_of(now), policy, max_backfill);

    // `due_at` keeps any fraction of a second that it came with.
    const auto exact = [=](timetable::Instant member) {
        return member == first ? due_at : time_of(member);
    };
    const int count = static_cast<int>(plan.enqueued.count);
    auto* occurrences = static_cast<WallTime*>(palloc(count * sizeof(WallTime)));
    timetable::Instant member = plan.enqueued.first;
    for (int i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        if (i > 0) {
            member = timetable::next_due(timetable.cron, timetable.zone, member);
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
