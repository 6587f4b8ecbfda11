#include "timetable/occurrences.h"

#include <algorithm>

#include "timetable/match.h"

namespace recur::timetable {
namespace {

// No zone has set its clocks back by more than a day, as Alaska did in 1867.
constexpr int64_t kLongestRepeat = 2 * kSecondsPerDay;

// Zones can only be read forwards, so a search backwards reads this much at a time.
constexpr int64_t kLookBack = 200 * kSecondsPerDay;

// A run of instants [begin, end) with one offset.
struct Stretch {
    Instant begin;
    Instant end;
    int offset;
    // The first local time that the clock had not reached before `begin`. It is earlier than
    // local(begin) after a gap, and later while the clock repeats itself.
    LocalTime unseen;

    LocalTime local(Instant instant) const { return instant + offset; }

    // The local times from here up to local(end) are the ones that fire in this stretch.
    LocalTime first_local(const Cron& cron) const {
        return cron.hours == kAllHours ? local(begin) : unseen;
    }

    Instant firing_of(LocalTime match) const { return std::max(begin, match - offset); }

    Stretch following(const Zone& zone) const {
        const Offset next = zone.offset_at(end);
        return {end, next.until, next.seconds, std::max(unseen, local(end))};
    }
};

// The stretch around `instant`, cut so that it begins no earlier than `earliest`.
Stretch stretch_at(const Zone& zone, Instant instant, Instant earliest) {
    const Instant start = earliest - kLongestRepeat;
    const Offset offset = zone.offset_at(start);
    Stretch stretch = {start, offset.until, offset.seconds, start + offset.seconds};
    while (stretch.end <= instant) {
        stretch = stretch.following(zone);
    }
    if (stretch.begin < earliest) {
        stretch.begin = earliest;
        stretch.unseen = std::max(stretch.unseen, stretch.local(earliest));
    }
    return stretch;
}

std::optional<Instant> first_from(const Cron& cron, Instant from, const Zone& zone) {
    if (cron.period) {
        return (floor_div(from - 1, cron.period) + 1) * cron.period;
    }
    for (Stretch stretch = stretch_at(zone, from, from);; stretch = stretch.following(zone)) {
        const auto match = first_match(cron, stretch.first_local(cron));
        if (!match) {
            return std::nullopt;
        }
        if (stretch.firing_of(*match) < stretch.end) {
            return stretch.firing_of(*match);
        }
    }
}

std::optional<Instant> last_until(const Cron& cron, Instant until, const Zone& zone) {
    if (cron.period) {
        return floor_div(until, cron.period) * cron.period;
    }
    while (true) {
        const Stretch stretch = stretch_at(zone, until, until - kLookBack);
        const auto match = last_match(cron, stretch.local(until));
        if (!match) {
            return std::nullopt;
        }
        if (*match >= stretch.first_local(cron)) {
            return stretch.firing_of(*match);
        }
        until = stretch.begin - 1;
    }
}

// Further out than a cycle of the calendar, the nearest occurrence is outside the years too.
bool is_near_the_years(Instant instant) {
    constexpr int64_t kCycle = int64_t{kDaysPerCycle} * kSecondsPerDay;
    return instant >= kFirstInstant - kCycle && instant <= kLastInstant + kCycle;
}

std::optional<Instant> within_the_years(std::optional<Instant> instant) {
    return instant >= kFirstInstant && instant <= kLastInstant ? instant : std::nullopt;
}

}  // namespace

std::optional<Instant> next_after(const Cron& cron, Instant after, const Zone& zone) {
    return is_near_the_years(after) ? within_the_years(first_from(cron, after + 1, zone))
                                    : std::nullopt;
}

std::optional<Instant> previous_before(const Cron& cron, Instant before, const Zone& zone) {
    return is_near_the_years(before) ? within_the_years(last_until(cron, before - 1, zone))
                                     : std::nullopt;
}

int64_t count_occurrences(const Cron& cron, Instant after, Instant until, const Zone& zone) {
    after = std::max(after, kFirstInstant - 1);
    until = std::min(until, kLastInstant);
    if (after >= until) {
        return 0;
    }
    if (cron.period) {
        return floor_div(until, cron.period) - floor_div(after, cron.period);
    }
    int64_t count = 0;
    for (Stretch stretch = stretch_at(zone, after + 1, after + 1);;
         stretch = stretch.following(zone)) {
        // The matches in a gap share the stretch's first instant.
        const LocalTime first = stretch.first_local(cron);
        const LocalTime second = std::max(first, stretch.local(stretch.begin) + 1);
        count += count_matches(cron, first, second) > 0;
        count += count_matches(cron, second, stretch.local(std::min(stretch.end, until + 1)));
        if (stretch.end > until) {
            return count;
        }
    }
}

}  // namespace recur::timetable
