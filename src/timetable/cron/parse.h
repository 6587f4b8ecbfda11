// Cron text to a Cron, or the reason why not.
//
//     parse("*/15 9-17 * * 1-5").cron      every quarter of an hour in office hours
//     parse("0 9 * * MON").refusal         {Problem::needs_extended, kDayOfWeek, "MON"}
#pragma once

#include "timetable/cron/cron.h"
#include "timetable/cron/grammar.h"

namespace recur::timetable {

enum class Problem {
    none,
    // Of the whole text:
    too_long,
    empty,
    field_count,
    strict_macro,
    unknown_macro,
    bad_period,
    // Of one part of a field:
    empty_part,
    malformed,
    out_of_range,
    reversed_range,
    zero_step,
    needs_extended,
    bad_day_offset,
    bad_week_number,
};

struct Refusal {
    Problem problem = Problem::none;
    Field field = kSecond;
    std::string_view part;  // points into the text; the whole field for an empty part
    int field_count = 0;
};

struct Parsed {
    Cron cron;
    Refusal refusal;
    bool extended = false;

    bool ok() const { return refusal.problem == Problem::none; }
};

// A part such as "*/90", which matches its first value only.
struct WideStep {
    std::string_view part;  // empty if the field has none
    int value;
    int step;
};
using WideSteps = std::array<WideStep, kFieldCount>;

Parsed parse(std::string_view text, WideSteps* wide_steps = nullptr);

// Six fields and single spaces. `text` must parse.
Text canonical(std::string_view text);

}  // namespace recur::timetable
