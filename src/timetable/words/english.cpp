#include "timetable/words/english.h"

namespace recur::timetable {
namespace {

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

}  // namespace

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

}  // namespace recur::timetable
