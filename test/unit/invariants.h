// What must hold for any bytes given as cron text or a rule. The fuzzer and the unit tests share
// it.
#pragma once

#include <string_view>

#include "timetable/cron/cron.h"

namespace recur::timetable {

bool same_sets(const Cron& a, const Cron& b);

// The first rule that `text` breaks, or null.
const char* broken_invariant(std::string_view text);

}  // namespace recur::timetable
