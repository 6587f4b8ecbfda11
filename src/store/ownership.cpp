#include "store/ownership.h"

#include "pg/role.h"
#include "shared/on_commit.h"
#include "store/history.h"
#include "store/job.h"
#include "store/schedule.h"

namespace recur::store {
namespace {

// `change` must leave the row deleted or with another owner.
template <typename Change>
void for_each_owned(Store& store, const Index& all_rows, Column<Datum> owner, Oid role,
                    Change change) {
    // Changing one row may rewrite another, which that pass then cannot lock.
    for (bool missed = true; missed;) {
        missed = false;
        store.for_each(all_rows, {}, [&](Row& row) {
            const auto is_owned = [&] { return pg::role_oid(row.get(owner)) == role; };
            if (!is_owned()) {
                return Next::go_on;
            }
            if (store.lock(row, Wait::yes) != Lock::taken) {
                missed = true;
            } else if (is_owned()) {
                change(row);
            }
            return Next::go_on;
        });
    }
}

// The attempt cannot commit any more, because its mark will find no running job.
void interrupt_if_running(const Row& job) {
    if (is(job, state::running)) {
        shared::on_commit::interrupt_job(job.get(jobs::id));
    }
}

}  // namespace

// Schedules go first here and below: once they are locked, they get no new jobs or skips.
void drop_owned(Store& store, Oid role) {
    const auto drop = [&](const Row& row) { erase(store, row); };
    for_each_owned(store, schedules::by_id, schedules::owner, role, drop);
    for_each_owned(store, jobs::by_id, jobs::owner, role, [&](const Row& job) {
        interrupt_if_running(job);
        drop(job);
    });
    for_each_owned(store, skips::history, skips::owner, role, drop);
}

Reassigned reassign_owned(Store& store, Oid from, Oid to) {
    Reassigned moved{};
    const Datum heir = pg::role_datum(to);
    for_each_owned(store, schedules::by_id, schedules::owner, from, [&](Row& schedule) {
        schedule.set(schedules::owner, heir);
        schedule.set(schedules::paused, true);
        schedule.set(schedules::waiting, false);
        save_schedule(store, schedule);
        moved.schedules++;
    });
    for_each_owned(store, jobs::by_id, jobs::owner, from, [&](Row& job) {
        job.set(jobs::owner, heir);
        if (!is_finished(job) && (!job.has(jobs::schedule_id) || job.get(jobs::urgent))) {
            interrupt_if_running(job);
            end_job_quietly(store, job, state::cancelled);
            moved.cancelled_jobs++;
            return;
        }
        job.set(jobs::held, is(job, state::pending));
        save_job(store, job);
    });
    for_each_owned(store, skips::history, skips::owner, from, [&](Row& skip) {
        skip.set(skips::owner, heir);
        store.update(skip);
    });
    return moved;
}

}  // namespace recur::store
