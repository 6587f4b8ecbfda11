#include "timetable/search/occurrences.h"

#include "timetable/cron/match.h"
#include "timetable/search/clock_changes.h"
#include "timetable/search/fixed_period.h"
#include "timetable/search/readings.h"

namespace recur::timetable {
namespace {

// A cron with no calendar is the common case, and has a search of its own that is quicker.
struct CronMatches {
    const Cron& cron;

    std::optional<LocalTime> nearest(LocalTime from, Way way) const {
        return way == kForward ? first_match(cron, from) : last_match(cron, from);
    }
    int64_t count(LocalTime begin, LocalTime end) const { return count_matches(cron, begin, end); }
    bool covers_all_hours() const { return cron.hours == kAllHours; }
};

template <typename Matches>
std::optional<Instant> nearest_firing(Matches& matches, const Zone& zone, Instant from, Way way) {
    return way == kForward ? first_firing(matches, zone, from) : last_firing(matches, zone, from);
}

// The firings of a rule, or of a cron with a calendar, as if there were no COUNT.
class Search {
public:
    Search(const Timetable& timetable, Exclusions exclusions)
        : zone_(timetable.zone),
          bounds_(bounds_of(timetable)),
          readings_(timetable, bounds_, exclusions) {}

    std::optional<Instant> nearest(Instant from, Way way) {
        from = way == kForward ? std::max(from, bounds_.first) : std::min(from, bounds_.last);
        const auto found = nearest_firing(readings_, zone_, from, way);
        return found >= bounds_.first && found <= bounds_.last ? found : std::nullopt;
    }

    int64_t count(Instant from, Instant until) {
        constexpr int64_t kSlack = kLongestShift + int64_t{kLongestMove} * kSecondsPerDay;
        from = std::max({from, bounds_.first, bounds_.first_reading - kSlack});
        until = std::min({until, bounds_.last, bounds_.last_reading + kSlack});
        return from <= until ? count_firings(readings_, zone_, from, until) : 0;
    }

private:
    const Zone& zone_;
    const RuleBounds bounds_;
    Readings readings_;
};

// Counts on until `horizon` or the rule's last occurrence: in growing spans until one holds too
// many, then in halves, and the last few one by one.
void advance_tally(const Timetable& timetable, Instant horizon) {
    constexpr int kFew = 16;
    Timetable::Tally& tally = timetable.tally;
    Search search(timetable, Exclusions::ignore);
    int64_t span = int64_t{64} * kSecondsPerDay;
    int growth = 4;
    while (tally.count < timetable.rule->count && tally.until < horizon) {
        const int64_t left = timetable.rule->count - tally.count;
        if (left <= kFew || tally.count == 0) {
            const auto next = search.nearest(tally.until + 1, kForward);
            tally = {next.value_or(kLastInstant), tally.count + next.has_value()};
            continue;
        }
        const Instant until = std::min(horizon, tally.until + span);
        if (const int64_t count = search.count(tally.until + 1, until); count < left) {
            tally = {until, tally.count + count};
            span *= growth;
        } else {
            span = (until - tally.until + 1) / 2;
            growth = 1;
        }
    }
}

int64_t most_per_day(const Rule& rule) {
    const int64_t all = rule.times_per_day();
    return rule.step ? std::min(all, (kSecondsPerDay / rule.step + 2) * rule.unit()) : all;
}

// `horizon`, or the last occurrence that COUNT allows if that is earlier.
Instant within_count(const Timetable& timetable, Instant horizon) {
    const Rule* rule = timetable.rule;
    if (!rule || !rule->count) {
        return horizon;
    }
    // A huge COUNT is out of reach even if each day had all its times, and each of them twice.
    const int64_t days = day_of(horizon - rule->origin) + kLongestMove + 4;
    if (days * most_per_day(*rule) * 2 <= rule->count) {
        return horizon;
    }
    advance_tally(timetable, std::min(horizon, kLastInstant));
    const Timetable::Tally& tally = timetable.tally;
    return tally.count == rule->count ? std::min(horizon, tally.until) : horizon;
}

std::optional<Instant> nearest(const Timetable& timetable, Instant from, Way way) {
    if (!timetable.rule && timetable.cron.period) {
        return nearest_period(timetable, from, way);
    }
    if (timetable.rule || timetable.calendar) {
        return Search(timetable, Exclusions::apply).nearest(from, way);
    }
    CronMatches matches = {timetable.cron};
    return nearest_firing(matches, timetable.zone, from, way);
}

// Further out than a cycle of the calendar, an instant has no occurrence near it.
bool is_near_the_years(Instant instant) {
    constexpr int64_t kCycle = int64_t{kDaysPerCycle} * kSecondsPerDay;
    return instant >= kFirstInstant - kCycle && instant <= kLastInstant + kCycle;
}

std::optional<Instant> within_bounds(const Timetable& timetable, std::optional<Instant> instant) {
    return instant >= timetable.first && instant <= timetable.last ? instant : std::nullopt;
}

}  // namespace

std::optional<Instant> next_after(const Timetable& timetable, Instant after) {
    const Instant from =
        timetable.first > kFirstInstant ? std::max(after + 1, timetable.first) : after + 1;
    if (!is_near_the_years(from) || from > timetable.last) {
        return std::nullopt;
    }
    const auto next = within_bounds(timetable, nearest(timetable, from, kForward));
    return next && within_count(timetable, *next) == *next ? next : std::nullopt;
}

std::optional<Instant> previous_before(const Timetable& timetable, Instant before) {
    const Instant until =
        timetable.last < kLastInstant ? std::min(before - 1, timetable.last) : before - 1;
    if (!is_near_the_years(until) || until < timetable.first) {
        return std::nullopt;
    }
    return within_bounds(timetable, nearest(timetable, within_count(timetable, until), kBackward));
}

int64_t count_occurrences(const Timetable& timetable, Instant after, Instant until) {
    const Instant from = std::max(after + 1, timetable.first);
    until = within_count(timetable, std::min(until, timetable.last));
    if (from > until) {
        return 0;
    }
    if (!timetable.rule && timetable.cron.period) {
        return count_periods(timetable, from, until);
    }
    if (timetable.rule || timetable.calendar) {
        return Search(timetable, Exclusions::apply).count(from, until);
    }
    CronMatches matches = {timetable.cron};
    return count_firings(matches, timetable.zone, from, until);
}

}  // namespace recur::timetable
