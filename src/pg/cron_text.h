// Cron text or a recurrence rule from a user: refused with 22023 and a hint, or accepted.
#pragma once

#include "pg/postgres.h"
#include "timetable/rule/rule.h"

namespace recur::pg {

struct CronOrRule {
    timetable::Cron cron;
    timetable::Rule* rule;  // palloc'd and as written, or null
};

// A rule's TZID becomes the IANA id.
CronOrRule checked_text(std::string_view text);
std::optional<CronOrRule> find_text(std::string_view text);  // never raises

const char* canonical_cron(std::string_view text);

// An ERROR or a WARNING, with the text for each reading, if accepted text such as "*/90" has two.
void report_two_readings(int level, std::string_view text);

}  // namespace recur::pg
