#include "runs/cancel.h"

#include "gates/events.h"
#include "gates/requests.h"
#include "gates/step_gate.h"
#include "ipc/dispatch.h"
#include "ipc/on_commit.h"
#include "job/steps.h"

namespace recur::runs {
namespace {

struct Cancelled {
    bool any = false;
    bool is_left = false;  // a job is still to end
};

void request_cancel(Store& store, const Row& job) {
    request_review(store, {&kCancels, job.get(job::id)});
    if (is(job, State::running)) {
        ipc::on_commit::interrupt_job(attempt_of(job));
    }
}

void accept(const Row& /*job*/) {}

Cancelled cancel_one(Store& store, Row& job, Wait wait, void (*check)(const Row&)) {
    const Lock lock = lock_job_if(store, job, wait, [&](const Row& latest) {
        check(latest);
        return !is_finished(latest) && !is_in_executor(latest);
    });
    if (lock == Lock::taken) {
        return {apply(store, job, {Event::cancel}), false};
    }
    if (!is_in_executor(job) || cancel_is_requested(store, job.get(job::id))) {
        return {lock == Lock::busy, lock == Lock::busy || is_in_executor(job)};
    }
    request_cancel(store, job);
    return {true, true};
}

// The unfinished jobs of a run, but for those of its `always` steps.
Cancelled cancel_steps(Store& store, const Row& first, Wait wait) {
    Cancelled all;
    int seen = 0;
    store.for_each(step::by_run, {same_as(step::run_id, first, job::id)}, [&](const Row& step) {
        seen++;
        if (!step.get(step::always)) {
            store.for_each(job::step_unfinished, step_of(step), [&](Row& job) {
                const Cancelled one = cancel_one(store, job, wait, accept);
                all = {all.any || one.any, all.is_left || one.is_left};
                return Next::go_on;
            });
        }
        return Next::go_on;
    });
    // A job that succeeded during this pass may have brought new steps.
    all.is_left = all.is_left || count_steps(store, first) != seen;
    return all;
}

class Cancels : public Watcher {
public:
    constexpr Cancels() : Watcher("cancel", Subject::attempt) {}

    WallTime review(Store& store, const Review& request) const override {
        auto job = find_job(store, request.id);
        if (job && has_open_run(*job)) {
            return cancel_steps(store, *job, Wait::no).is_left ? kSoon : kNever;
        }
        if (!job || is_finished(*job)) {
            return kNever;
        }
        if (is(*job, State::running)) {
            // The executor may have claimed it just before the request became visible.
            ipc::interrupt_job(attempt_of(*job));
            return kStands;
        }
        return lock_job_if(store, *job, Wait::no, is_pending) == Lock::taken &&
                       apply(store, *job, {Event::cancel})
                   ? kNever
                   : kSoon;
    }
};

constexpr Cancels kInstance;

}  // namespace

const Watcher& kCancels = kInstance;

void cancel_retried_runs(Store& store, int64 schedule_id) {
    change_jobs(store, job::open_runs, {equal(job::schedule_id, schedule_id)}, Wait::yes,
                awaits_turn, [&](const Row& first) { cancel_steps(store, first, Wait::yes); });
}

bool cancel(Store& store, Row& job, void (*check)(const Row&)) {
    if (cancel_one(store, job, Wait::yes, check).any) {
        return true;
    }
    // With the run locked, no step is released, or skipped for a job that is cancelled before it.
    if (lock_job_if(store, job, Wait::yes, has_open_run) != Lock::taken) {
        return false;
    }
    check(job);
    // An outside worker may hold several of its jobs, and take them in any order.
    const Cancelled cancelled = cancel_steps(store, job, Wait::no);
    // A running job may yet commit, and with that add steps.
    if (cancelled.is_left && !cancel_is_requested(store, job.get(job::id))) {
        request_cancel(store, job);
    }
    return cancelled.any;
}

}  // namespace recur::runs
