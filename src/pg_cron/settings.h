// pg_cron's settings that scripts read, or that decide when a job fires.
#pragma once

#include "pg/postgres.h"

namespace recur::pg_cron {

// Whether shared_preload_libraries has pg_cron's own library, which can be loaded in no other way.
bool real_pg_cron_is_loaded();

// Call it only where the real pg_cron does not define them.
void define_settings();

// cron.timezone, as a schedule stores it.
std::string_view time_zone();

// cron.match_dom_and_dow.
bool matches_both_days();

}  // namespace recur::pg_cron
