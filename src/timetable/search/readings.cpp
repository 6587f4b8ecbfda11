#include "timetable/search/readings.h"

namespace recur::timetable {
namespace {

constexpr int64_t kFarAway = int64_t{1} << 40;

// The times of the days that feed one open day. Most often one day stands for all of them.
class Merger {
public:
    void clear() { state_ = kEmpty; }

    void add(const DayTimes& times) {
        if (state_ == kEmpty || times.is_full()) {
            only_ = times;
            state_ = kOneDay;
        } else if (state_ == kMerged) {
            merge(times);
        } else if (!only_.is_full()) {
            seconds_.fill(0);
            merge(only_);
            merge(times);
            state_ = kMerged;
        }
    }

    int count(int begin, int end) const {
        if (state_ != kMerged) {
            return state_ == kEmpty ? 0 : only_.count(begin, end);
        }
        int count = 0;
        for (int minute = begin / 60; minute * 60 < end; minute++) {
            if (seconds_[minute]) {
                count += size_of(seconds_[minute] & seconds_within(minute, begin, end - 1));
            }
        }
        return count;
    }

private:
    void merge(const DayTimes& times) {
        for (int minute = times.candidate_minute(0, kForward); minute < kMinutesPerDay;
             minute = times.candidate_minute(minute + 1, kForward)) {
            seconds_[minute] |= times.seconds_in(minute);
        }
    }

    enum { kEmpty, kOneDay, kMerged } state_ = kEmpty;
    DayTimes only_ = {0, 0, 0};
    std::array<Bits, kMinutesPerDay> seconds_;  // set only while kMerged
};

}  // namespace

std::optional<int64_t> Readings::target_of(int64_t day) {
    const BusinessDays* calendar = timetable_.calendar;
    if (day < closed_run_.begin || day >= closed_run_.end) {
        if (!calendar || calendar->is_open(day)) {
            return day;
        }
        const auto before = calendar->nearest_open(day, kBackward);
        const auto after = calendar->nearest_open(day, kForward);
        closed_run_ = {before.value_or(-kFarAway) + 1, after.value_or(kFarAway)};
        run_target_ = move_ == kForward ? after : before;
    }
    return timetable_.moves() && run_target_ && (*run_target_ - day) * move_ <= kLongestMove
               ? run_target_
               : std::nullopt;
}

std::optional<LocalTime> Readings::firing_at(Instant instant) {
    const LocalTime shown = timetable_.zone.local(instant);
    const auto reading = nearest(shown, kBackward);
    return reading == shown || (reading && timetable_.zone.reaching(*reading) == instant)
               ? reading
               : std::nullopt;
}

int64_t Readings::feeder(int64_t day, Way way) const {
    if (way == move_ || !timetable_.moves()) {
        return day;
    }
    const auto open = timetable_.calendar->nearest_open(day + way, way);
    const int64_t closed_days = open ? (*open - day) * way - 1 : kLongestMove;
    return day + way * std::min<int64_t>(closed_days, kLongestMove);
}

// Moves keep the order of the days, so the first day with a time has the nearest target. Only the
// other days that feed the same target can still beat that time.
std::optional<LocalTime> Readings::nearest(LocalTime from, Way way) {
    if (!timetable_.moves()) {
        return pattern_.nearest(from, way);
    }
    const int64_t today = day_of(from);
    if (!timetable_.calendar->nearest_open(today, way)) {
        return std::nullopt;
    }
    std::optional<LocalTime> best;
    int64_t limit = pattern_.horizon(today, way);
    for (auto day = pattern_.nearest_day(feeder(today, opposite(way)), limit, way); day;
         day = pattern_.nearest_day(*day + way, limit, way)) {
        const auto target = target_of(*day);
        if (!target || (*target - today) * way < 0) {
            continue;
        }
        const int edge = way == kForward ? 0 : kSecondsPerDay - 1;
        const auto time =
            pattern_.times(*day).nearest(*target == today ? time_of_day(from) : edge, way);
        if (!time) {
            continue;
        }
        const LocalTime reading = *target * kSecondsPerDay + *time;
        if (!best) {
            limit = feeder(*target, way);
        }
        if (!best || (reading - *best) * way < 0) {
            best = reading;
        }
    }
    return best;
}

int64_t Readings::count(LocalTime begin, LocalTime end) {
    if (!timetable_.moves() || begin >= end) {
        return pattern_.count(begin, end);
    }
    const int64_t first = day_of(begin);
    const int64_t last = day_of(end - 1);
    Merger merger;
    int64_t fed = first;
    const auto count_fed = [&] {
        return merger.count(fed == first ? time_of_day(begin) : 0,
                            fed == last ? time_of_day(end - 1) + 1 : kSecondsPerDay);
    };
    int64_t count = 0;
    const int64_t limit = feeder(last, kForward);
    for (auto day = pattern_.nearest_day(feeder(first, kBackward), limit, kForward); day;
         day = pattern_.nearest_day(*day + 1, limit, kForward)) {
        const auto target = target_of(*day);
        if (!target || *target < first || *target > last) {
            continue;
        }
        if (*target != fed) {
            count += count_fed();
            merger.clear();
            fed = *target;
        }
        merger.add(pattern_.times(*day));
    }
    return count + count_fed();
}

}  // namespace recur::timetable
