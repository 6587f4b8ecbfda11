#include "timetable/search/fixed_period.h"

#include "timetable/search/clock_changes.h"

namespace recur::timetable {

std::optional<Instant> nearest_period(const Timetable& timetable, Instant from, Way way) {
    const int64_t period = timetable.cron.period;
    Stretch stretch = {0, 0, 0, 0};
    while (true) {
        const Instant due = floor_div(way == kForward ? from + period - 1 : from, period) * period;
        if (!timetable.calendar || due < kFirstInstant || due > kLastInstant) {
            return due;
        }
        if (due < stretch.begin || due >= stretch.end) {
            timetable.allow_cancel();
            stretch = stretch_at(timetable.zone, due, way == kForward ? due : due - kLookBack);
        }
        const int64_t day = day_of(stretch.local(due));
        const auto open = timetable.calendar->nearest_open(day, way);
        if (open == day) {
            return due;
        }
        // At a clock change the date can go back to an open one.
        const Instant change = way == kForward ? stretch.end : stretch.begin - 1;
        if (!open && (change > due + kLongestShift || change < due - kLongestShift)) {
            return std::nullopt;
        }
        const Instant midnight = open.value_or(day) * kSecondsPerDay - stretch.offset;
        from = !open             ? change
               : way == kForward ? std::min(change, midnight)
                                 : std::max(change, midnight + kSecondsPerDay - 1);
    }
}

int64_t count_periods(const Timetable& timetable, Instant from, Instant until) {
    const auto within = [period = timetable.cron.period](Instant first, Instant last) {
        return floor_div(last, period) - floor_div(first - 1, period);
    };
    if (!timetable.calendar) {
        return within(from, until);
    }
    int64_t count = 0;
    while (from <= until) {
        const Offset offset = timetable.zone.offset_at(from);
        for (const Instant end = std::min(offset.until, until + 1); from < end;) {
            timetable.allow_cancel();
            const int64_t day = day_of(from + offset.seconds);
            const Instant next = std::min(end, (day + 1) * kSecondsPerDay - offset.seconds);
            count += timetable.calendar->is_open(day) ? within(from, next - 1) : 0;
            from = next;
        }
    }
    return count;
}

}  // namespace recur::timetable
