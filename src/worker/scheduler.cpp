// A database's scheduler: fires schedules, does the chores, recovers and prunes. It runs no SQL,
// except to update the extension.
#include "claim/queue_watch.h"
#include "claim/ready_jobs.h"
#include "claim/restore_lock.h"
#include "gates/reviews.h"
#include "gates/sweep.h"
#include "ipc/dispatch.h"
#include "pg/settings.h"
#include "schedules/firing.h"
#include "upkeep/deadlines.h"
#include "upkeep/history.h"
#include "worker/process.h"
#include "worker/scheduler_hook.h"
#include "worker/self_update.h"

namespace recur::worker {

namespace own_slot = ipc::own_slot;
using gates::Store;

namespace {

// Batches start small and double, so that executors begin on a large due set at once.
constexpr int64 kFirstBatch = 16;
constexpr int64 kLargestBatch = 256;

// Lets the commits of a busy queue share one round of chores, and one NOTIFY.
constexpr Duration kChoresPause = 10ms;

constexpr Duration kErrorPause = 1s;

// One role's backlog of reviews keeps another's schedule from firing for about this long.
constexpr Duration kTimeSlice = 10ms;

ipc::Position cursor = ipc::kStart;
WallTime fire_at = kLongAgo;
WallTime chores_at = kLongAgo;
WallTime queues_at = kLongAgo;
WallTime prepared_for = kNever;
int64 batch = kFirstBatch;
int64 firing_id = 0;
Revisit fire_revisit;
Revisit chores_revisit;

SteadyTime recheck_at{};
SteadyTime prune_at{};

// A sweep that is under way is finished before the next begins.
int sweeps_wanted = 0;

MemoryContext error_memory = nullptr;

// No flush: a crash loses a change whole, and a claim that depends on it flushes it first.
template <typename Action>
void transact(Action action) {
    in_own_transaction(Flush::later, [&](Store& store) {
        store.hurry(kTimeSlice);
        action(store);
        if (claim::restore_is_running()) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE), errmsg("a restore has begun"));
        }
    });
}

void tell_executors(Store& store) {
    claim::for_each_owner_with_work(store, [](Oid owner, const ipc::Positions& first_jobs) {
        while (ipc::mailbox_is_filling()) {
            pg::sleep_on_latch(kChoresPause);
        }
        ipc::post(ipc::executor_lane(MyDatabaseId, owner), {first_jobs});
    });
}

// Works out from the tables all that wake-ups would have told.
void recheck() {
    recheck_at = pg::steady_now() + kLongestSleep;
    cursor = ipc::kStart;
    fire_at = chores_at = queues_at = kLongAgo;
    claim::forget_queues();
    prune_at = {};
    transact(tell_executors);
    transact([](Store& store) {
        if (!upkeep::recover_lost_attempts(store)) {
            recheck_at = pg::steady_now() + kErrorPause;
        }
        schedules::retry_broken_schedules(store);
    });
    sweeps_wanted = std::min(sweeps_wanted + 1, 2);
}

void sweep() {
    static gates::Sweep sweep;
    transact([](Store& store) { sweeps_wanted -= static_cast<int>(sweep.go_on(store)); });
}

void call_start_hook() {
    transact([](Store& /*store*/) { scheduler_start_hook(); });
    scheduler_start_hook = nullptr;
}

void do_chores() {
    transact([](Store& store) {
        chores_at = chores_revisit.after(schedules::do_chores(store, pg::now()));
    });
}

// On its own, so that a NOTIFY that fails at commit undoes nothing else.
void notify_queues() {
    transact([](Store& store) { queues_at = claim::notify_changed_queues(store, pg::now()); });
}

void fire() {
    const WallTime now = pg::now();
    schedules::Fired fired;
    transact([&](Store& store) {
        fired = schedules::fire_due_schedules(store, now, cursor, batch, &firing_id);
    });
    cursor = fired.resume;
    fire_at = fire_revisit.after(fired.end);
    batch = fire_at <= now ? std::min(2 * batch, kLargestBatch) : kFirstBatch;
    if (fired.jobs > 0) {
        note_activity();
    }
}

// Has executors connected before the next schedules come due.
void prepare() {
    prepared_for = fire_at;
    transact([](Store& store) {
        store.warm_up();
        List* owners = schedules::preview(store, fire_at, pg::settings.max_executors);
        list_sort(owners, list_oid_cmp);
        for (int i = 0, count = 0; i < list_length(owners); i++) {
            const Oid owner = list_nth_oid(owners, i);
            count = i > 0 && list_nth_oid(owners, i - 1) == owner ? count + 1 : 1;
            ipc::expect_work(ipc::executor_lane(MyDatabaseId, owner), count);
        }
    });
}

Duration until_preparing() {
    return prepared_for == fire_at ? kLongestSleep
                                   : pg::time_until(add(fire_at, -kHeadStart), kLongestSleep);
}

void prune() {
    static upkeep::Pruning round;
    prune_at = pg::steady_now() + kLongestSleep;
    bool is_more_left = false;
    transact([&](Store& store) { is_more_left = round.do_batch(store); });
    if (is_more_left) {
        prune_at = {};
        return;
    }
    const auto retention = std::exchange(round, {}).shortest_retention();
    prune_at = pg::steady_now() +
               std::clamp<Duration>(retention.value_or(2 * kLongestSleep) / 2, 1s, kLongestSleep);
}

