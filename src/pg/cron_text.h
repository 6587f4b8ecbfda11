// Cron text from a user: refused with 22023 and a hint, or accepted.
#pragma once

#include "pg/postgres.h"
#include "timetable/cron.h"

namespace recur::pg {

timetable::Cron checked_cron(std::string_view cron);
const char* canonical_cron(std::string_view cron);

// Says what a part such as "*/90", or a weekday number that looks like Quartz's, really does.
void warn_about_wide_steps(std::string_view cron);

}  // namespace recur::pg
