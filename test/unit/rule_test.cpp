// Rules and calendars against a naive reference, in zones with harder changes than any real one.
#include <map>

#include "naive_rule.h"
#include "seeded_random.h"
#include "table_zone.h"
#include "tap.h"
#include "timetable/catch_up.h"
#include "timetable/cron/parse.h"
#include "timetable/rule/anchor.h"
#include "timetable/rule/parse.h"
#include "timetable/search/occurrence_days.h"
#include "timetable/search/replan.h"

namespace recur::timetable {
namespace {

constexpr int64_t kDay = kSecondsPerDay;

// A timetable with all that it points to.
class Built {
public:
    Built(const std::string& text, const Zone& zone, const NaiveCalendar* calendar = nullptr) {
        timetable_ = {parse(text).cron, zone};
        if (!parse(text).ok()) {
            RuleRefusal refusal;
            CHECK(parse_rule(text, rule_, refusal), text);
            anchor(rule_, zone);
            timetable_.rule = &rule_;
        }
        if (calendar) {
            closed_.assign(calendar->closed.begin(), calendar->closed.end());
            open_.assign(calendar->open.begin(), calendar->open.end());
            days_ = {0,
                     {closed_.data(), static_cast<int>(closed_.size())},
                     {open_.data(), static_cast<int>(open_.size())}};
            for (const int day : calendar->weekend) {
                days_.weekend |= bit(day);
            }
            timetable_.calendar = &days_;
            timetable_.when_closed = calendar->when_closed;
        }
    }
    Built(const Built&) = delete;

