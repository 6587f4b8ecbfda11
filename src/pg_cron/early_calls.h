// After a restart with new files, a migration can arrive before the scheduler has updated the
// extensions. Once it has read cron.job it is in that update's way, and its next call would fail.
#pragma once

namespace recur::pg_cron {

// Makes a name in schema cron wait for the update, as one in schema recur does.
void make_early_calls_wait();

}  // namespace recur::pg_cron
