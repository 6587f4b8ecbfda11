#include "schedules/step.h"

#include "jobs/deadlines.h"
#include "jobs/history.h"
#include "jobs/queues.h"
#include "jobs/requests.h"
#include "jobs/schedule.h"
#include "schedules/catch_up.h"

namespace recur::engine {

using store::Frontier;
using store::Lock;
using store::Next;
using store::Row;
using store::Store;
using store::Wait;
namespace schedules = store::schedules;

namespace {

int fire(Store& store, Row& schedule, WallTime now) {
    const auto timetable = timetable_of(schedule);
    if (!timetable) {
        set_aside(store, schedule,
                  psprintf("cannot plan \"%s\" in time zone \"%s\"",
                           pg::c_string(schedule.get(schedules::cron)),
                           pg::c_string(schedule.get(schedules::time_zone))));
        return 0;
    }
    int enqueued = 0;
    if (!store::runs_one_at_a_time(schedule) || !store::has_unfinished_job(store, schedule)) {
        enqueued = catch_up(store, schedule, *timetable, now, own_rule(schedule));
    } else if (schedule.get(schedules::overlap) == store::overlap::forbid) {
        catch_up(store, schedule, *timetable, now, skip_all("overlap"));
    } else {
        schedule.set(schedules::waiting, true);
    }
    store::save_schedule(store, schedule);
    return enqueued;
}

void finish_chores(Store& store, WallTime now) {
    while (do_chores(store, now).next_at <= now) {
    }
}

}  // namespace

Fired fire_due_schedules(Store& store, WallTime now, ipc::Position from, int64 budget,
                         int64* current_id) {
    Fired fired;
    Frontier& frontier = fired.frontier;
    const auto visit = [&](Row& schedule) {
        const ipc::Position position{schedule.get(schedules::next_fire_at),
                                     schedule.get(schedules::id)};
        if (position.at > now || budget <= 0) {
            frontier.resume = std::min(frontier.resume, position);
            frontier.next_at = position.at;
            return Next::stop;
        }
        const Lock lock = store.lock(schedule, Wait::no);
        if (lock == Lock::busy) {
            frontier.resume = std::min(frontier.resume, position);
            frontier.passed_locked = true;
        } else if (lock == Lock::taken && store::is_armed(schedule) &&
                   schedule.get(schedules::next_fire_at) <= now) {
            *current_id = position.id;
            const int enqueued = fire(store, schedule, now);
            *current_id = 0;
            fired.jobs += enqueued;
            budget -= std::max(enqueued, 1);
        }
        return Next::go_on;
    };
    store.for_each(schedules::due, {store::equal(1, from.at), store::at_least(2, from.id)}, visit);
    if (frontier.next_at == kNever) {
        store.for_each(schedules::due, {store::above(1, from.at)}, visit);
    }
    return fired;
}

List* preview(Store& store, WallTime at, int limit) {
    MemoryContext caller = CurrentMemoryContext;
    List* owners = NIL;
    store.for_each(schedules::due, {store::equal(1, at)}, [&](const Row& schedule) {
        if (timetable_of(schedule) && !schedule.has(schedules::queue)) {
            MemoryContext row = MemoryContextSwitchTo(caller);
            owners = lappend_oid(owners, pg::role_oid(schedule.get(schedules::owner)));
            MemoryContextSwitchTo(row);
        }
        return --limit > 0 ? Next::go_on : Next::stop;
    });
    return owners;
}

void set_aside(Store& store, Row& schedule, const char* problem) {
    ereport(WARNING,
            errmsg("schedule \"%s\" cannot fire: %s", pg::c_string(schedule.get(schedules::name)),
                   problem),
            errhint("Mend the cause, or define it again with recur.schedule(). What it misses "
                    "meanwhile goes through its catch_up policy."));
    schedule.set(schedules::problem, problem);
    store::save_schedule(store, schedule);
}

void retry_broken_schedules(Store& store) {
    store.for_each(schedules::broken, {}, [&](Row& schedule) {
        if (timetable_of(schedule) && store.lock(schedule, Wait::no) == Lock::taken) {
            schedule.set(schedules::problem, std::nullopt);
            store::save_schedule(store, schedule);
        }
        return Next::go_on;
    });
}

Frontier do_chores(Store& store, WallTime now) {
    const bool requests_done = store::carry_out_requests(store);
    const Frontier expiry = store::expire_jobs(store, now);
    const Frontier leases = store::end_lapsed_leases(store, now);
    const WallTime next_queued_at = store::notify_due_queues(store, now);
    return {ipc::kEnd, std::min({expiry.next_at, leases.next_at, next_queued_at}),
            !requests_done || expiry.passed_locked || leases.passed_locked};
}

int64 tick(Store& store, WallTime now) {
    store::recover_lost_attempts(store);
    retry_broken_schedules(store);
    finish_chores(store, now);
    int64 current_id = 0;
    const Fired fired = fire_due_schedules(store, now, ipc::kStart, PG_INT64_MAX, &current_id);
    finish_chores(store, now);
    // By the real clock: trying out a far-off `now` must not destroy history.
    while (store::prune(store)) {
    }
    return fired.jobs;
}

}  // namespace recur::engine
