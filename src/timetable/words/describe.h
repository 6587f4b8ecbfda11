// A cron or a rule in short, plain English.
//
//     0 2 * * *             daily at 02:00
//     */15 9-17 * * 1-5     every 15 minutes from 09:00 to 17:45 on Mon-Fri
//     FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9     monthly on the last Friday at 09:00
#pragma once

#include "timetable/cron/cron.h"
#include "timetable/rule/rule.h"
#include "timetable/text.h"

namespace recur::timetable {

// It is made from the sets and not from the text, so it says what really happens: "*/90 * * * *"
// is "hourly".
Text describe(const Cron& cron);

// `written` is as parse_rule() left it.
Text describe(const Rule& written);

}  // namespace recur::timetable
