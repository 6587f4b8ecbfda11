// The extension named pg_cron that only brings in pg_recur_cron.
#pragma once

namespace recur::pg_cron {

// Makes dropping the alias remove its jobs, and keeps the real pg_cron's launcher away from it.
void watch_alias();

}  // namespace recur::pg_cron
