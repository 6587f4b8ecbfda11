// Parsing, refusals and hints.
#include <cstdlib>
#include <string>

#include "invariants.h"
#include "tap.h"
#include "timetable/cron/parse.h"
#include "timetable/words/describe.h"
#include "timetable/words/rewrite.h"

namespace recur::timetable {
namespace {

void check_invariants(std::string_view text) {
    const char* rule = broken_invariant(text);
    CHECK(!rule, std::string(text) + "\": \"" + (rule ? rule : ""));
}

TEST(parts_give_their_values) {
    const std::pair<const char*, Bits> cases[] = {
        {"*", between(0, 59)},
        {"007", bit(7)},
        {"3-5,59", between(3, 5) | bit(59)},
        {"*/25", bit(0) | bit(25) | bit(50)},
        {"10-30/10", bit(10) | bit(20) | bit(30)},
        {"57/1", between(57, 59)},
        {"5/4294967296", bit(5)},
    };
    for (const auto& [field, minutes] : cases) {
        CHECK(parse(std::string(field) + " * * * *").cron.minutes == minutes, field);
    }
}

TEST(spellings_agree) {
    const std::pair<const char*, const char*> cases[] = {
        {"0 0 * * 7", "0 0 0 * * 0"},
        {"0 0 * * 1/2", "0 0 * * 0,1,3,5"},
        {"extended 0 0 ? jan-MARCH Sunday", "0 0 * 1-3 0"},
        {"extended 0 0 * april,JUL *", "0 0 * 4,7 *"},
        {"extended 0 22-2/2 * nov-feb sat-tue/2", "0 22,0,2 * 11,12,1,2 6,1"},
        {"extended 0 0 * * 7-2", "0 0 * * 0-2"},
        {"extended 0 0 $ * FRIDAYL,sun#1", "extended 0 0 l * 5L,7#1"},
        {"\tEXTENDED\n@Weekly ", "0 0 * * 0"},
    };
    for (const auto& [a, b] : cases) {
        CHECK(parse(a).ok() && same_sets(parse(a).cron, parse(b).cron), a);
    }
}

TEST(refusals_name_the_field_and_the_part) {
    const struct {
        const char* text;
        Problem problem;
        Field field;
        const char* part;
    } cases[] = {
        {"1,60,2 * * * * *", Problem::out_of_range, kSecond, "60"},
        {"1,60,2 * * * *", Problem::out_of_range, kMinute, "60"},
        {"* 1,5-3 * * *", Problem::reversed_range, kHour, "5-3"},
        {"* * 1/0 * *", Problem::zero_step, kDayOfMonth, "1/0"},
        {"* * * 1, *", Problem::empty_part, kMonth, "1,"},
        {"* * * * 1,FRI", Problem::needs_extended, kDayOfWeek, "FRI"},
        {"* * * * *-3", Problem::malformed, kDayOfWeek, "*-3"},
        {"extended * * 1,? * *", Problem::malformed, kDayOfMonth, "?"},
        {"extended * * * * L", Problem::malformed, kDayOfWeek, "L"},
        {"extended * * * JANL *", Problem::malformed, kMonth, "JANL"},
        {"extended * * L-64 * *", Problem::bad_day_offset, kDayOfMonth, "L-64"},
        {"extended * * * * 1#0", Problem::bad_week_number, kDayOfWeek, "1#0"},
    };
    for (const auto& [text, problem, field, part] : cases) {
        const Refusal refusal = parse(text).refusal;
        CHECK(refusal.problem == problem && refusal.field == field && refusal.part == part, text);
    }
}

TEST(only_steps_wider_than_their_field_are_noted) {
    WideSteps steps = {};
    parse("*/60 5/90 */24 */31 */13 */7", &steps);
    for (int field = 0; field < kFieldCount; field++) {
        CHECK(steps[field].part.empty() == (field != kMinute && field != kMonth),
              kFields[field].name);
    }
    CHECK(steps[kMinute].part == "5/90" && steps[kMinute].value == 5 && steps[kMinute].step == 90,
          "5/90");
}

TEST(every_range_has_a_strict_hint_that_means_the_same) {
    for (const Field field : {kMonth, kDayOfWeek}) {
        for (int first = kFields[field].min; first <= kFields[field].max; first++) {
            for (int last = kFields[field].min; last <= kFields[field].max; last++) {
                for (const char* step : {"", "/2", "/3", "/7", "/20"}) {
                    const std::string range =
                        std::to_string(first) + "-" + std::to_string(last) + step;
                    const std::string text =
                        field == kMonth ? "0 0 ? " + range + " *" : "0 0 ? * " + range;
                    check_invariants(text);
                    CHECK(!parse(rewrite(text).value().cron.view()).extended, text);
                }
            }
        }
    }
}

TEST(the_longest_description_is_not_cut) {
    std::string days = "1,2,4,5,7,8,10,11,13,14,16,17,19,20,22,23,25,26,28,29,LW";
    std::string weekdays = "1,3,5";
    for (int i = 0; i < 35; i++) {
        days += i < 31 ? ",L-" + std::to_string(i) + "," + std::to_string(i + 1) + "W" : "";
        weekdays += "," + std::to_string(i % 7) + "#" + std::to_string(i / 7 + 1);
        weekdays += i < 7 ? "," + std::to_string(i) + "L" : "";
    }
    const Parsed parsed =
        parse("extended */3,1-59/3 */3,1-59/3 */3,1-23/3 " + days + " 1,3 " + weekdays);
    const Text description = describe(parsed.cron);
    CHECK(parsed.ok() &&
              description.view().rfind(" in Jan and Mar") == description.view().size() - 15,
          description.view());
}

TEST(damaged_text_keeps_the_invariants) {
    const std::string_view seeds[] = {
        "*/15 9-17 * * 1-5",
        "extended 0 0 L-2,15W JAN-mar FRI#2,5L",
        "extended every 90 minutes",
        "CRON_TZ=Asia/Tokyo @daily",
        "cron(0 18 ? * 2-6 *)",
        "@every 1h30m",
        "0 0 0 ? * fri-mon/2",
        "every other Friday at 5:30pm",
        ("DTSTART;TZID=\"Asia/Tokyo\":20260108T090000 RRULE:FREQ=WEEKLY;COUNT=20;BYDAY=MO,FR "
         "EXDATE:20260309"),
        "FREQ=MONTHLY;BYDAY=-1FR,TU;BYSETPOS=1,-2;UNTIL=20270101T000000Z"};
    const std::string_view alphabet = " ,-/*?#@$LW01279(\xa0\xc2;:=\n";
    unsigned seed = 1;
    for (const std::string_view original : seeds) {
        for (int round = 0; round < 300; round++) {
            std::string text(original);
            for (int edits = rand_r(&seed) % 3; edits >= 0; edits--) {
                const size_t at = rand_r(&seed) % (text.size() + 1);
                const size_t removed = rand_r(&seed) % 3;
                const size_t added = rand_r(&seed) % 2;
                text.replace(at, removed, added, alphabet[rand_r(&seed) % alphabet.size()]);
            }
            check_invariants(text);
        }
    }
}

}  // namespace
}  // namespace recur::timetable
