// An RFC 5545 recurrence rule, with its DTSTART and EXDATEs.
//
//     DTSTART:20270108T090000 RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=FR
//
// parse_rule() gives it as it was written: here, with no hours. anchor() then fills in what the
// start implies (09:00:00), and only an anchored rule can be searched.
#pragma once

#include <string_view>

#include "timetable/cron/cron.h"
#include "timetable/zone.h"

namespace recur::timetable {

enum Frequency { kSecondly, kMinutely, kHourly, kDaily, kWeekly, kMonthly, kYearly };

// A date or a time, as in DTSTART, UNTIL and EXDATE.
struct Moment {
    // kElsewhere is an EXDATE on the clock of a TZID that the start does not have.
    enum Form : uint64_t { kAbsent, kDate, kLocal, kUtc, kElsewhere, kFormCount };

    int64_t seconds : 56;  // a LocalTime, midnight for a date; an Instant for kUtc
    Form form : 8;

    explicit operator bool() const { return form != kAbsent; }
    LocalTime local(const Zone& zone) const { return form == kUtc ? zone.local(seconds) : seconds; }
};

// Places in a row, counted from its start (1 to 366) or from its end (-1 to -366).
class Ordinals {
public:
    static constexpr int kLargest = 366;

    void add(int n) {
        const int size = n < 0 ? -n : n;
        words_[(n < 0) * kWords + size / 64] |= bit(size % 64);
        empty_ = false;
    }

    bool empty() const { return empty_; }

    // Whether it names the member at `index`, from 0, of a row of `length`.
    bool holds(int64_t index, int64_t length) const {
        return has_size(index + 1, 0) || has_size(length - index, kWords);
    }

    // In the order 1, 2, ..., -1, -2, ...
    template <typename Visit>
    void for_each(Visit visit) const {
        for (int i = 0; i < 2 * kWords; i++) {
            for (Bits rest = words_[i]; rest; rest = without_lowest(rest)) {
                const int size = i % kWords * 64 + lowest(rest);
                visit(i < kWords ? size : -size);
            }
        }
    }

    // Each index in [begin, end) that it names in a row of `length`, once, in no order.
    template <typename Visit>
    void for_each_index(int64_t begin, int64_t end, int64_t length, Visit visit) const {
        for_each([&](int n) {
            const int64_t index = n > 0 ? n - 1 : length + n;
            if (index >= begin && index < end && (n > 0 || !has_size(index + 1, 0))) {
                visit(index);
            }
        });
    }

    int count_within(int64_t begin, int64_t end, int64_t length) const {
        if (end - begin == 1) {
            return holds(begin, length);
        }
        int count = 0;
        for_each_index(begin, end, length, [&](int64_t) { count++; });
        return count;
    }

    int size() const {
        int count = 0;
        for_each([&](int) { count++; });
        return count;
    }

private:
    static constexpr int kWords = kLargest / 64 + 1;

    bool has_size(int64_t size, int first_word) const {
        return size <= kLargest && has(words_[first_word + size / 64], static_cast<int>(size % 64));
    }

    Bits words_[2 * kWords] = {};
    bool empty_ = true;
};

constexpr int kMaxExclusions = 200;

// A TZID. The bytes are left unset beyond its size, which keeps a parse quick.
class ZoneId {
public:
    static constexpr size_t kLongest = 64;

    bool empty() const { return size_ == 0; }
    std::string_view view() const { return {bytes_.data(), size_}; }

    void set(std::string_view id) {
        size_ = std::min(id.size(), kLongest);
        std::copy_n(id.begin(), size_, bytes_.begin());
    }

private:
    size_t size_ = 0;
    std::array<char, kLongest> bytes_;
};

// An empty set is a part that was not given. Weekdays count from Sunday, 0.
struct Rule {
    Frequency frequency = kYearly;
    int interval = 1;
    int count = 0;
    int week_start = 1;
    Moment start = {};
    Moment until = {};

    Bits seconds = 0;
    Bits minutes = 0;
    Bits hours = 0;
    Bits months = 0;
    Ordinals month_days;
    Ordinals year_days;
    Ordinals weeks;
    Ordinals positions;

    Bits weekdays = 0;           // BYDAY=FR
    Bits numbered_weekdays = 0;  // BYDAY=1FR,-2FR has Friday here, 1 in nth and 2 in nth_last
    std::array<Bits, 7> nth = {};
    std::array<Bits, 7> nth_last = {};

    // Set by anchor().
    LocalTime origin = 0;           // the start, on the clock
    int64_t step = 0;               // seconds between periods under a day; 0 if the sets say it all
    Bits reachable = kAllWeekdays;  // the weekdays on which the times can ever match
    bool counts_weekdays_in_year = false;  // 1FR is the first of the year, not of each month
    bool covers_all_hours = false;         // see clock_changes.h

    ZoneId start_zone;      // the rule repeats on this clock
    ZoneId exclusion_zone;  // only says which instants the EXDATEs of form kElsewhere are

    // In order, and unset beyond the count. Once anchored, each is kDate or kLocal.
    int exclusion_count = 0;
    std::array<Moment, kMaxExclusions> exclusions;

    void sort_exclusions();

    bool names_days() const {
        return weekdays || numbered_weekdays || !month_days.empty() || !year_days.empty();
    }

    // Once anchored: whether a day's times must be walked to count them.
    bool has_uneven_times() const {
        return step != 0 || (frequency < kDaily && !positions.empty());
    }

    // The length of a period, up to kDaily.
    int unit() const { return std::array{1, 60, 3600, kSecondsPerDay}[frequency]; }
    int64_t times_per_day() const {
        return int64_t{size_of(hours)} * size_of(minutes) * size_of(seconds);
    }
};

// The part that makes a rule's days depend on when it starts, such as "COUNT", or nothing.
std::string_view part_needing_start(const Rule& written);

}  // namespace recur::timetable
