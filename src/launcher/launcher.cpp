#include "launcher/launcher.h"

#include "ipc/dispatch.h"
#include "launcher/allotment.h"
#include "launcher/roster.h"
#include "pg/settings.h"
#include "worker/process.h"

namespace recur::worker {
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

Duration run_round() {
    List* with_lost_jobs = NIL;
    ipc::with_pool_locked([&](Pool& pool) { with_lost_jobs = roster::reap(pool); });
    ListCell* cell = nullptr;
    foreach (cell, with_lost_jobs) {
        ipc::post(ipc::scheduler_lane(lfirst_oid(cell)), ipc::kRecheck);
    }
    // After reaping, so that what an exit says of its lane does not overwrite later news.
    lanes::read_mailbox();

    Allotted allotted{};
    ipc::with_pool_locked([&](Pool& pool) {
        allotted = allot_workers(pool);
        if (allotted.short_of_slots) {
            pool.ran_short_at = pg::now();
        }
    });
    if (allotted.short_of_slots) {
        warn_about_slots();
    }
    return allotted.sleep;
}

}  // namespace

void register_launcher() {
    BackgroundWorker launcher = roster::describe("pg_recur launcher", "recur_launcher_main");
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
    ipc::with_pool_locked([](Pool& pool) {
        pool.launcher = MyLatch;
        roster::take_over(pool);
    });
    MemoryContext memory =
        AllocSetContextCreate(TopMemoryContext, "pg_recur round", ALLOCSET_DEFAULT_SIZES);
    for (;;) {
        MemoryContextSwitchTo(TopMemoryContext);
        if (absorb_signals()) {
            lanes::reconsider_all();
        }
        MemoryContextReset(memory);
        MemoryContextSwitchTo(memory);
        pg::sleep_on_latch(run_round());
    }
}

}  // namespace recur::worker
