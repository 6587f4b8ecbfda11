#include "claim/queue_watch.h"

#include "ipc/dispatch.h"
#include "ipc/on_commit.h"
#include "ipc/pool.h"
#include "ipc/queues.h"
#include "pg/notify.h"
#include "pg/role.h"
#include "pg/settings.h"

namespace recur::claim {
namespace {

using ipc::queues::Name;

// A queue whose next job is not due yet.
struct Timer {
    Name queue;  // first, for dynahash
    WallTime at;
};

HTAB* timers = nullptr;
WallTime first_timer = kNever;  // no timer is earlier

void notify(std::string_view queue) { pg::notify("recur", pg::c_string(queue)); }

void wake_companion(std::string_view queue) {
    if (const auto prefix = pg::served_prefix(queue)) {
        ipc::post(ipc::companion_lane(MyDatabaseId, *prefix), ipc::kRecheck);
    }
}

// Notifies the queue if it has a job due. Returns when its next job after those is due.
WallTime look_at(Store& store, std::string_view queue, WallTime now) {
    bool has_work = false;
    WallTime next_at = kNever;
    const auto look = [&](const Keys& keys) {
        // Backward, since an old snapshot keeps dead entries at the front.
        has_work = has_work || store.first(job::claimable, keys.with(at_most(job::run_at, now)),
                                           table::kBackward);
        if (const auto job = store.first(job::claimable, keys.with(above(job::run_at, now)))) {
            next_at = std::min(next_at, job->get(job::run_at));
        }
    };
    store.for_each_value(
        job::claimable, {equal(job::queue, queue)}, job::owner,
        [&](const Keys& keys) { store.for_each_value(job::claimable, keys, job::priority, look); });
    if (has_work) {
        notify(queue);
        wake_companion(queue);
    }
    return next_at;
}

template <typename Visit>
void for_each_queue(Store& store, Visit visit) {
    store.for_each_value(job::claimable, {}, job::queue,
                         [&](const Keys& keys) { visit(*keys.find(job::queue)); });
}

// A name that is too long for a timer comes from a row that was written by hand.
void watch(Store& store, std::string_view queue, WallTime now) {
    const WallTime at = look_at(store, queue, now);
    if (at != kNever && queue.size() < sizeof(Name)) {
        static_cast<Timer*>(hash_search(timers, pg::c_string(queue), HASH_ENTER, nullptr))->at = at;
        first_timer = std::min(first_timer, at);
    }
}

void fire_timers(Store& store, WallTime now) {
    List* due = NIL;
    first_timer = kNever;
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, timers);
    while (auto* timer = static_cast<Timer*>(hash_seq_search(&scan))) {
        if (timer->at <= now) {
            due = lappend(due, pstrdup(timer->queue.data()));
            hash_search(timers, timer, HASH_REMOVE, nullptr);
        } else {
            first_timer = std::min(first_timer, timer->at);
        }
    }
    ListCell* cell = nullptr;
    foreach (cell, due) {
        watch(store, static_cast<char*>(lfirst(cell)), now);
    }
}

}  // namespace

void announce_queue_job(const Row& job) {
    const std::string_view queue = job.get(job::queue);
    ipc::queues::note_ready(queue, pg::role_oid(job.get(job::owner)), job.get(job::priority),
                            position_of(job));
    ipc::on_commit::wake_scheduler(ipc::chores_at(job.get(job::run_at)));
    const bool has_scheduler = ipc::pool != nullptr && pg::settings.enabled;
    if (!has_scheduler && job.get(job::run_at) <= pg::now()) {
        notify(queue);
    }
}

WallTime notify_all_queues(Store& store, WallTime now) {
    WallTime next_at = kNever;
    for_each_queue(store, [&](std::string_view queue) {
        next_at = std::min(next_at, look_at(store, queue, now));
    });
    return next_at;
}

WallTime notify_changed_queues(Store& store, WallTime now) {
    List* changed = NIL;
    if (!ipc::queues::take_changed(changed)) {
        forget_queues();
    }
    if (timers == nullptr) {
        HASHCTL options{};
        options.keysize = sizeof(Name);
        options.entrysize = sizeof(Timer);
        timers = hash_create("pg_recur queues", 16, &options, HASH_ELEM | HASH_STRINGS);
        for_each_queue(store, [&](std::string_view queue) { watch(store, queue, now); });
        return first_timer;
    }
    ListCell* cell = nullptr;
    foreach (cell, changed) {
        watch(store, static_cast<char*>(lfirst(cell)), now);
    }
    if (first_timer <= now) {
        fire_timers(store, now);
    }
    return first_timer;
}

void forget_queues() {
    hash_destroy(std::exchange(timers, nullptr));
    first_timer = kNever;
}

}  // namespace recur::claim
