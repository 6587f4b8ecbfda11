#include "timetable/describe.h"

#include "timetable/grammar.h"
#include "timetable/match.h"

namespace recur::timetable {
namespace {

constexpr Bits kAllSixty = between(0, 59);
constexpr int kMostListed = 4;

// Writes the separators of "a, b and c".
class List {
public:
    List(Text& out, int size) : out_(out), size_(size) {}

    Text& item() {
        written_++;
        return out_ << (written_ == 1 ? "" : written_ == size_ ? " and " : ", ");
    }

private:
    Text& out_;
    const int size_;
    int written_ = 0;
};

// The distance between the members of an evenly spaced set, or 0.
int spacing(Bits set) {
    if (size_of(set) < 2) {
        return 0;
    }
    const int step = lowest(without_lowest(set)) - lowest(set);
    return (set & ~bit(highest(set))) << step == without_lowest(set) ? step : 0;
}

// The n of a set that is "every n" from 0, with the same gap from its last member to the next 0.
int even_step(Bits set, int cycle) {
    const int step = spacing(set);
    return has(set, 0) && step * size_of(set) == cycle ? step : 0;
}

void write_two_digits(Text& out, int value) { out << (value < 10 ? "0" : "") << value; }

void write_ordinal(Text& out, int n) {
    constexpr std::array<std::string_view, 4> kEndings = {"th", "st", "nd", "rd"};
    out << n << kEndings[n / 10 == 1 || n % 10 > 3 ? 0 : n % 10];
}

void write_time(Text& out, int hour, int minute, int second) {
    write_two_digits(out, hour);
    write_two_digits(out << ':', minute);
    if (second != 0) {
        write_two_digits(out << ':', second);
    }
}

void write_every(Text& out, int count, const Unit& unit) {
    if (count == 1) {
        out << "every " << unit.singular();
    } else {
        out << "every " << count << ' ' << unit.plural;
    }
}

// "1, 5-9 and 20". Runs of three or more become ranges.
template <typename Write>
void write_runs(Text& out, Bits set, Write write) {
    const Bits middles = set & set << 1 & set >> 1;
    const Bits starts = set & ~middles & ~(middles << 1);
    List list(out, size_of(starts));
    for (Bits rest = starts; rest; rest = without_lowest(rest)) {
        const int first = lowest(rest);
        write(list.item(), first);
        if (has(middles, first + 1)) {
            write(out << '-', lowest(~middles & ~below(first + 1)));
        }
    }
}

// "minute 5", "minutes 1 and 5-9", "minutes 0, 7, ..., 56".
void write_numbers(Text& out, std::string_view noun, Bits set) {
    out << noun << (size_of(set) == 1 ? " " : "s ");
    if (const int step = spacing(set); step > 1 && size_of(set) > kMostListed) {
        out << lowest(set) << ", " << lowest(set) + step << ", ..., " << highest(set);
    } else {
        write_runs(out, set, [](Text& to, int value) { to << value; });
    }
}

void write_names(Text& out, Field field, Bits set) {
    if (size_of(set) == 1) {
        out << full_name(field, lowest(set));
        return;
    }
    // Sunday goes last, unless it begins a run such as Sun-Thu.
    if (field == kDayOfWeek && has(set, 0) && (has(set, 6) || !has(set, 1))) {
        set ^= bit(0) | bit(7);
    }
    write_runs(out, set, [=](Text& to, int value) { to << head(full_name(field, value), 3); });
}

// Whether the times of day are best given one by one: there are few, or they are evenly spaced
// and yet not "every n hours".
bool has_listed_times(const Cron& cron) {
    const bool once_an_hour = size_of(cron.minutes) == 1;
    if (size_of(cron.seconds) > 1 || (cron.seconds == bit(0) && once_an_hour &&
                                      size_of(cron.hours) > 2 && even_step(cron.hours, 24))) {
        return false;
    }
    return size_of(cron.hours) * size_of(cron.minutes) <= kMostListed ||
           (once_an_hour && spacing(cron.hours) > 1);
}

void write_times(Text& out, const Cron& cron) {
    const int count = size_of(cron.hours) * size_of(cron.minutes);
    const int second = lowest(cron.seconds);
    if (count > kMostListed) {
        const int minute = lowest(cron.minutes);
        write_time(out << "at ", lowest(cron.hours), minute, second);
        write_time(out << ", ", lowest(without_lowest(cron.hours)), minute, second);
        write_time(out << ", ..., ", highest(cron.hours), minute, second);
        return;
    }
    List list(out << "at ", count);
    for (Bits hours = cron.hours; hours; hours = without_lowest(hours)) {
        for (Bits minutes = cron.minutes; minutes; minutes = without_lowest(minutes)) {
            write_time(list.item(), lowest(hours), lowest(minutes), second);
        }
    }
}

// " from 09:00 to 17:45" for one run of hours, also across midnight.
void write_hours(Text& out, const Cron& cron) {
    const Bits hours = cron.hours;
    if (hours == kAllHours) {
        return;
    }
    const Bits firsts = hours & ~(hours << 1 | hours >> 23);
    const Bits lasts = hours & ~(hours >> 1 | hours << 23);
    if (size_of(firsts) > 1) {
        write_numbers(out << " in ", "hour", hours);
        return;
    }
    write_time(out << " from ", lowest(firsts), lowest(cron.minutes), lowest(cron.seconds));
    write_time(out << " to ", lowest(lasts), highest(cron.minutes), highest(cron.seconds));
}

// "hourly at :15 and :45", "every 2 hours".
void write_hourly(Text& out, const Cron& cron) {
    const int step = even_step(cron.hours, 24);
    if (step > 1) {
        write_every(out, step, kUnits[kHour]);
    } else {
        out << "hourly";
    }
    if (cron.minutes != bit(0)) {
        List list(out << " at ", size_of(cron.minutes));
        for (Bits rest = cron.minutes; rest; rest = without_lowest(rest)) {
            write_two_digits(list.item() << ':', lowest(rest));
        }
    }
    if (step == 0) {
        write_hours(out, cron);
    }
}

void write_rhythm(Text& out, const Cron& cron) {
    const bool on_the_minute = cron.seconds == bit(0);
    const int second_step = even_step(cron.seconds, 60);
    const int minute_step = even_step(cron.minutes, 60);
    if (on_the_minute && minute_step == 0 && size_of(cron.minutes) <= kMostListed) {
        write_hourly(out, cron);
        return;
    }

    if (second_step != 0) {
        write_every(out, second_step, kUnits[kSecond]);
    } else if (!on_the_minute) {
        write_numbers(out << "at ", "second", cron.seconds);
    }
    if (second_step == 0 && minute_step != 0 && (on_the_minute || cron.minutes == kAllSixty)) {
        write_every(out << (on_the_minute ? "" : " of "), minute_step, kUnits[kMinute]);
    } else if (cron.minutes != kAllSixty) {
        write_numbers(out << (on_the_minute ? "at " : " of "), "minute", cron.minutes);
        out << (cron.hours == kAllHours ? " of every hour" : "");
    }
    write_hours(out, cron);
}

void write_dates(Text& out, Bits days) {
    if (size_of(days) > kMostListed) {
        write_numbers(out, "day", days);
    } else {
        write_runs(out << "the ", days, write_ordinal);
    }
}

int count_special_days(const Cron& cron) {
    return size_of(cron.days_before_last) + size_of(cron.weekdays_nearest) +
           size_of(cron.nth_weekdays) + size_of(cron.last_weekdays);
}

// The L, W and # forms.
void write_special_days(List& list, const Cron& cron) {
    for (Bits rest = cron.days_before_last; rest; rest = without_lowest(rest)) {
        Text& out = list.item() << "the ";
        if (lowest(rest) > 0) {
            write_ordinal(out, lowest(rest) + 1);
            out << '-';
        }
        out << "last day";
    }
    for (Bits rest = cron.weekdays_nearest; rest; rest = without_lowest(rest)) {
        if (lowest(rest) == kLastDay) {
            list.item() << "the last weekday";
        } else {
            write_ordinal(list.item() << "the weekday nearest the ", lowest(rest));
        }
    }
    for (Bits rest = cron.nth_weekdays; rest; rest = without_lowest(rest)) {
        Text& out = list.item() << "the ";
        write_ordinal(out, lowest(rest) / 7 + 1);
        out << ' ' << kDayNames[lowest(rest) % 7];
    }
    for (Bits rest = cron.last_weekdays; rest; rest = without_lowest(rest)) {
        list.item() << "the last " << kDayNames[lowest(rest)];
    }
}

bool is_daily(const Cron& cron) { return cron.days == kAllDays || cron.weekdays == kAllWeekdays; }

void write_days(Text& out, const Cron& cron) {
    const int special = count_special_days(cron);
    const int items = (cron.days != 0) + special + (cron.weekdays != 0);
    if (items == 1 && size_of(cron.days) == 1 && size_of(cron.months) == 1) {
        out << " on " << full_name(kMonth, lowest(cron.months)) << ' ' << lowest(cron.days);
        return;
    }
    if (!is_daily(cron)) {
        List list(out << " on ", items);
        if (cron.days) {
            write_dates(list.item(), cron.days);
        }
        write_special_days(list, cron);
        // "The 13th and every Friday" cannot be read as Friday the 13th.
        if (cron.weekdays) {
            write_names(list.item() << (items > 1 ? "every " : ""), kDayOfWeek, cron.weekdays);
        } else if (special > 0 && cron.months == kAllMonths) {
            out << " of the month";
        }
    }
    if (cron.months != kAllMonths) {
        write_names(out << " in ", kMonth, cron.months);
    }
}

void write_period(Text& out, int64_t period) {
    const auto unit = std::find_if(kUnits.rbegin(), kUnits.rend(),
                                   [=](const Unit& u) { return period % u.seconds == 0; });
    write_every(out, static_cast<int>(period / unit->seconds), *unit);
}

}  // namespace

Text describe(const Cron& cron) {
    Text out;
    if (cron.period) {
        write_period(out, cron.period);
    } else if (!first_match(cron, 0)) {
        out << "never";
    } else {
        if (has_listed_times(cron)) {
            write_times(out << (is_daily(cron) ? "daily " : ""), cron);
        } else {
            write_rhythm(out, cron);
        }
        write_days(out, cron);
    }
    return out;
}

}  // namespace recur::timetable
