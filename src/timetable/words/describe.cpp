#include "timetable/words/describe.h"

#include "timetable/cron/match.h"
#include "timetable/words/english.h"

namespace recur::timetable {
namespace {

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