// A function in a DBA's index can raise any SQLSTATE, so this names those that are not its fault.
bool is_fault_of_row(int sqlstate) {
    const int category = ERRCODE_TO_CATEGORY(sqlstate);
    return category != ERRCODE_TRANSACTION_ROLLBACK && category != ERRCODE_INSUFFICIENT_RESOURCES &&
           category != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE &&
           category != ERRCODE_OPERATOR_INTERVENTION && category != ERRCODE_SYSTEM_ERROR;
}

void set_aside(int64 schedule_id, const char* problem) {
    in_own_transaction(Flush::later, [&](Store& store) {
        auto schedule = jobs::find_schedule(store, schedule_id);
        if (schedule && store.lock(*schedule, jobs::Wait::no) == jobs::Lock::taken) {
            schedules::set_aside(store, *schedule, problem);
        }
    });
}

// One part's failure does not keep the others from running. False if it should be tried again
// later.
bool run(const char* activity, void (*part)()) {
    pgstat_report_activity(STATE_RUNNING, activity);
    MemoryContextReset(error_memory);
    const ErrorData* error = catch_error(error_memory, part);
    const int64 culprit = std::exchange(firing_id, 0);
    if (error == nullptr) {
        return true;
    }
    if (claim::restore_is_running()) {
        recheck_at = {};
        return false;
    }
    if (culprit != 0 && is_fault_of_row(error->sqlerrcode)) {
        set_aside(culprit, error->message);
        return true;
    }
    ereport(WARNING, errcode(error->sqlerrcode),
            errmsg("pg_recur scheduler failed while %s: %s", activity, error->message));
    return false;
}

void do_what_is_due() {
    if (pg::steady_now() >= recheck_at && !run("recovering", recheck)) {
        recheck_at = pg::steady_now() + kErrorPause;
    }
    if (sweeps_wanted > 0 && !run("reviewing waiting jobs", sweep)) {
        sweeps_wanted = 0;
        recheck_at = pg::steady_now() + kErrorPause;
    }
    if (scheduler_start_hook != nullptr) {
        run("starting", call_start_hook);
    }
    if (chores_at <= pg::now() && !run("expiring jobs", do_chores)) {
        chores_at = pg::now() + kErrorPause;
    }
    if (queues_at <= pg::now() && !run("notifying queues", notify_queues)) {
        claim::forget_queues();
        queues_at = pg::now() + kErrorPause;
    }
    if (fire_at <= pg::now() && !run("firing schedules", fire)) {
        fire_at = pg::now() + kErrorPause;
    }
    if (until_preparing() == 0s && fire_at > pg::now()) {
        run("preparing", prepare);
    }
    if (pg::steady_now() >= prune_at && fire_at > pg::now()) {
        run("pruning", prune);
    }
}

void stand_by(Duration pause) {
    recheck_at = {};
    own_slot::publish(pg::now() + pause);
    rest(pause);
}

void step() {
    const ipc::WakeUp wake_up = own_slot::take_wake_up();
    cursor = std::min(cursor, wake_up.rewind[0]);
    fire_at = std::min(fire_at, wake_up.rewind[0].at);
    chores_at = std::min(chores_at, wake_up.chores_at);
    queues_at = std::min(queues_at, wake_up.chores_at);
    recheck_at = wake_up.recheck ? SteadyTime{} : recheck_at;

    if (const auto pause = pg::steady_now() >= recheck_at ? update_extension() : std::nullopt) {
        return stand_by(*pause);
    }
    if (claim::restore_is_running()) {
        return stand_by(claim::kRestorePause);
    }
    const bool was_asked = wake_up.recheck || wake_up.chores_at <= pg::now();
    do_what_is_due();
    if (was_asked) {
        note_activity();
        pg::sleep_on_latch(pg::time_until(std::min(fire_at, chores_at), kChoresPause));
    }
    own_slot::publish(prune_at == SteadyTime{} || sweeps_wanted > 0
                          ? kLongAgo
                          : std::min({fire_at, chores_at, queues_at}));
    if (!yields()) {
        const Duration until_upkeep = std::min(recheck_at, prune_at) - pg::steady_now();
        rest(std::clamp<Duration>(until_upkeep, 0s, until_preparing()));
    }
}

}  // namespace

extern "C" PGDLLEXPORT void recur_scheduler_main(Datum slot) {
    join_lane(slot);
    connect_as(InvalidOid);
    // Behind someone's table lock, it is better to fail and give up the slot to another database.
    SetConfigOption("lock_timeout", "5s", PGC_SUSET, PGC_S_OVERRIDE);
    // The database's owner may have turned it on.
    SetConfigOption("exit_on_error", "off", PGC_SUSET, PGC_S_OVERRIDE);
    error_memory = AllocSetContextCreate(TopMemoryContext, "pg_recur error", ALLOCSET_SMALL_SIZES);
    for (;;) {
        leave_if_unwanted();
        step();
    }
}

}  // namespace recur::worker
