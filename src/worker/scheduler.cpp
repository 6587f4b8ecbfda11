// A database's scheduler: fires schedules, does the chores, recovers and prunes. It runs no SQL.
#include "engine/step.h"
#include "pg/settings.h"
#include "shared/dispatch.h"
#include "store/deadlines.h"
#include "store/history.h"
#include "store/loading.h"
#include "store/schedule.h"
#include "worker/process.h"

namespace recur::worker {

namespace seat = shared::seat;
using store::Store;

namespace {

// Batches start small and double, so that executors begin on a large due set at once.
constexpr int64 kFirstBatch = 16;
constexpr int64 kLargestBatch = 256;

// Lets the commits of a busy queue share one round of chores, and one NOTIFY.
constexpr int64 kChoresPause = 10 * pg::kMillisecond;

constexpr int64 kErrorPause = pg::kSecond;

shared::Position cursor = shared::kStart;
TimestampTz fire_at = pg::kLongAgo;
TimestampTz chores_at = pg::kLongAgo;
TimestampTz prepared_for = pg::kNever;
int64 batch = kFirstBatch;
int64 firing_id = 0;
Revisit fire_revisit;
Revisit chores_revisit;

// On the steady clock.
int64 recheck_at = 0;
int64 prune_at = 0;

MemoryContext error_memory = nullptr;

// No flush: a crash loses a change whole, and a claim that depends on it flushes it first.
template <typename Action>
void transact(Action action) {
    in_own_transaction(Flush::later, [&](Store& store) {
        action(store);
        if (store::workers_are_held()) {
            ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE), errmsg("a restore has begun"));
        }
    });
}

void tell_executors(Store& store) {
    for (auto work = store::next_owner_with_work(store, std::nullopt); work;
         work = store::next_owner_with_work(store, work->owner)) {
        while (shared::mailbox_is_filling()) {
            pg::sleep_on_latch(kChoresPause);
        }
        shared::post(shared::executor_lane(MyDatabaseId, work->owner), {work->first});
    }
}

// Works out from the tables all that wake-ups would have told.
void recheck() {
    recheck_at = pg::steady_now() + kLongestSleep;
    cursor = shared::kStart;
    fire_at = chores_at = pg::kLongAgo;
    prune_at = 0;
    transact(tell_executors);
    transact([](Store& store) {
        if (!store::recover_lost_attempts(store)) {
            recheck_at = pg::steady_now() + kErrorPause;
        }
        engine::retry_broken_schedules(store);
    });
}

void do_chores() {
    transact([](Store& store) {
        chores_at = chores_revisit.after(engine::do_chores(store, GetCurrentTimestamp()));
    });
}

void fire() {
    const TimestampTz now = GetCurrentTimestamp();
    engine::Fired fired;
    transact([&](Store& store) {
        fired = engine::fire_due_schedules(store, now, cursor, batch, &firing_id);
    });
    cursor = fired.frontier.resume;
    fire_at = fire_revisit.after(fired.frontier);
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
        List* owners = engine::preview(store, fire_at, pg::settings.max_executors);
        list_sort(owners, list_oid_cmp);
        for (int i = 0, count = 0; i < list_length(owners); i++) {
            const Oid owner = list_nth_oid(owners, i);
            count = i > 0 && list_nth_oid(owners, i - 1) == owner ? count + 1 : 1;
            shared::expect_work(shared::executor_lane(MyDatabaseId, owner), count);
        }
    });
}

int64 until_preparing() {
    return prepared_for == fire_at ? kLongestSleep
                                   : pg::time_until(pg::add(fire_at, -kHeadStart), kLongestSleep);
}

void prune() {
    const int64 retention = pg::settings.retention_seconds * pg::kSecond;
    prune_at =
        pg::steady_now() +
        (retention < 0 ? kLongestSleep : std::clamp(retention / 2, pg::kSecond, kLongestSleep));
    transact([](Store& store) {
        if (store::prune(store)) {
            prune_at = 0;
        }
    });
}

bool is_fault_of_row(int sqlstate) {
    const int category = ERRCODE_TO_CATEGORY(sqlstate);
    return category == ERRCODE_DATA_EXCEPTION ||
           category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION ||
           category == ERRCODE_PROGRAM_LIMIT_EXCEEDED || category == ERRCODE_INTERNAL_ERROR;
}

void set_aside(int64 schedule_id, const char* problem) {
    in_own_transaction(Flush::later, [&](Store& store) {
        auto schedule = store::find_schedule(store, schedule_id);
        if (schedule && store.lock(*schedule, store::Wait::no) == store::Lock::taken) {
            engine::set_aside(store, *schedule, problem);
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
    if (store::workers_are_held()) {
        recheck_at = 0;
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
    if (chores_at <= GetCurrentTimestamp() && !run("expiring jobs", do_chores)) {
        chores_at = GetCurrentTimestamp() + kErrorPause;
    }
    if (fire_at <= GetCurrentTimestamp() && !run("firing schedules", fire)) {
        fire_at = GetCurrentTimestamp() + kErrorPause;
    }
    if (until_preparing() == 0 && fire_at > GetCurrentTimestamp()) {
        run("preparing", prepare);
    }
    if (pg::steady_now() >= prune_at && fire_at > GetCurrentTimestamp()) {
        run("pruning", prune);
    }
}

void step() {
    const shared::News news = seat::take_news();
    cursor = std::min(cursor, news.rewind);
    fire_at = std::min(fire_at, news.rewind.at);
    chores_at = std::min(chores_at, news.chores_at);
    recheck_at = news.recheck ? 0 : recheck_at;

    if (store::workers_are_held()) {
        recheck_at = 0;
        seat::publish(GetCurrentTimestamp() + store::kHeldPause);
        rest(store::kHeldPause);
        return;
    }
    const bool was_asked = news.recheck || news.chores_at <= GetCurrentTimestamp();
    do_what_is_due();
    if (was_asked) {
        note_activity();
        pg::sleep_on_latch(pg::time_until(fire_at, kChoresPause));
    }
    seat::publish(prune_at == 0 ? pg::kLongAgo : std::min(fire_at, chores_at));
    if (!yields()) {
        const int64 until_upkeep = std::min(recheck_at, prune_at) - pg::steady_now();
        rest(std::clamp<int64>(until_upkeep, 0, until_preparing()));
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
