#include "launcher/launcher.h"

#include "launcher/round.h"
#include "launcher/workers.h"
#include "pg/settings.h"
#include "worker/lifetime.h"

namespace recur::launcher {
namespace {

using ipc::Pool;

void detach(int /*code*/, Datum /*unused*/) {
    ipc::with_pool_locked([](Pool& pool) { pool.launcher = nullptr; });
}

void warn_about_slots() {
    static SteadyTime quiet_until{};
    if (pg::steady_now() >= quiet_until) {
        quiet_until = pg::steady_now() + kLongestSleep;
        ereport(WARNING, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
                errmsg("pg_recur is short of background worker slots, so jobs are waiting"),
                errhint("Raise max_worker_processes, now %d. pg_recur needs %d, beside those for "
                        "parallel queries, replication and other extensions.",
                        max_worker_processes, pg::settings.max_executors + 3));
    }
}

}  // namespace

void register_launcher() {
    BackgroundWorker launcher = workers::describe("pg_recur launcher", "recur_launcher_main");
    launcher.bgw_restart_time = 1;
    RegisterBackgroundWorker(&launcher);
}

extern "C" PGDLLEXPORT void recur_launcher_main(Datum /*unused*/) {
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, die);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);
    pgstat_report_appname(MyBgworkerEntry->bgw_type);

    lanes::create();
    on_shmem_exit(detach, 0);
    workers::take_over();
    MemoryContext memory =
        AllocSetContextCreate(TopMemoryContext, "pg_recur round", ALLOCSET_DEFAULT_SIZES);
    for (;;) {
        MemoryContextSwitchTo(TopMemoryContext);
        if (worker::absorb_signals()) {
            lanes::reconsider_all();
        }
        MemoryContextReset(memory);
        MemoryContextSwitchTo(memory);
        const policy::Decision decision = run_round();
        if (decision.short_of_slots) {
            warn_about_slots();
        }
        pg::sleep_on_latch(decision.sleep);
    }
}

}  // namespace recur::launcher
