#include "gates/step_gate.h"

#include "gates/events.h"
#include "gates/requests.h"
#include "gates/step_tally.h"
#include "gates/sweep.h"

namespace recur::gates {
namespace {

std::optional<Row> find_step(Store& store, int64 run_id, std::string_view name) {
    return store.first(step::by_run, {equal(step::run_id, run_id), equal(step::name, name)},
                       table::kWithUncommitted);
}

bool is_open(const std::optional<Row>& step) {
    return step && step->presence == Presence::settled && step->get(step::released);
}

bool step_goes_on(Store& store, int64 run_id, std::string_view name) {
    const Tally tally =
        look_for_unfinished(store, {equal(job::run_id, run_id), equal(job::step, name)});
    return tally.unfinished && !tally.unsure && is_open(find_step(store, run_id, name));
}

constexpr std::array kWords{kStep};

class StepGate : public Gate {
public:
    constexpr StepGate() : Gate("run", Subject::job, kWords) {}

    // One that comes back from a final state is blocked, and is released by a review like any
    // other.
    Blocker blocks(Store& store, const Row& before, Row& job, Arrival arrival) const override {
        if (arrival != Arrival::returned || !job.has(job::run_id)) {
            return as_before(job);
        }
        if (!is(before, State::running)) {
            return kStep;
        }
        if (is_open(find_step(store, job.get(job::run_id), job.get(job::step)))) {
            return kUnblocked;
        }
        store.note({this, job.get(job::run_id)});
        return kStep;
    }

    void on_change(Store& store, const Change& change) const override {
        const Row& job = change.job;
        if (!change.effects.leave_gates) {
            return;
        }
        if (has_open_run(job)) {
            store.note({this, job.get(job::id)});
        } else if (job.has(job::run_id) && is_finished(job) && !is(job, State::skipped)) {
            const bool is_routine = is(job, State::succeeded) &&
                                    is(change.before, State::running) &&
                                    !has_declared_steps(store, job);

            store.note({this, job.get(job::run_id), job.find(job::step), std::nullopt,
                        is_routine ? job.get(job::run_id) : 0});
        }
    }

    WallTime review(Store& store, const Review& review) const override {
        if (review.ended_job != 0 && step_goes_on(store, review.id, *review.name)) {
            return kNever;
        }
        auto first = find_job(store, review.id);
        const Lock lock = first ? lock_job_if(store, *first, Wait::no, has_open_run) : Lock::gone;
        if (lock != Lock::taken) {
            return lock == Lock::gone ? kNever : kSoon;
        }
        if (!review.name) {
            return review_run(store, *first);
        }
        const auto again = review_run_from(store, *first, *review.name);
        if (!again) {
            store.note({this, review.id});
        }
        return again.value_or(kNever);
    }

    void note_all(Store& store, Sweep& sweep) const override {
        sweep.for_each_group(store, job::open_runs, {&job::schedule_id, &job::id},
                             [&](const Keys& keys) {
                                 store.note({this, *keys.find(job::id)});
                             });
    }

    std::optional<Datum> owner_of(Store& store, const Review& review) const override {
        const auto job = find_job(store, review.id);
        return job ? job->find(job::owner) : std::nullopt;
    }
};

constexpr StepGate kInstance;

void give_turn(Store& store, Row& first) {
    apply(store, first, RunEvent::give_turn);
    store.note({&kStepGate, first.get(job::id)});
}

}  // namespace

const Gate& kStepGate = kInstance;

bool resume_retried_run(Store& store, int64 run_id) {
    auto first = find_job(store, run_id);
    const Lock lock = first ? lock_job_if(store, *first, Wait::no, awaits_turn) : Lock::gone;
    if (lock == Lock::taken) {
        give_turn(store, *first);
    }
    return lock == Lock::taken;
}

bool resume_retried_runs(Store& store, int64 schedule_id) {
    return change_jobs(store, job::open_runs, {equal(job::schedule_id, schedule_id)}, Wait::no,
                       awaits_turn, [&](Row& first) { give_turn(store, first); });
}

// The caller revives step B while A's last job commits. Neither sees the other's row: A finds no B
// to release, and the caller finds A still running. So the scheduler looks again after both have
// committed.
void review_locked_run(Store& store, Row& first) {
    review_run(store, first);
    request_review(store, {&kStepGate, first.get(job::id)});
}

}  // namespace recur::gates
