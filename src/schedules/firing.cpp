#include "schedules/firing.h"

#include "jobs/deadlines.h"
#include "jobs/gates.h"
#include "jobs/history.h"
#include "jobs/queue_watch.h"
#include "jobs/requests.h"
#include "jobs/turn_gate.h"
#include "pg/role.h"
#include "schedules/catch_up.h"

namespace recur::schedules {

using jobs::Lock;
using jobs::Next;
using jobs::ScanEnd;
using jobs::Wait;

namespace {

int fire(Store& store, Row& schedule, WallTime now) {
    const auto timetable = timetable_of(store, schedule);
    if (!timetable) {
        set_aside(store, schedule, describe_timing_problem(store, schedule));
        return 0;
    }
    int enqueued = 0;
    if (!jobs::runs_one_at_a_time(schedule) || !jobs::has_unfinished_run(store, schedule)) {
        enqueued = catch_up(store, schedule, *timetable, now, own_rule(schedule));
    } else if (schedule.get(schedule::overlap) == jobs::overlap::forbid) {
        catch_up(store, schedule, *timetable, now, skip_all("overlap"));
    } else {
        schedule.set(schedule::waiting, true);
    }
    jobs::save_schedule(store, schedule);
    return enqueued;
}

// A schedule whose own row cannot be written cannot be set aside either, so it is passed over.
template <typename Action>
void contain_schedule_errors(Store& store, Action action) {
    if (store.runs_foreign_code(jobs::Table::schedules)) {
        jobs::try_in_subtransaction(
            0, [](void* each) { jobs::with_store(*static_cast<Action*>(each)); }, &action);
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
        } else if (lock == Lock::taken && jobs::is_armed(schedule) &&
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
    jobs::save_schedule(store, schedule);
}

void retry_broken_schedules(Store& store) {
    store.for_each(schedule::broken, {}, [&](Row& schedule) {
        if (timetable_of(store, schedule) && store.lock(schedule, Wait::no) == Lock::taken) {
            schedule.set(schedule::problem, std::nullopt);
            contain_schedule_errors(store, [&](Store& own) { jobs::save_schedule(own, schedule); });
        }
        return Next::go_on;
    });
}

ScanEnd do_chores(Store& store, WallTime now) {
    ScanEnd end = jobs::carry_out_requests(store, pg::now());
    end.merge(jobs::expire_jobs(store, now));
    end.merge(jobs::end_lapsed_leases(store, now));
    store.run_reviews();
    return end;
}

int64 tick(Store& store, WallTime now) {
    jobs::recover_lost_attempts(store);
    jobs::review_all_gates(store);
    retry_broken_schedules(store);
    finish_chores(store, now);
    int64 current_id = 0;
    const Fired fired = fire_due_schedules(store, now, ipc::kStart, PG_INT64_MAX, &current_id);
    finish_chores(store, now);
    // By the real clock: trying out a far-off `now` must not destroy history.
    for (jobs::Pruning pruning; pruning.do_batch(store);) {
    }
    jobs::notify_all_queues(store, now);
    return fired.jobs;
}

}  // namespace recur::schedules
