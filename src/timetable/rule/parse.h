// The text of an RFC 5545 rule to a Rule, or the reason why not; and back to text.
//
//     freq=weekly;byday=fr,mo;       RRULE:FREQ=WEEKLY;BYDAY=MO,FR
//     FREQ=WEEKLY;BYMONTHDAY=1       BYMONTHDAY cannot be used with FREQ=WEEKLY.
#pragma once

#include "timetable/rule/rule.h"
#include "timetable/text.h"

namespace recur::timetable {

// Whether text is meant as a rule, though it may be a faulty one. No cron text is.
bool is_rule(std::string_view text);

struct RuleRefusal {
    Text detail;
    std::string_view hint;
};

// `rule` is newly made. It is left as written, for anchor() to complete.
bool parse_rule(std::string_view text, Rule& rule, RuleRefusal& refusal);

// The one spelling of a rule as written: DTSTART, RRULE and EXDATE on one line, in capitals, with
// parts and values in order and defaults left out.
Text canonical(const Rule& written);

}  // namespace recur::timetable
