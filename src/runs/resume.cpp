#include "runs/resume.h"

#include "gates/events.h"
#include "gates/key_gate.h"
#include "gates/requests.h"
#include "gates/step_gate.h"
#include "job/steps.h"

namespace recur::runs {
namespace {

bool lacks_success(const Row& job) {
    return is(job, State::failed) || is(job, State::cancelled) || is(job, State::expired);
}

bool has_run_steps(const Row& first) {
    return first.has(job::run_state) && is(first, State::succeeded);
}

bool revive(Store& store, Row& job, const Event& event) {
    withdraw_cancel_requests(store, job.get(job::id));
    // Marking a job done sets nothing going, unless it has declared steps.
    const bool goes_on = event.kind == Event::retry || job.has(job::run_state);
    const auto act = [&] { return apply(store, job, event); };
    return goes_on ? with_free_key(store, job, act) : act();
}

// A run that had ended waits for its schedule's turn, as a retried job does.
void reopen(Store& store, Row& first) {
    withdraw_cancel_requests(store, first.get(job::id));
    with_free_key(store, first, [&] {
        return apply(store, first,
                     first.has(job::schedule_id) ? RunEvent::resume_in_turn : RunEvent::resume);
    });
    review_locked_run(store, first);
}

List* finished_always_steps(Store& store, const Row& first) {
    MemoryContext memory = CurrentMemoryContext;
    List* names = NIL;
    store.for_each(step::by_run, steps_of(first), [&](const Row& step) {
        if (step.get(step::always) && step.get(step::released)) {
            MemoryContext row = MemoryContextSwitchTo(memory);
            names = lappend(names, pg::c_string(step.get(step::name)));
            MemoryContextSwitchTo(row);
        }
        return Next::go_on;
    });
    return names;
}

// The review takes the turn from each `always` step that is behind a job which is to run again.
void warn_of_always_steps(Store& store, const Row& first, List* had_turn) {
    ListCell* cell = nullptr;
    foreach (cell, had_turn) {
        const auto* name = static_cast<const char*>(lfirst(cell));
        const auto step = store.first(step::by_run, steps_of(first).with(equal(step::name, name)));
        if (step && !step->get(step::released)) {
            ereport(WARNING, errmsg("step \"%s\" has already run, and will run again", name),
                    errdetail("It is an \"always\" step behind a job that now goes on."),
                    errhint("If it has removed what the steps in front of it need, roll back or "
                            "cancel, and put that back first."));
        }
    }
}

// `act` takes a locked job that lacks success.
template <typename Act>
bool resume(Store& store, Row& job, void (*check)(const Row&), Act act) {
    const auto lock = [&](Row& row, bool (*is_wanted)(const Row&)) {
        return lock_job_if(store, row, Wait::yes, [&](const Row& latest) {
                   check(latest);
                   return is_wanted(latest);
               }) == Lock::taken;
    };
    const auto act_on_all = [&](const Row& first, State state) {
        bool any = false;
        store.for_each(step::by_run, steps_of(first), [&](const Row& step) {
            change_jobs(store, job::step_finished,
                        step_of(step).with(equal(job::state, name_of(state))), Wait::yes,
                        lacks_success, [&](Row& each) { any = act(each) || any; });
            return Next::go_on;
        });
        return any;
    };

    check(job);
    if (!job.has(job::run_id) && !has_run_steps(job)) {
        return lock(job, lacks_success) && act(job);
    }
    if (job.has(job::run_id) && !lacks_success(job)) {
        return false;
    }
    auto first = job.has(job::run_id) ? find_job(store, job.get(job::run_id)) : job;
    if (!first || !lock(*first, has_run_steps)) {
        return false;
    }
    const bool changed = job.has(job::run_id) ? lock(job, lacks_success) && act(job)
                                              : act_on_all(*first, State::failed) ||
                                                    act_on_all(*first, State::cancelled);
    if (changed) {
        List* had_turn = finished_always_steps(store, *first);
        reopen(store, *first);
        warn_of_always_steps(store, *first, had_turn);
    }
    return changed;
}

}  // namespace

bool retry(Store& store, Row& job, void (*check)(const Row&)) {
    return resume(store, job, check, [&](Row& each) {
        return revive(store, each, {Event::retry, pg::transaction_start()});
    });
}

bool mark_done(Store& store, Row& job, void (*check)(const Row&), std::string_view result) {
    return resume(store, job, check, [&](Row& each) {
        each.set(job::result, result);
        return revive(store, each, {Event::mark_done});
    });
}

}  // namespace recur::runs
