#include "naive_rule.h"

#include <ctime>
#include <map>

namespace recur::timetable {
namespace {

constexpr int64_t kDay = 86400;
const char* const kCodes[] = {"SU", "MO", "TU", "WE", "TH", "FR", "SA"};

std::tm fields(LocalTime local) {
    const std::time_t time = local;
    std::tm result;
    gmtime_r(&time, &result);
    return result;
}

int64_t first_of_month(int tm_year, int tm_mon) {
    std::tm date = {};
    date.tm_year = tm_year, date.tm_mon = tm_mon, date.tm_mday = 1;
    return timegm(&date) / kDay;
}

std::string formatted(LocalTime local, const char* format) {
    const std::tm time = fields(local);
    char text[32];
    return {text, std::strftime(text, sizeof text, format, &time)};
}

bool names(const std::set<int>& places, int64_t index, int64_t length) {
    return places.empty() || places.count(index + 1) || places.count(index - length);
}

int64_t week_of(const NaiveRule& rule, int64_t day) {
    return day - (fields(day * kDay).tm_wday + 7 - rule.week_start) % 7;
}

// Week 1 is the one with January 4.
int64_t week_one(const NaiveRule& rule, int tm_year) {
    return week_of(rule, first_of_month(tm_year, 0) + 3);
}

int week_year(const NaiveRule& rule, int64_t day) {
    const int year = fields(day * kDay).tm_year;
    return year + (day >= week_one(rule, year + 1)) - (day < week_one(rule, year));
}

bool in_named_week(const NaiveRule& rule, int64_t day) {
    const int year = week_year(rule, day);
    const int64_t first = week_one(rule, year);
    return names(rule.weeks, (day - first) / 7, (week_one(rule, year + 1) - first) / 7);
}

bool matches_day(const NaiveRule& rule, int64_t day) {
    const std::tm date = fields(day * kDay), start = fields(rule.start);
    const int64_t month_length =
        first_of_month(date.tm_year, date.tm_mon + 1) - day + date.tm_mday - 1;
    const int64_t year_length = first_of_month(date.tm_year + 1, 0) - day + date.tm_yday;
    if (!names(rule.months, date.tm_mon, 12) || !names(rule.year_days, date.tm_yday, year_length) ||
        !names(rule.month_days, date.tm_mday - 1, month_length) ||
        (!rule.weeks.empty() && !in_named_week(rule, day))) {
        return false;
    }
    if (!rule.weekdays.empty()) {
        const bool in_year = rule.frequency == kYearly && rule.months.empty();
        const int before = in_year ? date.tm_yday : date.tm_mday - 1;
        const int after = (in_year ? year_length : month_length) - 1 - before;
        return rule.weekdays.count({0, date.tm_wday}) ||
               rule.weekdays.count({before / 7 + 1, date.tm_wday}) ||
               rule.weekdays.count({-(after / 7) - 1, date.tm_wday});
    }
    if (!rule.year_days.empty() || !rule.month_days.empty() || rule.frequency <= kDaily) {
        return true;
    }
    return rule.frequency == kWeekly ? date.tm_wday == start.tm_wday
                                     : date.tm_mday == start.tm_mday &&
                                           (rule.frequency == kMonthly || !rule.months.empty() ||
                                            date.tm_mon == start.tm_mon);
}

// The readings [begin, end) of the nth period from the start's.
std::pair<LocalTime, LocalTime> period(const NaiveRule& rule, int64_t n) {
    const std::tm start = fields(rule.start);
    if (!rule.weeks.empty()) {
        const int year = week_year(rule, rule.start / kDay) + n;
        return {week_one(rule, year) * kDay, week_one(rule, year + 1) * kDay};
    }
    if (rule.frequency >= kMonthly) {
        const int months = rule.frequency == kYearly ? 12 : 1;
        const int first = (rule.frequency == kYearly ? 0 : start.tm_mon) + n * months;
        return {first_of_month(start.tm_year, first) * kDay,
                first_of_month(start.tm_year, first + months) * kDay};
    }
    const int64_t length = std::array<int64_t, 5>{1, 60, 3600, kDay, 7 * kDay}[rule.frequency];
    const LocalTime first = rule.frequency == kWeekly ? week_of(rule, rule.start / kDay) * kDay
                                                      : rule.start - rule.start % length;
    return {first + n * length, first + (n + 1) * length};
}

// The values of an hour, minute or second part in a period that begins with `own`.
std::vector<int> values(const std::set<int>& given, bool expands, int own, int at_start) {
    if (!expands) {
        return given.empty() || given.count(own) ? std::vector{own} : std::vector<int>{};
    }
    return given.empty() ? std::vector{at_start} : std::vector<int>(given.begin(), given.end());
}

// From a few days before the start, which the caller cuts off.
std::vector<LocalTime> readings(const NaiveRule& rule, const NaiveCalendar& calendar,
                                LocalTime end) {
    int64_t n = 0;
    while (period(rule, n).first > rule.start - 2 * kDay) {
        n -= rule.interval;
    }
    std::vector<LocalTime> result;
    std::map<int64_t, bool> matched;
    for (; period(rule, n).first <= end; n += rule.interval) {
        const auto [begin, stop] = period(rule, n);
        std::vector<LocalTime> set;
        for (int64_t day = begin / kDay; day * kDay < stop; day++) {
            if (!matched.count(day)) {
                matched[day] =
                    matches_day(rule, day) && (rule.positions.empty() || calendar.is_open(day));
            }
            if (!matched[day]) {
                continue;
            }
            for (const int h : values(rule.hours, rule.frequency > kHourly, begin / 3600 % 24,
                                      rule.start / 3600 % 24)) {
                for (const int m : values(rule.minutes, rule.frequency > kMinutely, begin / 60 % 60,
                                          rule.start / 60 % 60)) {
                    for (const int s : values(rule.seconds, rule.frequency > kSecondly, begin % 60,
                                              rule.start % 60)) {
                        set.push_back(day * kDay + h * 3600 + m * 60 + s);
                    }
                }
            }
        }
        for (size_t i = 0; i < set.size(); i++) {
            if (names(rule.positions, i, set.size())) {
                result.push_back(set[i]);
            }
        }
    }
    return result;
}

// When the clock shows a reading, or else when it jumps over it.
std::vector<Instant> showings(const Zone& zone, LocalTime reading, bool all_hours) {
    std::vector<Instant> result;
    for (Instant from = reading - 2 * kDay; from < reading + 2 * kDay;) {
        const Offset offset = zone.offset_at(from);
        const Instant shown = reading - offset.seconds;
        if (shown < offset.until && !all_hours) {
            return {std::max(from, shown)};
        }
        if (shown >= from && shown < offset.until) {
            result.push_back(shown);
        }
        from = offset.until;
    }
    return result;
}

}  // namespace

bool NaiveCalendar::is_open(int64_t day) const {
    return open.count(day) || !(closed.count(day) || weekend.count((day + 4) % 7));
}

std::string NaiveRule::text() const {
    const char* const frequencies[] = {"SECONDLY", "MINUTELY", "HOURLY", "DAILY",
                                       "WEEKLY",   "MONTHLY",  "YEARLY"};
    std::string out = "DTSTART:" + formatted(start, "%Y%m%dT%H%M%S") +
                      " RRULE:FREQ=" + frequencies[frequency] +
                      ";INTERVAL=" + std::to_string(interval) + ";WKST=" + kCodes[week_start];
    out += count ? ";COUNT=" + std::to_string(count) : "";
    out += until ? ";UNTIL=" + formatted(*until, "%Y%m%dT%H%M%S") : "";
    for (auto [separator, set] : {std::pair{";BYMONTH=", &months},
                                  {";BYWEEKNO=", &weeks},
                                  {";BYYEARDAY=", &year_days},
                                  {";BYMONTHDAY=", &month_days},
                                  {";BYHOUR=", &hours},
                                  {";BYMINUTE=", &minutes},
                                  {";BYSECOND=", &seconds},
                                  {";BYSETPOS=", &positions}}) {
        for (const int value : *set) {
            out += separator + std::to_string(value);
            separator = ",";
        }
    }
    const char* separator = ";BYDAY=";
    for (const auto& [number, day] : weekdays) {
        out += separator + (number ? std::to_string(number) : "") + kCodes[day];
        separator = ",";
    }
    for (const LocalTime time : excluded_times) {
        out += " EXDATE:" + formatted(time, "%Y%m%dT%H%M%S");
    }
    for (const int64_t day : excluded_days) {
        out += " EXDATE;VALUE=DATE:" + formatted(day * kDay, "%Y%m%d");
    }
    return out;
}

std::vector<Instant> naive_occurrences(const NaiveRule& rule, const NaiveCalendar& calendar,
                                       const Zone& zone, Instant end) {
    const bool at_least_hourly = rule.frequency <= kHourly &&
                                 period(rule, rule.interval).first - period(rule, 0).first <= 3600;
    const bool all_hours = at_least_hourly ? rule.hours.size() % 24 == 0
                                           : rule.hours.size() == 24 && rule.frequency >= kDaily &&
                                                 rule.positions.empty();
    const int move = !rule.positions.empty()                        ? 0
                     : calendar.when_closed == WhenClosed::next     ? 1
                     : calendar.when_closed == WhenClosed::previous ? -1
                                                                    : 0;
    const LocalTime until = rule.until.value_or(end + 100 * kDay);
    const Instant first = showings(zone, rule.start, false)[0];
    const Instant stop = showings(zone, until + 1, false)[0];

    // Each instant, and whether some reading of it is not excluded.
    std::map<Instant, bool> fired;
    for (const LocalTime reading : readings(rule, calendar, end + (move < 0 ? 15 : 2) * kDay)) {
        int64_t day = reading / kDay;
        const bool excluded = rule.excluded_times.count(reading) || rule.excluded_days.count(day);
        while (move && !calendar.is_open(day)) {
            day += move;
        }
        for (const Instant at : showings(zone, day * kDay + reading % kDay, all_hours)) {
            const bool in_bounds = all_hours && !move ? at >= first && at < stop
                                                      : reading >= rule.start && reading <= until;
            if (in_bounds && calendar.is_open(day)) {
                fired[at] |= !excluded;
            }
        }
    }
    std::vector<Instant> result;
    int counted = 0;
    for (const auto& [at, kept] : fired) {
        if (at <= end && (!rule.count || ++counted <= rule.count) && kept) {
            result.push_back(at);
        }
    }
    return result;
}

}  // namespace recur::timetable
