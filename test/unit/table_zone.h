// A time zone made from a list of changes, so that the planner can be run without a server.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "timetable/search/occurrences.h"

namespace recur::timetable {

constexpr int kHourSeconds = 3600;

constexpr Instant midnight(int year, int month, int day) {
    return (Month(year, month).first_day() + day - 1) * kSecondsPerDay;
}

class TableZone {
public:
    struct Change {
        Instant at;
        int offset;
    };

    TableZone(int first_offset, std::vector<Change> changes)
        : first_offset_(first_offset), changes_(std::move(changes)) {}

    // Today's rules of New York, from 1900 to 2400: about as many changes as PostgreSQL stores.
    static TableZone eastern() {
        const auto sunday_from = [](int year, int month, int day) {
            return midnight(year, month, day + (7 - Month(year, month).first_weekday()) % 7);
        };
        std::vector<Change> changes;
        for (int year = 1900; year <= 2400; year++) {
            changes.push_back({sunday_from(year, 3, 8) + 7 * kHourSeconds, -4 * kHourSeconds});
            changes.push_back({sunday_from(year, 11, 1) + 6 * kHourSeconds, -5 * kHourSeconds});
        }
        return {-5 * kHourSeconds, std::move(changes)};
    }

    Zone zone() const { return {lookup, this}; }

private:
    static Offset lookup(const void* rules, Instant instant) {
        const auto& self = *static_cast<const TableZone*>(rules);
        const auto next = std::upper_bound(self.changes_.begin(), self.changes_.end(), instant,
                                           [](Instant t, const Change& c) { return t < c.at; });
        return {next == self.changes_.begin() ? self.first_offset_ : next[-1].offset,
                next == self.changes_.end() ? kForever : next->at};
    }

    int first_offset_;
    std::vector<Change> changes_;
};

}  // namespace recur::timetable
