// Which of a schedule's pending jobs may start. The others are `held`, which keeps them out of the
// indexes that workers claim from, so that waiting jobs cost nothing.
//
// Under wait and forbid at most one unfinished job is free: a running one, else an urgent one (from
// trigger_now or retry), else the oldest. A paused schedule frees only urgent jobs.
#pragma once

#include "jobs/job.h"
#include "table/store.h"

namespace recur::store {

// Brings `held` and the schedule's `waiting` in line with those rules. The schedule is locked.
// False if it met a locked job and was not to wait.
bool settle(Store& store, Row& schedule, Wait wait);

// The same by id, without waiting. The held jobs of a schedule that is gone are cancelled.
bool try_settle(Store& store, int64 schedule_id);

// After a job has stopped running or pending. If the schedule is locked this leaves a request for
// the scheduler, so that finishing a job can neither block nor deadlock.
void pass_turn(Store& store, int64 schedule_id);

// Calls `change` with each pending job of a locked schedule, locked.
template <typename Change>
void for_each_pending_job(Store& store, const Row& schedule, Change change) {
    store.for_each(jobs::unfinished, {equal(1, schedule.get(schedules::id))}, [&](Row& job) {
        if (is(job, state::pending) && store.lock(job, Wait::yes) == Lock::taken &&
            is(job, state::pending)) {
            change(job);
        }
        return Next::go_on;
    });
}

}  // namespace recur::store
