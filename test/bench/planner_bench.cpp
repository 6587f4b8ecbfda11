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
#include "timetable/parse.h"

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
    report("parse_next_utc", kRepeats,
           [&](int i) { return *next_after(mixed(i), instant(i), Zone{}); });
    report("parse_next_zone", kRepeats,
           [&](int i) { return *next_after(mixed(i), instant(i), zone); });
    report("parse_prev_zone", kRepeats,
           [&](int i) { return *previous_before(mixed(i), instant(i), zone); });
    report("prove_never", 20, [&](int i) {
        return next_after(parse("0 0 30 2 *").cron, instant(i), zone).has_value();
    });
    report("plan_ten_years_behind", 100, [&](int i) {
        return plan(parse("* * * * * *").cron, zone, midnight(2016, 1, 1), instant(i),
                    CatchUp::skip, 1)
            .skipped.count;
    });
}

}  // namespace
}  // namespace recur::timetable

int main() { recur::timetable::run(); }
