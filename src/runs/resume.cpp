#include "runs/resume.h"

#include "gates/events.h"
#include "gates/key_gate.h"
#include "gates/requests.h"
#include "gates/step_gate.h"
#include "job/steps.h"

namespace recur::runs {
namespace {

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
    apply(store, first, first.has(job::schedule_id) ? RunEvent::resume_in_turn : RunEvent::resume);
    review_locked_run(store, first);
}

}  // namespace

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

}  // namespace recur::runs
