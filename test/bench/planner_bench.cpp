// Times the planner alone. Prints name<TAB>nanoseconds: CPU time, the median of several rounds.
//
//     make -C test/unit bench
//
// The zone is a table searched as PostgreSQL searches its own.
#include <array>
#include <cstdio>
#include <ctime>

#include "../unit/table_zone.h"
#include "timetable/catch_up.h"
#include "timetable/cron/parse.h"
#include "timetable/rule/anchor.h"
#include "timetable/rule/parse.h"

namespace recur::timetable {
namespace {

constexpr std::string_view kMixed[] = {
    "* * * * *",
    "*/5 * * * *",
    "0 * * * *",
    "0 2 * * *",
    "30 9 * * 1-5",
    "*/15 9-17 * * 1-5",
    "0 0 1 * *",
    "0 0 1 1 *",
    "*/10 * * * * *",
    "0 0 13 * 5",
    "5,20,35,50 */2 * * *",
    "0 30 6 1,15 */3 *",
};

// All start in 2019, seven years before the instants that are asked about.
constexpr std::string_view kRules[] = {
    "DTSTART:20190101T090000 RRULE:FREQ=DAILY",
    "DTSTART:20190104T090000 RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=FR",
    "DTSTART:20190101T090000 RRULE:FREQ=WEEKLY;BYDAY=MO,WE,FR;UNTIL=20301231T000000Z",
    "DTSTART:20190101T090000 RRULE:FREQ=MONTHLY;BYMONTHDAY=15,-1",
    "DTSTART:20190101T090000 RRULE:FREQ=MONTHLY;BYDAY=2TU",
    "DTSTART:20190101T090000 RRULE:FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1",
    "DTSTART:20190101T090000 RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH",
    "DTSTART:20190101T090000 RRULE:FREQ=HOURLY;INTERVAL=5",
    "DTSTART:20190101T090000 RRULE:FREQ=MINUTELY;INTERVAL=15;BYHOUR=9,10,11,12,13,14,15,16",
};

Instant next_of_rule(std::string_view text, const Zone& zone, Instant after) {
    Rule rule;
    RuleRefusal refusal;
    parse_rule(text, rule, refusal);
    anchor(rule, zone);
    return next_after({Cron{}, zone, &rule}, after).value();
}

volatile Instant sink;

template <typename Operation>
void report(const char* name, int repeats, Operation operation) {
    std::array<double, 21> rounds;
    for (double& nanoseconds : rounds) {
        const std::clock_t start = std::clock();
        for (int i = 0; i < repeats; i++) {
            sink = operation(i);
        }
        nanoseconds = 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / repeats;
    }
    std::sort(rounds.begin(), rounds.end());
    std::printf("%s\t%.1f\n", name, rounds[rounds.size() / 2]);
}

void run() {
    constexpr int kRepeats = 6000;
    const TableZone eastern = TableZone::eastern();
    const Zone zone = eastern.zone();
    const auto mixed = [](int i) { return parse(kMixed[i % std::size(kMixed)]).cron; };
    // Spread over a year, so that the clock changes are met.
    const auto instant = [](int i) { return midnight(2026, 1, 1) + i * Instant{5257}; };

    report("parse", kRepeats, [&](int i) { return mixed(i).minutes; });
    report("parse_next_utc", kRepeats, [&](int i) {
        return *next_after({mixed(i), Zone{}}, instant(i));
    });
    report("parse_next_zone", kRepeats, [&](int i) {
        return *next_after({mixed(i), zone}, instant(i));
    });
    report("parse_prev_zone", kRepeats, [&](int i) {
        return *previous_before({mixed(i), zone}, instant(i));
    });
    const auto rule = [](int i) { return kRules[i % std::size(kRules)]; };
    const Instant seven_years = midnight(2026, 1, 1) - midnight(2019, 1, 1);
    report("rule_next_at_start", kRepeats,
           [&](int i) { return next_of_rule(rule(i), zone, instant(i) - seven_years); });
    report("rule_next_seven_years_on", kRepeats,
           [&](int i) { return next_of_rule(rule(i), zone, instant(i)); });
    report("prove_never", 20, [&](int i) {
        return next_after({parse("0 0 30 2 *").cron, zone}, instant(i)).has_value();
    });
    report("plan_ten_years_behind", 100, [&](int i) {
        return plan({parse("* * * * * *").cron, zone}, midnight(2016, 1, 1), instant(i),
                    CatchUp::skip, 1)
            .skipped.count;
    });
}

}  // namespace
}  // namespace recur::timetable

int main() { recur::timetable::run(); }