    // A copy, which has counted nothing yet.
    Timetable get() const { return timetable_; }

private:
    Rule rule_;
    std::vector<int32_t> closed_, open_;
    BusinessDays days_;
    Timetable timetable_;
};

template <size_t N>
std::set<int> some_of(Random& random, int one_in, const int (&choices)[N]) {
    std::set<int> set;
    for (int left = random.one_in(one_in) ? 1 + random.below(4) : 0; left > 0; left--) {
        set.insert(random.among(choices));
    }
    return set;
}

void choose_days(Random& random, NaiveRule& rule) {
    const bool is_long = rule.frequency >= kMonthly;
    rule.months = some_of(random, is_long ? 3 : 8, {1, 1, 2, 3, 6, 12, 12});
    if (rule.frequency != kWeekly) {
        rule.month_days = some_of(random, is_long ? 3 : 8, {1, 2, 15, 28, 29, 30, 31, -1, -2, -31});
    }
    if (rule.frequency == kYearly || rule.frequency < kDaily) {
        rule.year_days =
            some_of(random, is_long ? 5 : 12, {1, 2, 60, 365, 366, -1, -2, -306, -366});
    }
    if (rule.frequency == kYearly) {
        rule.weeks = some_of(random, 4, {1, 2, 20, 52, 53, -1, -52, -53});
    }
    for (const int day : some_of(random, rule.weeks.empty() ? 2 : 1, {0, 1, 2, 3, 4, 5, 6})) {
        const bool numbered = is_long && rule.weeks.empty() && random.one_in(3);
        rule.weekdays.insert({numbered ? random.among({1, 2, 5, -1, -5, 20, 53, -53}) : 0, day});
    }
}

NaiveRule random_rule(Random& random, Frequency frequency, int64_t span) {
    NaiveRule rule;
    rule.frequency = frequency;
    rule.interval = frequency == kSecondly   ? random.among({420, 600, 601, 1777, 3600, 86401})
                    : frequency == kMinutely ? random.among({7, 15, 20, 45, 60, 90, 1441})
                    : frequency == kHourly   ? random.among({1, 1, 2, 5, 7, 24, 25, 168})
                                             : random.among({1, 1, 1, 2, 3, 7});
    if (frequency < kHourly && random.one_in(40)) {
        rule.interval = frequency == kSecondly ? random.among({20, 47, 61}) : 1;
    }
    rule.week_start = random.below(7);
    rule.start = midnight(2024 + random.below(6), 1, 1) - random.below(6 * 48) * 1800 +
                 random.among({0, 0, 7});
    choose_days(random, rule);
    rule.hours = some_of(random, 2, {0, 1, 2, 3, 9, 22, 23});
    for (int hour = frequency <= kWeekly && random.one_in(12) ? 0 : 24; hour < 24; hour++) {
        rule.hours.insert(hour);
    }
    rule.minutes = some_of(random, 3, {0, 0, 15, 30, 31, 59});
    rule.seconds = some_of(random, 4, {0, 0, 7, 27, 59});
    if (!rule.weekdays.empty() || !rule.hours.empty() || !rule.seconds.empty()) {
        rule.positions = some_of(random, 4, {1, 1, 2, 3, 10, 366, -1, -1, -2, -40});
    }
    if (random.one_in(4)) {
        rule.count = random.among({1, 3, 17, 40, 300});
    } else if (random.one_in(3)) {
        rule.until = rule.start + random.below(span / 1800) * int64_t{1800};
    }
    return rule;
}

NaiveCalendar random_calendar(Random& random, LocalTime start, int64_t span) {
    NaiveCalendar calendar;
    calendar.weekend = random.one_in(2) ? std::set{6, 0} : some_of(random, 1, {0, 1, 3, 5, 6});
    // Leaves every thirteenth day open.
    for (int64_t day = start / kDay - 20; day < (start + span) / kDay + 400; day++) {
        if (day % 13 == 0 || random.one_in(40)) {
            calendar.open.insert(day);
        } else if (random.one_in(6)) {
            calendar.closed.insert(day);
        }
    }
    calendar.when_closed = static_cast<WhenClosed>(random.below(3));
    return calendar;
}

// Changes at night, by the amounts that real zones have moved, and sometimes two in an hour.
TableZone random_zone(Random& random, LocalTime start, int64_t span) {
    const int base = (random.below(17) - 8) * 1800;
    std::vector<TableZone::Change> changes;
    int offset = base;
    for (int64_t day = start / kDay; day < (start + span) / kDay;
         day += 3 + random.below(span / kDay / 3)) {
        const Instant at = day * kDay + (random.below(4) - 1) * kHourSeconds - offset;
        offset = offset != base
                     ? base
                     : base + random.among({3600, -3600, 1800, 7200, -238, 86400, -86400});
        changes.push_back({at, offset});
        if (random.one_in(6)) {
            changes.push_back({at + 1800, offset += random.among({3600, -3600})});
        }
    }
    return {base, changes};
}

// `all` holds the occurrences up to `end`.
void check_against(const Built& built, const std::vector<Instant>& all, Instant begin, Instant end,
                   Random& random, const std::string& subject) {
    const Timetable reused = built.get();
    for (int probe = 0; probe < 24; probe++) {
        const Instant near = probe % 2 || all.empty()
                                 ? begin + random.below(end - begin)
                                 : all[random.below(all.size())] + random.below(3) - 1;
        const Instant from = probe == 0 ? begin : std::min(near, end);
        const Instant to = probe == 0 ? end : from + random.below(end - from + 1);
        const auto later = std::upper_bound(all.begin(), all.end(), from);
        const auto not_earlier = std::lower_bound(all.begin(), all.end(), from);
        const Timetable fresh = built.get();
        const Timetable& timetable = probe % 3 ? reused : fresh;

        const auto next = next_after(timetable, from);
        CHECK(later == all.end() ? next.value_or(kForever) > end : next == *later, subject);
        CHECK(!next || previous_before(timetable, *next + 1) == next, subject);
        const auto previous = previous_before(timetable, from);
        CHECK(not_earlier == all.begin() ? previous.value_or(begin - 1) < begin
                                         : previous == not_earlier[-1],
              subject);
        CHECK(plan(timetable, from, to, CatchUp::skip, 1).skipped.count ==
                  std::upper_bound(later, all.end(), to) - later,
              subject);
    }
}

TEST(rules_and_calendars_agree_with_a_naive_reference) {
    const int64_t spans[] = {9 * kDay,   9 * kDay,   20 * kDay,  70 * kDay,
                             150 * kDay, 500 * kDay, 1900 * kDay};
    Random random;
    int rules_that_fire = 0;
    constexpr int kRounds = 420;
    for (int round = 0; round < kRounds; round++) {
        const auto frequency = static_cast<Frequency>(round % 7);
        const int64_t span = spans[frequency];
        NaiveRule rule = random_rule(random, frequency, span);
        const TableZone table = random_zone(random, rule.start, span);
        const bool has_calendar = random.one_in(2);
        const NaiveCalendar calendar =
            has_calendar ? random_calendar(random, rule.start, span) : NaiveCalendar{};
        const Instant end = rule.start + span;
        if (random.one_in(3)) {
            const std::vector<Instant> readings = naive_occurrences(rule, {}, Zone{}, end);
            for (int i = 0; i < 4 && !readings.empty(); i++) {
                rule.excluded_times.insert(readings[random.below(readings.size())]);
            }
            rule.excluded_days.insert(rule.start / kDay + random.below(5));
        }
        const std::vector<Instant> all = naive_occurrences(rule, calendar, table.zone(), end);
        rules_that_fire += !all.empty();
        // It takes centuries to see that a rule has no more, so few are left to show that.
        const bool may_run_dry = rule.count ? all.empty() && rule.excluded_days.empty()
                                            : all.empty() || all.back() < end - span / 2;
        if (may_run_dry && !rule.until && round % 64 != 0) {
            rule.count = 0;
            rule.until = end + 20 * kDay;
        }
        check_against(Built(rule.text(), table.zone(), has_calendar ? &calendar : nullptr), all,
                      rule.start - 20 * kDay, end, random,
                      rule.text() + ", round " + std::to_string(round));
    }
    CHECK(rules_that_fire > kRounds / 2, std::to_string(rules_that_fire));
}

TEST(a_rule_equals_its_cron_twin_through_clock_changes) {
    const std::pair<const char*, const char*> twins[] = {
        {"FREQ=DAILY;BYHOUR=0,2,23;BYMINUTE=30", "30 0,2,23 * * *"},
        {"FREQ=HOURLY", "0 * * * *"},
        {"FREQ=HOURLY;INTERVAL=2;BYMINUTE=15", "15 */2 * * *"},
        {"FREQ=MINUTELY;INTERVAL=120", "0 */2 * * *"},
        {"FREQ=MINUTELY;INTERVAL=15;BYDAY=SA,SU", "*/15 * * * 6,0"},
        {"FREQ=SECONDLY;INTERVAL=20;BYHOUR=1", "*/20 * 1 * * *"},
        {"FREQ=WEEKLY;BYDAY=MO,TH;BYHOUR=1", "0 1 * * 1,4"},
        {"FREQ=MONTHLY;BYMONTHDAY=-1,2", "extended 0 0 L,2 * *"},
        {"FREQ=MONTHLY;BYDAY=-1FR,1SU", "extended 0 0 * * 5L,0#1"},
    };
    const Instant begin = midnight(2027, 1, 25);
    Random random;
    for (int round = 0; round < 90; round++) {
        const auto& [rule_text, cron_text] = twins[round % std::size(twins)];
        const TableZone table = random_zone(random, begin + 3 * kDay, 12 * kDay);
        const NaiveCalendar calendar = random_calendar(random, begin, 12 * kDay);
        const Built rule(rule_text, table.zone(), round % 2 ? &calendar : nullptr);
        const Built cron(cron_text, table.zone(), round % 2 ? &calendar : nullptr);
        std::vector<Instant> all;
        const Instant end = begin + 16 * kDay;
        for (auto next = next_after(cron.get(), begin - 1); next.value_or(kForever) <= end;
             next = next_after(cron.get(), *next)) {
            all.push_back(*next);
        }
        check_against(rule, all, begin, end, random, rule_text);
        check_against(cron, all, begin, end, random, cron_text);
    }
}

TEST(a_fixed_period_skips_closed_days) {
    const Instant begin = midnight(2027, 1, 25);
    const Instant end = begin + 30 * kDay;
    Random random;
    for (int round = 0; round < 60; round++) {
        const int minutes = random.among({25, 90, 1500});
        const TableZone table = random_zone(random, begin, end - begin);
        const NaiveCalendar calendar = random_calendar(random, begin, end - begin);
        std::vector<Instant> all;
        for (Instant at = begin; at <= end; at += 60) {
            if (at % (minutes * 60) == 0 && calendar.is_open(table.zone().local(at) / kDay)) {
                all.push_back(at);
            }
        }
        const std::string text = "extended every " + std::to_string(minutes) + " minutes";
        check_against(Built(text, table.zone(), &calendar), all, begin, end, random, text);
    }
}

// These tell "never" from "not for a long time".
TEST(rare_occurrences_are_found_from_both_sides) {
    const TableZone eastern = TableZone::eastern();
    const std::pair<const char*, LocalTime> cases[] = {
        {"DTSTART:20000229 RRULE:FREQ=YEARLY;INTERVAL=700", midnight(4800, 2, 29)},
        {"DTSTART:20000101 RRULE:FREQ=SECONDLY;INTERVAL=86401;BYHOUR=0;BYMINUTE=0;BYSECOND=0",
         midnight(2000, 1, 1) + 86401 * kDay},
        {"DTSTART:20880229 RRULE:FREQ=YEARLY;BYMONTH=2;BYDAY=SU;BYSETPOS=5", midnight(2128, 2, 29)},
    };
    for (const auto& [text, second] : cases) {
        const Built built(text, eastern.zone());
        const Instant first = next_after(built.get(), kFirstInstant).value();
        CHECK(next_after(built.get(), first) == eastern.zone().reaching(second), text);
        CHECK(previous_before(built.get(), eastern.zone().reaching(second)) == first, text);
    }
}

TEST(a_long_search_listens_for_a_cancel) {
    static int checks;
    const NaiveCalendar calendar = {{6, 0}, {}, {}, WhenClosed::next};
    for (const char* text : {"FREQ=MINUTELY;INTERVAL=90", "0 9 * * *", "extended every 7 hours"}) {
        const Built built(text, {}, &calendar);
        Timetable timetable = built.get();
        timetable.check_for_cancel = [] { checks++; };
        checks = 0;
        count_occurrences(timetable, midnight(2027, 1, 1), midnight(2029, 1, 1));
        CHECK(checks >= 24, text);
    }
}

TEST(an_occurrence_moves_a_year_at_most) {
    const int64_t only = midnight(2027, 6, 1) / kDay;
    for (const WhenClosed policy : {WhenClosed::skip, WhenClosed::next, WhenClosed::previous}) {
        NaiveCalendar calendar = {{0, 1, 2, 3, 4, 5, 6}, {}, {}, policy};
        CHECK(!next_after(Built("* * * * * *", {}, &calendar).get(), 0), "no open day");
        CHECK(!previous_before(Built("FREQ=SECONDLY", {}, &calendar).get(), 0), "no open day");
        calendar.open = {only};
        CHECK(count_occurrences(Built("0 9 * * *", {}, &calendar).get(), 0, kLastInstant) == 1,
              "one open day");
        CHECK(next_after(Built("0 9 29 2 *", {}, &calendar).get(), 0).has_value() ==
                  (policy == WhenClosed::previous),
              "leap day");
    }
}

// Whatever is closed or opened whenever, each month's run fires exactly once.
TEST(changing_a_calendar_loses_and_doubles_nothing) {
    const std::pair<const char*, WhenClosed> cases[] = {
        {"0 9 15 * *", WhenClosed::next},
        {"0 9 15 * *", WhenClosed::previous},
        {"FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=8;BYHOUR=9", WhenClosed::skip},
        {"FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-8;BYHOUR=9", WhenClosed::skip},
    };
    Random random;
    for (const auto& [text, policy] : cases) {
        NaiveCalendar calendar = {{6, 0}, {}, {}, policy};
        Progress progress = {midnight(2027, 1, 1), {}, {}};
        progress.next_fire = next_after(Built(text, {}, &calendar).get(), progress.now);
        std::set<int64_t> months;
        for (; progress.now < midnight(2037, 1, 1); progress.now += kDay / 2) {
            const Built before(text, {}, &calendar);
            if (progress.next_fire.value() <= progress.now) {
                const Month month = Month::containing(*progress.next_fire / kDay);
                CHECK(months.insert(month.first_day()).second,
                      text + (" in " + std::to_string(month.year() * 100 + month.number())));
                progress.last_due = progress.next_fire;
                progress.next_fire = next_after(before.get(), progress.now);
            }
            const int64_t day = progress.now / kDay + random.below(7) - 3;
            const int date = Month::containing(day).date_of(day);
            if (random.one_in(3) && date > 8 && date < 22 && !calendar.closed.erase(day)) {
                calendar.closed.insert(day);
            }
            const Built after(text, {}, &calendar);
            const auto moved = moved_into_past(before.get(), after.get(), progress);
            progress.next_fire =
                moved ? moved : next_after_change(before.get(), after.get(), progress);
        }
        CHECK(months.size() == 120, text + (": " + std::to_string(months.size())));
    }
}

// Under each policy, every open or moved day names exactly the occurrence that it ends up in,
// unless a later day ends up there too.
TEST(an_occurrence_knows_its_day) {
    const Instant begin = midnight(2027, 1, 25);
    Random random;
    for (int round = 0; round < 60; round++) {
        const TableZone table = random_zone(random, begin, 60 * kDay);
        const NaiveCalendar calendar = random_calendar(random, begin, 60 * kDay);
        const Built built("0 12 * * 1,2,5,6", table.zone(), &calendar);
        const int move = calendar.when_closed == WhenClosed::next       ? 1
                         : calendar.when_closed == WhenClosed::previous ? -1
                                                                        : 0;
        std::map<Instant, int64_t> days;
        for (int64_t day = begin / kDay; day < begin / kDay + 90; day++) {
            int64_t target = day;
            while (move && !calendar.is_open(target)) {
                target += move;
            }
            if (std::set{1, 2, 5, 6}.count(weekday_of(day)) && calendar.is_open(target)) {
                days[table.zone().reaching(target * kDay + 12 * kHourSeconds)] = day;
            }
        }
        for (const auto& [at, day] : days) {
            if (at < begin + 60 * kDay) {
                const std::string subject = "round " + std::to_string(round);
                CHECK(day_named(built.get(), at) == day, subject);
                CHECK(first_from_day(built.get(), day, 0) == at, subject);
                CHECK(latest_of_day(built.get(), day) >= at, subject);
            }
        }
    }
}

// Saturday's second run is still to come when its first has fired on Monday.
TEST(a_change_elsewhere_loses_nothing) {
    NaiveCalendar calendar = {{6, 0}, {}, {}, WhenClosed::next};
    const Built before("0 9,17 * * 6", {}, &calendar);
    calendar.closed = {midnight(2027, 12, 24) / kDay};
    const Instant monday = midnight(2027, 1, 11);
    const Progress noon = {monday + 12 * kHourSeconds, monday + 9 * kHourSeconds,
                           monday + 17 * kHourSeconds};
    CHECK(next_after_change(before.get(), Built("0 9,17 * * 6", {}, &calendar).get(), noon) ==
              noon.next_fire,
          "");
}

}  // namespace
}  // namespace recur::timetable
