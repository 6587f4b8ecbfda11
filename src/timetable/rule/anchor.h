// Completes a rule with what its start implies, so that it can be searched.
#pragma once

#include "timetable/rule/rule.h"

namespace recur::timetable {

// The start is read on the clock of `zone`. A rule without one takes midnight for its times.
// `exclusion_zone` is the zone that the rule's member of that name stands for.
void anchor(Rule& rule, const Zone& zone, const Zone& exclusion_zone = {});

}  // namespace recur::timetable
