#include "timetable/search/occurrence_days.h"

#include "timetable/search/readings.h"

namespace recur::timetable {
namespace {

// The nearest day in that direction to which an occurrence of `day`, or of one behind it, can move.
int64_t reach(const Timetable& timetable, int64_t day, Way way) {
    const Way move = timetable.when_closed == WhenClosed::next ? kForward : kBackward;
    if (!timetable.moves() || move != way) {
        return day;
    }
    const int64_t open = timetable.calendar->nearest_open(day, way).value_or(day);
    return day + way * std::min<int64_t>((open - day) * way, kLongestMove);
}

}  // namespace

int64_t day_named(const Timetable& timetable, Instant occurrence) {
    const Zone& zone = timetable.zone;
    const LocalTime shown = zone.local(occurrence);
    const bool ends_gap = zone.local(occurrence - 1) < shown - 1;
    if ((!timetable.moves() && !ends_gap) || (!timetable.rule && timetable.cron.period)) {
        return day_of(shown);
    }
    Readings readings(timetable, bounds_of(timetable), Exclusions::apply);
    LocalTime latest = shown;
    if (const auto reading = readings.firing_at(occurrence)) {
        readings.any_source(*reading, [&](LocalTime source) {
            latest = source;
            return false;
        });
    }
    return day_of(latest);
}

Instant earliest_of_day(const Timetable& timetable, int64_t day) {
    return timetable.zone.reaching(reach(timetable, day, kBackward) * kSecondsPerDay);
}

Instant latest_of_day(const Timetable& timetable, int64_t day) {
    const Zone& zone = timetable.zone;
    const LocalTime end = (reach(timetable, day, kForward) + 1) * kSecondsPerDay;
    // The clock may go back over midnight, and show the day's end a second time.
    const Instant first_pass = zone.reaching(end);
    return std::max(first_pass, end - zone.offset_at(first_pass + kSecondsPerDay).seconds);
}

std::optional<Instant> first_from_day(const Timetable& timetable, int64_t day, Instant after) {
    auto next = next_after(timetable, std::max(after, earliest_of_day(timetable, day) - 1));
    while (next && day_named(timetable, *next) < day) {
        timetable.allow_cancel();
        next = next_after(timetable, *next);
    }
    return next;
}

bool has_one_time_a_day(const Timetable& timetable) {
    if (const Rule* rule = timetable.rule) {
        const int64_t per_period =
            int64_t{rule->frequency > kMinutely ? size_of(rule->minutes) : 1} *
            (rule->frequency > kSecondly ? size_of(rule->seconds) : 1);
        return rule->times_per_day() == 1 || (rule->step >= kSecondsPerDay && per_period == 1) ||
               (rule->frequency >= kDaily && rule->positions.size() == 1);
    }
    const Cron& cron = timetable.cron;
    return cron.period ? cron.period >= kSecondsPerDay
                       : size_of(cron.hours) * size_of(cron.minutes) * size_of(cron.seconds) == 1;
}

bool has_lone_days(const Timetable& timetable, Instant from) {
    constexpr int kLongWeekend = 3;
    constexpr int kFarApart = 6;     // as from Sunday to Saturday
    constexpr int kDaysToSee = 800;  // two years of the densest

    Timetable bare = timetable;
    bare.calendar = nullptr;
    // Where a rule starts and ends is no gap in it.
    const RuleBounds always = bounds_of(Timetable{});
    Pattern pattern(bare, always, Exclusions::ignore);

    std::optional<int> together;  // unknown until the first gap
    int64_t last = day_of(from);
    for (int seen = 0; seen < kDaysToSee; seen++) {
        const auto reading = pattern.nearest((last + 1) * kSecondsPerDay, kForward);
        if (!reading) {
            return together.value_or(kLongWeekend + 1) <= kLongWeekend;
        }
        if (day_of(*reading) - last < kFarApart) {
            together = together ? std::optional(*together + 1) : std::nullopt;
        } else if (together && *together <= kLongWeekend) {
            return true;
        } else {
            together = 1;
        }
        last = day_of(*reading);
    }
    return false;
}

std::optional<Instant> previous_without_start(const Timetable& timetable, Instant before) {
    if (const auto previous = previous_before(timetable, before)) {
        return previous;
    }
    Timetable endless = timetable;
    endless.first = kFirstInstant;
    std::optional<Rule> rule;
    if (timetable.rule) {
        // Its origin still says which periods are on.
        rule = *timetable.rule;
        rule->start = {};
        rule->count = 0;
        endless.rule = &*rule;
    }
    return previous_before(endless, before);
}

}  // namespace recur::timetable
