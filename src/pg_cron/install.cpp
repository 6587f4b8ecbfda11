#include "pg_cron/install.h"

#include "pg_cron/alias.h"
#include "pg_cron/early_calls.h"
#include "pg_cron/errand.h"
#include "pg_cron/replica_role.h"
#include "pg_cron/settings.h"
#include "pg_cron/timing.h"
#include "worker/command_hook.h"
#include "worker/scheduler_hook.h"

namespace recur::pg_cron {

void install() {
    if (!real_pg_cron_is_loaded()) {
        define_settings();
    }
    watch_alias();
    keep_view_triggers_firing();
    make_early_calls_wait();
    worker::command_hook = run_in_other_database;
    worker::scheduler_start_hook = fire_reboot_jobs;
}

}  // namespace recur::pg_cron
