#include "timetable/search/replan.h"

#include "timetable/search/readings.h"

namespace recur::timetable {
namespace {

// The last occurrence that the schedule has fired, skipped or, after an earlier change, passed
// over.
std::optional<Instant> last_passed(const Timetable& before, const Progress& progress) {
    return previous_before(before, progress.next_fire.value_or(kLastInstant + 1));
}

// A period has had as many turns as were passed in it, wherever they now fall.
std::optional<Instant> next_by_position(const Timetable& before, const Timetable& after,
                                        const Progress& progress, Instant from) {
    const DaySpan days = period_around(*after.rule, day_of(after.zone.local(*progress.last_due)));
    const Instant begin = after.zone.reaching(days.begin * kSecondsPerDay);
    const Instant end = after.zone.reaching(days.end * kSecondsPerDay);
    const Instant passed = last_passed(before, progress).value_or(begin - 1);
    const int64_t turns = count_occurrences(before, begin - 1, std::min(passed, end - 1));
    Instant spent = begin - 1;
    for (int64_t turn = 0; turn < turns; turn++) {
        spent = std::min(next_after(after, spent).value_or(end - 1), end - 1);
    }
    return next_after(after, std::max(from, spent));
}

std::optional<Instant> next_by_source(const Timetable& before, const Timetable& after,
                                      const Progress& progress, Instant from) {
    const Zone& zone = after.zone;
    Readings old_readings(before, bounds_of(before), Exclusions::apply);
    Readings new_readings(after, bounds_of(after), Exclusions::apply);
    const Instant passed = last_passed(before, progress).value_or(kFirstInstant - 1);
    const auto is_fresh = [&](LocalTime source) {
        const auto day = old_readings.target_of(day_of(source));
        // A run that met one which had already fired is owed again once they part.
        if (!day || (progress.last_day && day_of(source) > *progress.last_day)) {
            return true;
        }
        const Instant was_at = zone.reaching(*day * kSecondsPerDay + time_of_day(source));
        // An earlier change may have moved it into the past, so that it never fired.
        const bool was_lost = was_at > *progress.last_due && was_at <= progress.now &&
                              zone.reaching(source) > *progress.last_due;
        return was_at > passed || was_at < before.first || was_lost;
    };
    for (auto next = next_after(after, from); next; next = next_after(after, *next)) {
        // After a gap, the clock is past the reading that fires.
        const auto reading = new_readings.nearest(zone.local(*next), kBackward);
        // The second pass of a repeated hour shares its reading with the first, and is not moved.
        const bool second_pass = zone.reaching(zone.local(*next)) != *next;
        if (!reading || (second_pass && *next > passed) ||
            new_readings.any_source(*reading, is_fresh)) {
            return next;
        }
    }
    return std::nullopt;
}

bool picks_among_days(const Timetable& timetable) {
    const Rule* rule = timetable.rule;
    return rule && !rule->positions.empty() && rule->frequency > kDaily;
}

// These two give the place under `after` of what is an occurrence under `before`.
std::optional<Instant> moved_by_position(const Timetable& before, const Timetable& after,
                                         Instant occurrence) {
    const DaySpan days = period_around(*after.rule, day_of(after.zone.local(occurrence)));
    const Instant begin = after.zone.reaching(days.begin * kSecondsPerDay);
    std::optional<Instant> moved = begin - 1;
    for (int64_t turn = count_occurrences(before, begin - 1, occurrence); moved && turn > 0;
         turn--) {
        moved = next_after(after, *moved);
    }
    return moved >= begin ? moved : std::nullopt;
}

std::optional<Instant> moved_by_source(const Timetable& before, const Timetable& after,
                                       Instant occurrence) {
    Readings old_readings(before, bounds_of(before), Exclusions::apply);
    Readings new_readings(after, bounds_of(after), Exclusions::apply);
    const auto reading = old_readings.firing_at(occurrence);
    std::optional<Instant> moved;
    if (reading) {
        // The earliest source that is left has the earliest place.
        old_readings.any_source(*reading, [&](LocalTime source) {
            const auto day = new_readings.target_of(day_of(source));
            if (day && *day != day_of(*reading)) {
                moved = after.zone.reaching(*day * kSecondsPerDay + time_of_day(source));
            }
            return day.has_value();
        });
    }
    return moved;
}

// Closing a day that has had its run must not give "three times" a fourth.
bool has_reached_count(const Timetable& before, const Progress& progress) {
    if (progress.next_fire || !before.rule || !before.rule->count) {
        return false;
    }
    Timetable unbounded = before;
    unbounded.last = kLastInstant;
    const auto last = previous_before(unbounded, kLastInstant + 1);
    return unbounded.tally.count == before.rule->count && last <= before.last;
}

}  // namespace

std::optional<Instant> next_after_change(const Timetable& before, const Timetable& after,
                                         const Progress& progress) {
    const Instant from = std::max(progress.now, progress.last_due.value_or(progress.now));
    if (!progress.last_due || (!after.rule && after.cron.period)) {
        return next_after(after, from);
    }
    if (has_reached_count(before, progress)) {
        return std::nullopt;
    }
    if (picks_among_days(after)) {
        return next_by_position(before, after, progress, from);
    }
    // A run that an earlier change passed over stays so, though nothing may move any more.
    const bool has_moves = before.moves() || after.moves() || last_passed(before, progress) > from;
    return has_moves ? next_by_source(before, after, progress, from) : next_after(after, from);
}

std::optional<Instant> moved_into_past(const Timetable& before, const Timetable& after,
                                       const Progress& progress) {
    if (!progress.next_fire || (!after.rule && after.cron.period)) {
        return std::nullopt;
    }
    const auto moved = picks_among_days(after)
                           ? moved_by_position(before, after, *progress.next_fire)
                           : moved_by_source(before, after, *progress.next_fire);
    if (!moved || *moved > progress.now || next_after(after, *moved - 1) != moved) {
        return std::nullopt;
    }
    const bool meets_fired = !picks_among_days(after) && moved <= progress.last_due &&
                             next_after(before, *moved - 1) == moved;
    return meets_fired ? std::nullopt : moved;
}

}  // namespace recur::timetable
