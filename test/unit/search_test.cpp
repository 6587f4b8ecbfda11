// The search, the count and the plan against references that try every day or every second.
#include <cstdlib>
#include <ctime>
#include <string>

#include "seeded_random.h"
#include "table_zone.h"
#include "tap.h"
#include "timetable/catch_up.h"
#include "timetable/cron/match.h"
#include "timetable/cron/parse.h"

namespace recur::timetable {
namespace {

std::tm date_of(int64_t day) {
    const std::time_t time = day * kSecondsPerDay;
    std::tm date;
    gmtime_r(&time, &date);
    return date;
}

bool same_month(int64_t a, int64_t b) { return date_of(a).tm_mon == date_of(b).tm_mon; }
bool is_workday(int64_t day) { return date_of(day).tm_wday % 6 != 0; }

bool is_workday_nearest(int64_t day, int day_of_month) {
    const int64_t target = day - date_of(day).tm_mday + day_of_month;
    if (same_month(day, target)) {
        for (const int shift : {0, -1, 1, -2, 2}) {
            if (is_workday(target + shift) && same_month(target, target + shift)) {
                return day == target + shift;
            }
        }
    }
    return false;
}

struct DayRule {
    const char* fields;
    bool (*holds)(int64_t day, const std::tm& date);
};

const DayRule kDayRules[] = {
    {"* * *", [](int64_t, const std::tm&) { return true; }},
    {"* * 0", [](int64_t, const std::tm& d) { return d.tm_wday == 0; }},
    {"* * FRI-MON", [](int64_t, const std::tm& d) { return d.tm_wday >= 5 || d.tm_wday <= 1; }},
    {"*/2 * 1", [](int64_t, const std::tm& d) { return d.tm_mday % 2 == 1 || d.tm_wday == 1; }},
    {"31 * *", [](int64_t, const std::tm& d) { return d.tm_mday == 31; }},
    {"29 2 *", [](int64_t, const std::tm& d) { return d.tm_mday == 29 && d.tm_mon == 1; }},
    {"L * *", [](int64_t day, const std::tm&) { return date_of(day + 1).tm_mday == 1; }},
    {"L-29 * *",
     [](int64_t day, const std::tm&) {
         return date_of(day + 30).tm_mday == 1 && same_month(day, day + 29);
     }},
    {"1W * *", [](int64_t day, const std::tm&) { return is_workday_nearest(day, 1); }},
    {"15W,30W * *",
     [](int64_t day, const std::tm&) {
         return is_workday_nearest(day, 15) || is_workday_nearest(day, 30);
     }},
    {"LW * *",
     [](int64_t day, const std::tm& d) {
         return is_workday(day) && !same_month(day, day + (d.tm_wday == 5 ? 3 : 1));
     }},
    {"* * 5L",
     [](int64_t day, const std::tm& d) { return d.tm_wday == 5 && !same_month(day, day + 7); }},
    {"* NOV-MAR 0#1,6#5",
     [](int64_t, const std::tm& d) {
         return (d.tm_mon >= 10 || d.tm_mon <= 2) &&
                ((d.tm_wday == 0 && d.tm_mday <= 7) || (d.tm_wday == 6 && d.tm_mday > 28));
     }},
};

TEST(the_calendar_agrees_with_the_c_library) {
    for (Month month(-802, 1); month.year() <= 10802; month = month.next()) {
        const std::tm date = date_of(month.first_day());
        CHECK(date.tm_year + 1900 == month.year() && date.tm_mon + 1 == month.number() &&
                  date.tm_mday == 1 && date.tm_wday == month.first_weekday() &&
                  Month(month.year(), month.number()).first_day() == month.first_day() &&
                  Month::containing(month.first_day()).first_day() == month.first_day() &&
                  Month::containing(month.end() - 1).first_day() == month.first_day(),
              std::to_string(month.year()));
    }
}

// Thirty years hold every kind of month, and these include 2100, which has no February 29.
TEST(day_rules_agree_with_a_walk_through_the_days) {
    const LocalTime start = midnight(2085, 1, 1);
    for (const DayRule& rule : kDayRules) {
        const Cron cron = parse(std::string("extended 0 0 ") + rule.fields).cron;
        LocalTime previous = start - 1;
        int64_t count = 0;
        for (LocalTime time = start; time < midnight(2115, 1, 1); time += kSecondsPerDay) {
            if (rule.holds(time / kSecondsPerDay, date_of(time / kSecondsPerDay))) {
                CHECK(first_match(cron, previous + 1) == time, rule.fields);
                CHECK(count == 0 || last_match(cron, time - 1) == previous, rule.fields);
                previous = time;
                count++;
            }
        }
        CHECK(count > 0 && count_matches(cron, start, midnight(2115, 1, 1)) == count, rule.fields);
    }
}

TEST(never_is_told_from_rarely) {
    for (const char* text : {"* * 30 2 *", "* * 31 4,6,9,11 *", "extended * * L-29,30W 2 *"}) {
        CHECK(!first_match(parse(text).cron, 0) && !last_match(parse(text).cron, 0), text);
    }
    const Cron rare = parse("extended 0 0 * 2 0#5").cron;
    CHECK(first_match(rare, midnight(2088, 3, 1)) == midnight(2128, 2, 29), "0#5");
}

// The clock-change rules as the manual words them, for each second of (after, until].
std::vector<Instant> walk(const Cron& cron, const DayRule& rule, const Zone& zone, Instant after,
                          Instant until) {
    int64_t known_day = 0;
    bool day_holds = false;
    const auto matches = [&](LocalTime local) {
        if (const int64_t day = local / kSecondsPerDay; day != known_day) {
            known_day = day;
            day_holds = rule.holds(day, date_of(day));
        }
        return day_holds && has(cron.seconds, local % 60) && has(cron.minutes, local / 60 % 60) &&
               has(cron.hours, local / 3600 % 24);
    };
    std::vector<Instant> fired;
    Offset offset = zone.offset_at(after);
    LocalTime latest = after + offset.seconds;
    for (Instant t = after + 1; t <= until; t++) {
        if (t == offset.until) {
            offset = zone.offset_at(t);
        }
        bool fires = false;
        while (latest < t + offset.seconds) {
            fires |= matches(++latest);
        }
        if (cron.hours == kAllHours ? matches(t + offset.seconds) : fires) {
            fired.push_back(t);
        }
    }
    return fired;
}

void check_plan(const Plan& got, const std::vector<Instant>& due, size_t first, size_t count,
                const std::string& subject) {
    std::vector<Instant> skipped = due;
    skipped.erase(skipped.begin() + first, skipped.begin() + first + count);
    CHECK(got.enqueued.count == static_cast<int64_t>(count), subject);
    CHECK(count == 0 ||
              (got.enqueued.first == due[first] && got.enqueued.last == due[first + count - 1]),
          subject);
    CHECK(got.skipped.count == static_cast<int64_t>(skipped.size()), subject);
    CHECK(skipped.empty() ||
              (got.skipped.first == skipped.front() && got.skipped.last == skipped.back()),
          subject);
}

void check_span(const Cron& cron, const Zone& zone, const std::vector<Instant>& fired, Instant from,
                Instant to, const std::string& subject) {
    const auto later = std::upper_bound(fired.begin(), fired.end(), from);
    const auto not_earlier = std::lower_bound(fired.begin(), fired.end(), from);
    CHECK(later == fired.end() || next_after({cron, zone}, from) == *later, subject);
    CHECK(not_earlier == fired.begin() || previous_before({cron, zone}, from) == not_earlier[-1],
          subject);

    std::vector<Instant> due(later, std::upper_bound(later, fired.end(), to));
    due.insert(due.begin(), from);
    check_plan(plan({cron, zone}, from, to, CatchUp::none, 3), due, 0, 0, subject);
    check_plan(plan({cron, zone}, from, to, CatchUp::skip, 3), due, 0, 1, subject);
    check_plan(plan({cron, zone}, from, to, CatchUp::backfill, 3), due, 0,
               std::min<size_t>(3, due.size()), subject);
    check_plan(plan({cron, zone}, from, to, CatchUp::coalesce, 3), due, due.size() - 1, 1, subject);
    CHECK(
        plan({cron, zone}, from, to, CatchUp::skip, 3).next_fire_at == next_after({cron, zone}, to),
        subject);
}

// Real zones have moved by each of these amounts. Two changes within hours are harder than any.
TEST(clock_changes_agree_with_a_walk_through_the_seconds) {
    const int shifts[] = {3600, -3600, 1800, -1800, 7200, -7200, 238, -238, 86400, -86400, 0};
    const char* const seconds[] = {"0", "0", "59", "*/20"};
    const char* const minutes[] = {"0", "30", "59", "*/15", "*/7", "*"};
    const char* const hours[] = {"*", "*", "0-22", "0", "1", "2", "23", "*/2", "23-2"};
    Random random;
    for (int round = 0; round < 110; round++) {
        const int shift = shifts[round % std::size(shifts)];
        const int offset = (random.below(17) - 8) * 1800;
        const Instant change = midnight(2026, 3, 1) + (random.below(4) - 1) * kHourSeconds - offset;
        const Instant second_change = change + (1 + random.below(4)) * 1800;
        const int second_shift = random.below(3) == 0 ? shifts[random.below(4)] : 0;
        const TableZone table(
            offset, {{change, offset + shift}, {second_change, offset + shift + second_shift}});

        const DayRule& rule = random.below(3) > 0 ? kDayRules[0] : random.among(kDayRules);
        std::string text = "extended";
        for (const char* field :
             {random.among(seconds), random.among(minutes), random.among(hours), rule.fields}) {
            text.append(" ").append(field);
        }
        const Cron cron = parse(text).cron;
        const Instant start = change - kSecondsPerDay;
        const Instant end = change + kSecondsPerDay + 3 * kHourSeconds;
        const std::vector<Instant> fired = walk(cron, rule, table.zone(), start, end);
        const std::string subject = text + ", round " + std::to_string(round);
        for (const Instant from :
             {start, change - 1, change, change + 1, second_change, change + 3600}) {
            for (const Instant to :
                 {from, std::max(from, change), from + random.below(7200), end}) {
                check_span(cron, table.zone(), fired, from, to, subject);
            }
        }
    }
}

TEST(a_period_counts_from_1970_in_any_zone) {
    const TableZone eastern = TableZone::eastern();
    const Cron cron = parse("extended every 7 seconds").cron;
    const std::vector<Instant> fired = {-21, -14, -7, 0, 7, 14, 21};
    for (Instant from = -21; from <= 21; from++) {
        check_span(cron, eastern.zone(), fired, from, 21, std::to_string(from));
    }
}

}  // namespace
}  // namespace recur::timetable
