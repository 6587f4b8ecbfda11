#include "jobs/ownership.h"

#include "ipc/on_commit.h"
#include "jobs/history.h"
#include "jobs/job.h"
#include "jobs/schedule.h"
#include "pg/role.h"

namespace recur::store {
namespace {

// Calls `change` with each of the role's rows, locked. False if one could not be locked, which
// happens when changing one row has rewritten another.
template <typename Change>
bool for_each_owned(Store& store, const Index& all_rows, Column<Datum> owner, Oid role,
                    Change change) {
    bool complete = true;
    store.for_each(all_rows, {}, [&](Row& row) {
        const auto is_owned = [&] { return pg::role_oid(row.get(owner)) == role; };
        if (!is_owned()) {
            return Next::go_on;
        }
        if (store.lock(row, Wait::yes) != Lock::taken) {
            complete = false;
        } else if (is_owned()) {
            change(row);
        }
        return Next::go_on;
    });
    return complete;
}

bool has_schedule_of(Store& store, const Row& job, Oid role) {
    const auto id = job.find(jobs::schedule_id);
    const auto schedule = id ? find_schedule(store, *id) : std::nullopt;
    return schedule && pg::role_oid(schedule->get(schedules::owner)) == role;
}

// Schedules go first: once they are locked, they get no new jobs or skips. The role may commit
// another schedule while this waits for a lock, and then it all starts again.
template <typename OnSchedule, typename OnJob, typename OnSkip>
void change_all_owned(Store& store, Oid role, OnSchedule on_schedule, OnJob on_job,
                      OnSkip on_skip) {
    for (bool complete = false; !complete;) {
        bool schedule_missed = false;
        const auto after_its_schedule = [&](Row& job) {
            if (has_schedule_of(store, job, role)) {
                schedule_missed = true;
            } else {
                on_job(job);
            }
        };
        complete = for_each_owned(store, schedules::by_id, schedules::owner, role, on_schedule) &&
                   for_each_owned(store, jobs::by_id, jobs::owner, role, after_its_schedule) &&
                   !schedule_missed &&
                   for_each_owned(store, skips::history, skips::owner, role, on_skip);
    }
}

// The attempt cannot commit any more, because its mark will find no running job.
void interrupt_if_running(const Row& job) {
    if (is(job, state::running)) {
        ipc::on_commit::interrupt_job({job.get(jobs::id), job.get(jobs::started_at)});
    }
}

}  // namespace

void drop_owned(Store& store, Oid role) {
    const auto drop = [&](const Row& row) { erase(store, row); };
    const auto drop_job = [&](const Row& job) {
        interrupt_if_running(job);
        drop(job);
    };
    change_all_owned(store, role, drop, drop_job, drop);
}

Reassigned reassign_owned(Store& store, Oid from, Oid to) {
    Reassigned moved{};
    const Datum heir = pg::role_datum(to);
    const auto move_schedule = [&](Row& schedule) {
        schedule.set(schedules::owner, heir);
        schedule.set(schedules::paused, true);
        schedule.set(schedules::waiting, false);
        save_schedule(store, schedule);
        moved.schedules++;
    };
    const auto move_job = [&](Row& job) {
        job.set(jobs::owner, heir);
        if (!is_finished(job) && (job.get(jobs::urgent) || !has_schedule_of(store, job, to))) {
            interrupt_if_running(job);
            end_job_quietly(store, job, state::cancelled);
            moved.cancelled_jobs++;
            return;
        }
        moved.retriable_jobs += static_cast<int>(is_finished(job) && !is(job, state::succeeded));
        job.set(jobs::held, is(job, state::pending));
        save_job(store, job);
    };
    const auto move_skip = [&](Row& skip) {
        skip.set(skips::owner, heir);
        store.update(skip);
    };
    change_all_owned(store, from, move_schedule, move_job, move_skip);
    return moved;
}

}  // namespace recur::store
