#include "timetable/rule/anchor.h"
#include "timetable/rule/grammar.h"
#include "timetable/search/occurrences.h"
#include "timetable/words/describe.h"
#include "timetable/words/english.h"

namespace recur::timetable {
namespace {

constexpr Bits kMondayToFriday = between(1, 5);

// "3rd", "last", "2nd-last".
void write_place(Text& out, int n) {
    if (n != -1) {
        write_ordinal(out, n > 0 ? n : -n);
    }
    out << (n > 0 ? "" : n == -1 ? "last" : "-last");
}

void write_places(Text& out, const Ordinals& places) {
    List list(out << "the ", places.size());
    places.for_each([&](int n) { write_place(list.item(), n); });
}

void write_month_days(Text& out, const Ordinals& days) {
    Bits dates = 0;
    days.for_each([&](int n) { dates |= n > 0 ? bit(n) : 0; });
    if (size_of(dates) == days.size()) {
        write_dates(out, dates);
    } else {
        write_places(out, days);
        out << " day";
    }
}

void write_weekdays(Text& out, const Rule& rule) {
    int items = rule.weekdays != 0;
    for (int day = 0; day < 7; day++) {
        items += size_of(rule.nth[day]) + size_of(rule.nth_last[day]);
    }
    List list(out, items);
    for (const int sign : {1, -1}) {
        for (const int day : {1, 2, 3, 4, 5, 6, 0}) {
            for (Bits rest = (sign > 0 ? rule.nth : rule.nth_last)[day]; rest;
                 rest = without_lowest(rest)) {
                write_place(list.item() << "the ", sign * lowest(rest));
                out << ' ' << kDayNames[day];
            }
        }
    }
    if (rule.weekdays) {
        write_names(list.item() << (items > 1 ? "every " : ""), kDayOfWeek, rule.weekdays);
    }
}

// As in "the last weekday": BYSETPOS picks whole days, and only BYDAY says which there are.
bool picks_weekdays(const Rule& rule) {
    return !rule.positions.empty() && rule.frequency > kDaily && rule.times_per_day() == 1 &&
           rule.weekdays == kMondayToFriday && !rule.numbered_weekdays && rule.month_days.empty() &&
           rule.year_days.empty() && rule.weeks.empty();
}

// A day must match all of the parts, where in cron either day field will do.
void write_days(Text& out, const Rule& rule) {
    if (rule.month_days.size() == 1 && size_of(rule.months) == 1 && rule.year_days.empty() &&
        !rule.weekdays && !rule.numbered_weekdays) {
        int date = 0;
        rule.month_days.for_each([&](int n) { date = n; });
        if (date > 0) {
            out << " on " << full_name(kMonth, lowest(rule.months)) << ' ' << date;
            return;
        }
    }
    std::string_view joint = " on ";
    if (!rule.year_days.empty()) {
        write_places(out << joint, rule.year_days);
        out << " day of the year";
        joint = " if it is ";
    }
    if (!rule.month_days.empty()) {
        write_month_days(out << joint, rule.month_days);
        out << (rule.frequency != kMonthly && rule.months == kAllMonths ? " of each month" : "");
        joint = rule.year_days.empty() ? " if it is " : " and ";
    }
    if (picks_weekdays(rule)) {
        write_places(out << joint, rule.positions);
        out << " weekday";
    } else if (rule.weekdays || rule.numbered_weekdays) {
        write_weekdays(out << joint, rule);
    }
    if (!rule.weeks.empty()) {
        write_places(out << " of ", rule.weeks);
        out << " week";
    }
    if (rule.months != kAllMonths) {
        write_names(out << " in ", kMonth, rule.months);
    }
}

Cron clock_of(const Rule& rule) {
    Cron clock;
    clock.seconds = rule.seconds;
    clock.minutes = rule.minutes;
    clock.hours = static_cast<uint32_t>(rule.hours);
    return clock;
}

void write_period(Text& out, const Rule& rule) {
    constexpr std::array<std::string_view, 7> kAdverbs = {
        "every second", "every minute", "hourly", "daily", "weekly", "monthly", "yearly"};
    if (rule.interval == 1) {
        out << kAdverbs[rule.frequency];
    } else {
        out << "every " << rule.interval << ' ' << kPeriodNames[rule.frequency] << 's';
    }
}

// For periods under a day that no cron could stand for.
void write_short_period(Text& out, const Rule& rule) {
    write_period(out, rule);
    const bool limits_seconds = rule.seconds != (rule.frequency == kSecondly ? kAllSixty : bit(0));
    const bool limits_minutes = rule.minutes != (rule.frequency == kHourly ? bit(0) : kAllSixty);
    if (limits_seconds) {
        write_numbers(out << " at ", "second", rule.seconds);
    }
    if (limits_minutes) {
        write_numbers(out << (limits_seconds ? " of " : " at "), "minute", rule.minutes);
    }
    if (rule.hours != kAllHours) {
        write_numbers(out << " in ", "hour", rule.hours);
    }
}

void write_repetition(Text& out, const Rule& rule, bool day_is_known) {
    const Cron clock = clock_of(rule);
    if (rule.frequency >= kDaily) {
        write_period(out, rule);
        if (day_is_known) {
            write_days(out, rule);
        }
        if (has_listed_times(clock)) {
            write_times(out << ' ', clock);
        } else {
            write_rhythm(out << ", ", clock);
        }
        return;
    }
    if (rule.step || !rule.positions.empty()) {
        write_short_period(out, rule);
    } else if (has_listed_times(clock)) {
        write_times(out << (rule.names_days() ? "" : "daily "), clock);
    } else {
        write_rhythm(out, clock);
    }
    write_days(out, rule);
}

void write_moment(Text& out, Moment moment) {
    const int64_t day = day_of(moment.seconds);
    const Month month = Month::containing(day);
    write_two_digits(out, month.year() / 100);
    write_two_digits(out, month.year() % 100);
    write_two_digits(out << '-', month.number());
    write_two_digits(out << '-', month.date_of(day));
    if (const int time = time_of_day(moment.seconds); moment.form != Moment::kDate) {
        write_time(out << ' ', time / 3600, time / 60 % 60, time % 60);
    }
    out << (moment.form == Moment::kUtc ? " UTC" : "");
}

void write_bounds(Text& out, const Rule& written) {
    if (written.count == 1) {
        out << ", once";
    } else if (written.count) {
        out << ", " << written.count << " times";
    }
    if (written.start) {
        write_moment(out << ", from ", written.start);
    }
    if (written.until) {
        write_moment(out << (written.start ? " through " : ", through "), written.until);
    }
    if (written.exclusion_count > kMostListed) {
        out << ", with " << written.exclusion_count << " exceptions";
    } else if (written.exclusion_count > 0) {
        List list(out << ", except ", written.exclusion_count);
        for (int i = 0; i < written.exclusion_count; i++) {
            write_moment(list.item(), written.exclusions[i]);
            if (written.exclusions[i].form == Moment::kElsewhere) {
                out << " in " << written.exclusion_zone.view();
            }
        }
    }
    if (!written.start_zone.empty()) {
        out << " (" << written.start_zone.view() << ')';
    }
}

}  // namespace

Text describe(const Rule& written) {
    Rule rule = written;
    anchor(rule, Zone{});
    Text out;
    // A bound in UTC may let an occurrence in on another clock.
    Rule unbounded = rule;
    if (rule.until.form == Moment::kUtc && rule.start.form == Moment::kLocal) {
        unbounded.until = {};
    }
    if ((written.start || part_needing_start(written).empty()) &&
        !next_after({Cron{}, Zone{}, &unbounded}, kFirstInstant - 1)) {
        return out << "never";
    }
    if (rule.times_per_day() == 0) {
        return out << "never";
    }
    write_repetition(out, rule, written.start || written.names_days() || rule.frequency == kDaily);
    if (!written.start && !written.names_days() && rule.frequency > kDaily && written.months) {
        write_names(out << " in ", kMonth, written.months);
    }
    if (!rule.positions.empty() && !picks_weekdays(rule)) {
        write_places(out << ", only ", rule.positions);
        out << " of those in each " << kPeriodNames[rule.frequency];
    }
    const bool weeks_matter =
        !rule.weeks.empty() || (rule.frequency == kWeekly && size_of(rule.weekdays) > 1 &&
                                (rule.interval > 1 || !rule.positions.empty()));
    if (weeks_matter && rule.week_start != 1) {
        out << ", with weeks that begin on " << kDayNames[rule.week_start];
    }
    write_bounds(out, written);
    return out;
}

}  // namespace recur::timetable
