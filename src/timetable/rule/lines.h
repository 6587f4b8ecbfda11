// Rule text as lines. A calendar file ends each with CRLF and folds long ones, while people set
// them off by spaces, indent them, and put a space after a comma. All of these give the same two
// lines:
//
//     DTSTART:20270108T090000 RRULE:FREQ=WEEKLY; BYDAY=MO, FR
//     DTSTART:20270108T090000<CRLF>RRULE:FREQ=WEE<CRLF> KLY;BYDAY=MO,FR<CRLF>
#pragma once

#include "timetable/text.h"

namespace recur::timetable {

// The lines, with "\n" between them. The only white space left is a space inside a value.
void unfold(std::string_view text, Text& lines);

}  // namespace recur::timetable
