// A cron in short, plain English.
//
//     0 2 * * *             daily at 02:00
//     */15 9-17 * * 1-5     every 15 minutes from 09:00 to 17:45 on Mon-Fri
#pragma once

#include "timetable/cron.h"
#include "timetable/text.h"

namespace recur::timetable {

// It is made from the sets and not from the text, so it says what really happens: "*/90 * * * *"
// is "hourly".
Text describe(const Cron& cron);

}  // namespace recur::timetable
