#include "schedules/firing.h"

#include "claim/queue_watch.h"
#include "gates/reviews.h"
#include "job/options.h"
#include "pg/role.h"
#include "schedules/catch_up.h"
#include "schedules/saving.h"
#include "schedules/turn_gate.h"
#include "upkeep/deadlines.h"
#include "upkeep/history.h"

namespace recur::schedules {

using gates::ScanEnd;
using jobs::Lock;
using jobs::Next;
using jobs::Wait;

namespace {

int fire(Store& store, Row& schedule, WallTime now) {
    const auto timetable = timetable_of(store, schedule);
    if (!timetable) {
        set_aside(store, schedule, describe_timing_problem(store, schedule));
        return 0;
    }
    int enqueued = 0;
    if (!runs_one_at_a_time(schedule) || !has_unfinished_run(store, schedule)) {
        enqueued = catch_up(store, schedule, *timetable, now, own_rule(schedule));
    } else if (schedule.get(schedule::overlap) == jobs::overlap::forbid) {
        catch_up(store, schedule, *timetable, now, skip_all("overlap"));
    } else {
        schedule.set(schedule::waiting, true);
    }
    save_schedule(store, schedule);
    return enqueued;
}

// A schedule whose own row cannot be written cannot be set aside either, so it is passed over.
template <typename Action>
void contain_schedule_errors(Store& store, Action action) {
    if (store.runs_foreign_code(jobs::Table::schedules)) {
        gates::try_with_new_store(store, 0, action);
    } else {
        action(store);
    }
}

void finish_chores(Store& store, WallTime now) {
    while (do_chores(store, now).is_more_left) {
    }
}

}  // namespace

Fired fire_due_schedules(Store& store, WallTime now, ipc::Position from, int64 budget,
                         int64* current_id) {
    Fired fired;
    const auto visit = [&](Row& schedule) {
        const ipc::Position position{schedule.get(schedule::next_fire_at),
                                     schedule.get(schedule::id)};
        if (position.at > now || budget <= 0) {
            fired.resume = std::min(fired.resume, position);
            fired.end.next_at = position.at;
            return Next::stop;
        }
        const Lock lock = store.lock(schedule, Wait::no);
        if (lock == Lock::busy) {
            fired.resume = std::min(fired.resume, position);
            fired.end.passed_locked = true;
        } else if (lock == Lock::taken && is_armed(schedule) &&
                   schedule.get(schedule::next_fire_at) <= now) {
            *current_id = position.id;
            int enqueued = 0;
            contain_schedule_errors(store,
                                    [&](Store& own) { enqueued = fire(own, schedule, now); });
            *current_id = 0;
            fired.jobs += enqueued;
            budget -= std::max(enqueued, 1);
        }
        return Next::go_on;
    };
    store.for_each(schedule::due,
                   {equal(schedule::next_fire_at, from.at), at_least(schedule::id, from.id)},
                   visit);
    if (fired.end.next_at == kNever) {
        store.for_each(schedule::due, {above(schedule::next_fire_at, from.at)}, visit);
    }
    return fired;
}

List* preview(Store& store, WallTime at, int limit) {
    MemoryContext caller = CurrentMemoryContext;
    List* owners = NIL;
    store.for_each(schedule::due, {equal(schedule::next_fire_at, at)}, [&](const Row& schedule) {
        if (timetable_of(store, schedule) && !schedule.has(schedule::queue)) {
            MemoryContext row = MemoryContextSwitchTo(caller);
            owners = lappend_oid(owners, pg::role_oid(schedule.get(schedule::owner)));
            MemoryContextSwitchTo(row);
        }
        return --limit > 0 ? Next::go_on : Next::stop;
    });
    return owners;
}

void set_aside(Store& store, Row& schedule, const char* problem) {
    ereport(WARNING,
            errmsg("schedule \"%s\" cannot fire: %s", pg::c_string(schedule.get(schedule::name)),
                   problem),
            errhint("Mend the cause, or define it again with recur.schedule(). What it misses "
                    "meanwhile goes through its catch_up policy."));
    schedule.set(schedule::problem, problem);
    save_schedule(store, schedule);
}

void retry_broken_schedules(Store& store) {
    store.for_each(schedule::broken, {}, [&](Row& schedule) {
        if (timetable_of(store, schedule) && store.lock(schedule, Wait::no) == Lock::taken) {
            schedule.set(schedule::problem, std::nullopt);
            contain_schedule_errors(store, [&](Store& own) { save_schedule(own, schedule); });
        }
        return Next::go_on;
    });
}

ScanEnd do_chores(Store& store, WallTime now) {
    ScanEnd end = gates::carry_out_requests(store, pg::now());
    end.merge(upkeep::expire_jobs(store, now));
    end.merge(upkeep::end_lapsed_leases(store, now));
    gates::run_reviews(store);
    return end;
}

int64 tick(Store& store, WallTime now) {
    upkeep::recover_lost_attempts(store);
    gates::review_all_gates(store);
    retry_broken_schedules(store);
    finish_chores(store, now);
    int64 current_id = 0;
    const Fired fired = fire_due_schedules(store, now, ipc::kStart, PG_INT64_MAX, &current_id);
    finish_chores(store, now);
    // By the real clock: trying out a far-off `now` must not destroy history.
    for (upkeep::Pruning pruning; pruning.do_batch(store);) {
    }
    claim::notify_all_queues(store, now);
    return fired.jobs;
}

}  // namespace recur::schedules
