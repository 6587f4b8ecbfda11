// Why cron text was refused, and the way out, as sentences.
#pragma once

#include "timetable/cron/parse.h"

namespace recur::timetable {

// The day-of-week field takes numbers from 0 to 7, not "MON-FRI".
Text explain(const Parsed& parsed);

// Write "0 9 * * 1-5".
Text advise(std::string_view text, const Parsed& parsed);

}  // namespace recur::timetable
