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

// Says what a part such as "*/90", or a weekday number that looks like Quartz's, really does.
void warn_about_doubtful_text(std::string_view cron);

}  // namespace recur::pg
