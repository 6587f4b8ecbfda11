// From the readings of a wall clock to instants. The rules for clock changes live here:
//
//     hours matched    local time skipped                 local time repeated
//     some             fires once, just after the gap     first pass only
//     all 24           nothing to make up                 both passes
//
// "30 2 * * *" in New York on 2026-03-08, when 02:30 does not exist, fires at 03:00.
//
// `Matches` is a set of readings with nearest(from, way), count(begin, end) and covers_all_hours().
#pragma once

#include <optional>

#include "timetable/zone.h"

namespace recur::timetable {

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
    LocalTime first_local(bool all_hours) const { return all_hours ? local(begin) : unseen; }

    Instant firing_of(LocalTime match) const { return std::max(begin, match - offset); }

    Stretch following(const Zone& zone) const {
        const Offset next = zone.offset_at(end);
        return {end, next.until, next.seconds, std::max(unseen, local(end))};
    }
};

// The stretch around `instant`, cut so that it begins no earlier than `earliest`.
inline Stretch stretch_at(const Zone& zone, Instant instant, Instant earliest) {
    const Instant start = earliest - kLongestShift;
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

// Both searches include their argument. Close to a change, the clock may yet go back over readings
// that the search began past. Further from one, it cannot, so a distant match is jumped to.
template <typename Matches>
std::optional<Instant> first_firing(Matches& matches, const Zone& zone, Instant from) {
    for (Stretch stretch = stretch_at(zone, from, from);;) {
        const auto match =
            matches.nearest(stretch.first_local(matches.covers_all_hours()), kForward);
        if (match && stretch.firing_of(*match) < stretch.end) {
            return stretch.firing_of(*match);
        }
        const bool near_change = stretch.end <= stretch.begin + kLongestShift;
        if (!near_change && !match) {
            return std::nullopt;
        }
        from = near_change ? stretch.end : *match - kLongestShift;
        stretch = from > stretch.end ? stretch_at(zone, from, from) : stretch.following(zone);
    }
}

template <typename Matches>
std::optional<Instant> last_firing(Matches& matches, const Zone& zone, Instant until) {
    while (true) {
        const Stretch stretch = stretch_at(zone, until, until - kLookBack);
        const auto match = matches.nearest(stretch.local(until), kBackward);
        if (match && *match >= stretch.first_local(matches.covers_all_hours())) {
            return stretch.firing_of(*match);
        }
        const bool near_change = until <= stretch.begin + kLongestShift;
        if (!near_change && !match) {
            return std::nullopt;
        }
        until = std::min(stretch.begin - 1, near_change ? until : *match + kLongestShift);
    }
}

// How many firings lie in [from, until].
template <typename Matches>
int64_t count_firings(Matches& matches, const Zone& zone, Instant from, Instant until) {
    int64_t count = 0;
    for (Stretch stretch = stretch_at(zone, from, from);; stretch = stretch.following(zone)) {
        // The matches in a gap share the stretch's first instant.
        const LocalTime first = stretch.first_local(matches.covers_all_hours());
        const LocalTime second = std::max(first, stretch.local(stretch.begin) + 1);
        count += matches.count(first, second) > 0;
        count += matches.count(second, stretch.local(std::min(stretch.end, until + 1)));
        if (stretch.end > until) {
            return count;
        }
    }
}

}  // namespace recur::timetable
