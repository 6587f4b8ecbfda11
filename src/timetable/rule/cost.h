// What it costs to count a rule's occurrences, which COUNT needs at each firing. Most rules are
// counted a month at a time. Some take a look at each day, and the worst at each minute:
//
//     FREQ=DAILY                                            millennia in ten milliseconds
//     FREQ=DAILY, moved off closed days                     centuries
//     FREQ=SECONDLY;INTERVAL=67, moved off closed days      a year
#pragma once

#include "timetable/rule/rule.h"

namespace recur::timetable {

// Roughly how many nanoseconds each day takes. The rule is anchored, and `moves` says whether a
// calendar moves its occurrences.
int64_t cost_of_counting_a_day(const Rule& rule, bool moves);

}  // namespace recur::timetable
