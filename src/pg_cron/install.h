// All that the library does for pg_recur_cron when it is loaded.
#pragma once

namespace recur::pg_cron {

void install();

}  // namespace recur::pg_cron
