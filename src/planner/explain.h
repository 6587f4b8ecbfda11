// Why cron text was refused, as a sentence.
#pragma once

#include "planner/parse.h"

namespace recur::planner {

// The day-of-week field takes numbers from 0 to 7, not "MON-FRI".
Text explain(const Parsed& parsed);

}  // namespace recur::planner
