// Cancelling and retrying a job, or all the jobs of a run.
#include "jobs/apply.h"
#include "jobs/gates.h"
#include "jobs/key_gate.h"
#include "jobs/requests.h"
#include "jobs/runs.h"
#include "jobs/step_gate.h"

namespace recur::jobs {
namespace {

void accept(const Row& /*job*/) {}

// A job that an executor is running is not locked: its commit would wait for the caller's.
Cancelled cancel_one(Store& store, Row& job, Wait wait, void (*check)(const Row&)) {
    const Lock lock = lock_job_if(store, job, wait, [&](const Row& latest) {
        check(latest);
        return !is_finished(latest) && !is_in_executor(latest);
    });
    if (lock == Lock::taken) {
        return {apply(store, job, {Event::cancel}), false};
    }
    if (!is_in_executor(job) || cancel_is_requested(store, job.get(job::id))) {
        return {false, lock == Lock::busy || is_in_executor(job)};
    }
    request_cancel(store, job);
    return {true, true};
}

bool can_retry(const Row& job) {
    return is(job, State::failed) || is(job, State::cancelled) || is(job, State::expired);
}

bool revive(Store& store, Row& job) {
    const Event event{Event::retry, pg::transaction_start()};
    withdraw_cancel_requests(store, job.get(job::id));
    return job.has(job::unique_key) ? revive_with_key(store, job, event) : apply(store, job, event);
}

bool revive_all(Store& store, const Row& first, State state) {
    bool any = false;
    store.for_each(step::by_run, {same_as(step::run_id, first, job::id)}, [&](const Row& step) {
        change_jobs(store, job::step_finished,
                    step_of(step).with(equal(job::state, name_of(state))), Wait::yes, can_retry,
                    [&](Row& job) { any = revive(store, job) || any; });
        return Next::go_on;
    });
    return any;
}

// A run that had ended waits for its schedule's turn, as a retried job does.
void reopen(Store& store, Row& first) {
    withdraw_cancel_requests(store, first.get(job::id));
    const auto schedule_id = first.find(job::schedule_id);
    if (!has_open_run(first)) {
        edit_job(store, first, [&] {
            first.set(job::run_state, name_of(schedule_id ? State::pending : State::running));
            first.set(job::run_finished_at, std::nullopt);
            first.set(job::kept, false);
        });
    }
    review_locked_run(store, first);
    if (schedule_id) {
        store.note({&kTurnGate, *schedule_id});
    }
}

}  // namespace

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
    const Cancelled cancelled = cancel_steps(store, job, Wait::yes);
    // A running job may yet commit, and with that add steps.
    if (cancelled.is_left && !cancel_is_requested(store, job.get(job::id))) {
        request_cancel(store, job);
    }
    return cancelled.any;
}

bool retry(Store& store, Row& job, void (*check)(const Row&)) {
    const auto lock = [&](Row& row, auto is_wanted) {
        return lock_job_if(store, row, Wait::yes, [&](const Row& latest) {
                   check(latest);
                   return is_wanted(latest);
               }) == Lock::taken;
    };
    const auto has_run_steps = [](const Row& first) {
        return first.has(job::run_state) && is(first, State::succeeded);
    };
    check(job);
    if (!job.has(job::run_id) && !has_run_steps(job)) {
        return lock(job, can_retry) && revive(store, job);
    }
    if (job.has(job::run_id) && !can_retry(job)) {
        return false;
    }
    auto first = job.has(job::run_id) ? find_job(store, job.get(job::run_id)) : job;
    if (!first || !lock(*first, has_run_steps)) {
        return false;
    }
    const bool revived = job.has(job::run_id) ? lock(job, can_retry) && revive(store, job)
                                              : revive_all(store, *first, State::failed) ||
                                                    revive_all(store, *first, State::cancelled);
    if (revived) {
        reopen(store, *first);
    }
    return revived;
}

}  // namespace recur::jobs
