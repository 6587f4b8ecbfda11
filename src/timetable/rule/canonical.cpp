#include "timetable/rule/grammar.h"
#include "timetable/rule/parse.h"
#include "timetable/words/english.h"

namespace recur::timetable {
namespace {

void write_moment(Text& out, Moment moment) {
    const int64_t day = day_of(moment.seconds);
    const Month month = Month::containing(day);
    for (const int pair :
         {month.year() / 100, month.year() % 100, month.number(), month.date_of(day)}) {
        write_two_digits(out, pair);
    }
    if (moment.form != Moment::kDate) {
        const int time = time_of_day(moment.seconds);
        out << 'T';
        for (const int pair : {time / 3600, time / 60 % 60, time % 60}) {
            write_two_digits(out, pair);
        }
        out << (moment.form == Moment::kUtc ? "Z" : "");
    }
}

// Writes ";NAME=" before the first value, and "," before the others.
class Values {
public:
    Values(Text& out, Part part) : out_(out), part_(part) {}

    Text& item() {
        const bool first = !started_;
        started_ = true;
        return first ? out_ << ';' << kPartNames[part_] << '=' : out_ << ',';
    }

private:
    Text& out_;
    const Part part_;
    bool started_ = false;
};

void write_part(Text& out, Part part, Bits set) {
    Values values(out, part);
    for (; set; set = without_lowest(set)) {
        values.item() << lowest(set);
    }
}

void write_part(Text& out, Part part, const Ordinals& set) {
    Values values(out, part);
    set.for_each([&](int n) { values.item() << n; });
}

void write_weekdays(Text& out, const Rule& rule) {
    Values values(out, kByDay);
    for (const int day : {1, 2, 3, 4, 5, 6, 0}) {
        if (has(rule.weekdays, day)) {
            values.item() << kDayCodes[day];
        }
        for (Bits rest = rule.nth[day]; rest; rest = without_lowest(rest)) {
            values.item() << lowest(rest) << kDayCodes[day];
        }
        for (Bits rest = rule.nth_last[day]; rest; rest = without_lowest(rest)) {
            values.item() << -lowest(rest) << kDayCodes[day];
        }
    }
}

void write_parts(Text& out, const Rule& rule) {
    out << "RRULE:FREQ=" << kFrequencyNames[rule.frequency];
    if (rule.interval > 1) {
        Values(out, kInterval).item() << rule.interval;
    }
    if (rule.count) {
        Values(out, kCount).item() << rule.count;
    }
    if (rule.until) {
        write_moment(Values(out, kUntil).item(), rule.until);
    }
    write_part(out, kByMonth, rule.months);
    write_part(out, kByWeekNo, rule.weeks);
    write_part(out, kByYearDay, rule.year_days);
    write_part(out, kByMonthDay, rule.month_days);
    write_weekdays(out, rule);
    write_part(out, kByHour, rule.hours);
    write_part(out, kByMinute, rule.minutes);
    write_part(out, kBySecond, rule.seconds);
    write_part(out, kBySetPos, rule.positions);
    if (rule.week_start != 1) {
        Values(out, kWeekStart).item() << kDayCodes[rule.week_start];
    }
}

void write_zone(Text& out, const ZoneId& zone) {
    if (!zone.empty()) {
        out << ";TZID=" << zone.view();
    }
}

// One line for each form.
void write_exclusions(Text& out, const Rule& rule) {
    const Moment* const end = rule.exclusions.data() + rule.exclusion_count;
    for (const auto form : {Moment::kDate, Moment::kLocal, Moment::kUtc, Moment::kElsewhere}) {
        bool started = false;
        for (const Moment* excluded = rule.exclusions.data(); excluded != end; excluded++) {
            if (excluded->form != form) {
                continue;
            }
            if (!started) {
                out << " EXDATE" << (form == Moment::kDate ? ";VALUE=DATE" : "");
                if (form == Moment::kElsewhere) {
                    write_zone(out, rule.exclusion_zone);
                } else if (form == Moment::kLocal && rule.exclusion_zone.empty()) {
                    write_zone(out, rule.start_zone);
                }
            }
            write_moment(out << (started ? ',' : ':'), *excluded);
            started = true;
        }
    }
}

}  // namespace

Text canonical(const Rule& written) {
    Text out;
    if (written.start) {
        out << "DTSTART";
        write_zone(out, written.start_zone);
        write_moment(out << ':', written.start);
        out << ' ';
    }
    write_parts(out, written);
    write_exclusions(out, written);
    return out;
}

}  // namespace recur::timetable
