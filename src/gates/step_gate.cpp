#include "gates/step_gate.h"

#include "gates/events.h"
#include "gates/requests.h"
#include "job/steps.h"
#include "pg/array.h"

namespace recur::gates {
namespace {

// How a step's jobs stand.
struct Tally {
    bool unfinished = false;
    bool unsure = false;  // other transactions are changing all the unfinished ones
    bool failed = false;
    bool cancelled = false;
    bool skipped = false;
};

// What a step means for those behind it.
struct Progress {
    bool is_over = true;     // it has ended, and so has everything in front of it
    bool is_broken = false;  // one of its jobs did not succeed
};

enum class Verdict { wait, start, skip };

struct Step {
    Row row;
    Progress progress;
};

bool is_blocked(const Row& job) { return blocker_of(job) == kStep; }

std::optional<Row> find_step(Store& store, int64 run_id, std::string_view name) {
    return store.first(step::by_run, {equal(step::run_id, run_id), equal(step::name, name)},
                       table::kWithUncommitted);
}

bool is_open(const std::optional<Row>& step) {
    return step && step->presence == Presence::settled && step->get(step::released);
}

// From the back, where the jobs that nobody has come to yet are.
void look_for_unfinished(Store& store, const Keys& step, Tally& tally) {
    store.for_each(job::step_unfinished, step,
                   [&](const Row& job) {
                       tally.unfinished = true;
                       tally.unsure = job.presence != Presence::settled;
                       return tally.unsure ? Next::go_on : Next::stop;
                   },
                   {BackwardScanDirection, true});
}

bool was_last_seen(const Row& step, State state) { return step.get(step::state) == name_of(state); }

// Unfinished first: without the run's lock, a job can move only from there to finished.
Tally tally_of(Store& store, const Row& step) {
    Tally tally;
    if (step.get(step::jobs) == 0) {
        return tally;
    }
    const Keys keys = step_of(step);
    const auto has = [&](State state) {
        return store.first(job::step_finished, keys.with(equal(job::state, name_of(state))))
            .has_value();
    };
    look_for_unfinished(store, keys, tally);
    if (store.first(job::step_finished, keys)) {
        tally.failed = has(State::failed);
        tally.cancelled = has(State::cancelled);
        tally.skipped = has(State::skipped);
    }
    // A job that a DBA has deleted is not known to have succeeded.
    if (!tally.unfinished && !tally.failed && !tally.cancelled && !tally.skipped &&
        count_rows(store, job::step_finished, keys) < step.get(step::jobs)) {
        (was_last_seen(step, State::failed) ? tally.failed : tally.cancelled) = true;
    }
    return tally;
}

State step_state(const Row& step, const Tally& tally, Verdict verdict, bool run_has_turn) {
    const bool released = step.get(step::released);
    if (tally.unfinished || (step.get(step::jobs) == 0 && !released && verdict != Verdict::skip)) {
        return released && run_has_turn ? State::running : State::pending;
    }
    if (tally.failed || tally.cancelled) {
        return tally.failed ? State::failed : State::cancelled;
    }
    return tally.skipped || verdict == Verdict::skip ? State::skipped : State::succeeded;
}

class RunReview {
public:
    RunReview(Store& store, Row& first)
        : store_(store),
          first_(first),
          has_turn_(!awaits_turn(first)),
          failed_(is(first, State::failed) || is(first, State::expired)),
          cancelled_(is(first, State::cancelled)) {}

    // False if it must be repeated.
    bool run() {
        load_steps();
        auto** in_order = static_cast<Step**>(palloc(sizeof(Step*) * count_));
        std::transform(steps_, steps_ + count_, in_order, [](Step& step) { return &step; });
        std::sort(in_order, in_order + count_, [](const Step* left, const Step* right) {
            return left->row.get(step::ordinal) < right->row.get(step::ordinal);
        });
        std::for_each(in_order, in_order + count_, [&](Step* step) { review(*step); });
        // A job may have committed, with new steps, since they were loaded.
        complete_ = complete_ && (!all_ended_ || count_steps(store_, first_) == count_);
        if (all_ended_ && complete_) {
            end_jobs_without_step();
        }
        if (all_ended_ && complete_) {
            apply(store_, first_,
                  failed_      ? RunEvent::fail
                  : cancelled_ ? RunEvent::cancel
                               : RunEvent::succeed);
        }
        return complete_;
    }

private:
    // In the order of their names.
    void load_steps() {
        MemoryContext memory = CurrentMemoryContext;
        int room = 8;
        steps_ = static_cast<Step*>(palloc(sizeof(Step) * room));
        store_.for_each(
            step::by_run, {same_as(step::run_id, first_, job::id)}, [&](const Row& row) {
                if (count_ == room) {
                    steps_ = static_cast<Step*>(repalloc(steps_, sizeof(Step) * (room *= 2)));
                }
                steps_[count_++] = {store_.copy(row, memory), {}};
                return Next::go_on;
            });
    }

    // Nothing would release the jobs of a step whose row a DBA has deleted.
    void end_jobs_without_step() {
        const Keys of_run{same_as(job::run_id, first_, job::id)};
        bool found = false;
        store_.for_each(job::step_unfinished, of_run, [&](const Row& job) {
            found = true;
            all_ended_ = is_blocked(job);
            return all_ended_ ? Next::go_on : Next::stop;
        });
        if (found && all_ended_) {
            apply_to_all(job::step_unfinished, of_run, is_blocked, {Event::cancel});
            cancelled_ = true;
        }
    }

    Progress upstream_of(const Row& step) {
        Progress upstream;
        pg::for_each_element(step.get(step::after), [&](NullableDatum element) {
            const std::string_view name = element.isnull ? "" : pg::text_view(element.value);
            const Step* found = std::lower_bound(steps_, steps_ + count_, name,
                                                 [](const Step& each, std::string_view key) {
                                                     return each.row.get(step::name) < key;
                                                 });
            const bool exists = found != steps_ + count_ && found->row.get(step::name) == name;
            upstream.is_over = upstream.is_over && (!exists || found->progress.is_over);
            upstream.is_broken = upstream.is_broken || !exists || found->progress.is_broken;
        });
        return upstream;
    }

    // Most steps share their declarer with the step before.
    Verdict verdict_of_declarer(int64 id) {
        if (id != declarer_) {
            const auto job = find_job(store_, declarer_ = id);
            declarer_verdict_ = job && !is_finished(*job)           ? Verdict::wait
                                : job && is(*job, State::succeeded) ? Verdict::start
                                                                    : Verdict::skip;
        }
        return declarer_verdict_;
    }

    Verdict decide(const Row& step, const Progress& upstream) {
        if (step.get(step::released)) {
            return Verdict::start;
        }
        const Verdict declared = verdict_of_declarer(step.get(step::declared_by));
        if (declared == Verdict::skip || (upstream.is_broken && !step.get(step::always))) {
            return Verdict::skip;
        }
        return declared == Verdict::start && upstream.is_over && !step.get(step::repeating)
                   ? Verdict::start
                   : Verdict::wait;
    }

    template <typename Test>
    void apply_to_all(const table::Index& index, const Keys& keys, Test is_wanted, Event event) {
        complete_ = change_jobs(store_, index, keys, Wait::no, is_wanted,
                                [&](Row& job) { apply(store_, job, event); }) &&
                    complete_;
    }

    // An `always` step that has had its turn runs again once a retry in front of it has ended. Its
    // running jobs finish first.
    void repeat(Row& step) {
        const Keys keys = step_of(step);
        const auto is_free = [](const Row& job) { return is_pending(job) && !is_blocked(job); };
        for_each_word_behind(store_, kStepGate, [&](Blocker word) {
            apply_to_all(job::step_unfinished, keys.with(blocked_by(word)), is_free,
                         {Event::block, std::nullopt, kStep});
        });
        Tally free_jobs;
        look_for_unfinished(store_, keys.with(blocked_by(kUnblocked)), free_jobs);
        apply_to_all(job::step_finished, keys, is_finished, {Event::reinstate});
        complete_ = complete_ && !free_jobs.unsure;
        step.set(step::repeating, free_jobs.unfinished || !complete_);
    }

    // Returns how its jobs stand afterwards.
    Tally carry_out(Verdict verdict, Row& step) {
        const Tally tally = tally_of(store_, step);
        const Keys keys = step_of(step);
        const Keys blocked = keys.with(blocked_by(kStep));
        const bool skips = verdict == Verdict::skip && tally.unfinished;
        const bool brings_back = verdict != Verdict::skip && tally.skipped;
        if (skips) {
            apply_to_all(job::step_unfinished, blocked, is_blocked, {Event::skip});
        } else if (brings_back) {
            apply_to_all(job::step_finished, keys.with(equal(job::state, name_of(State::skipped))),
                         [](const Row& job) { return is(job, State::skipped); },
                         {Event::reinstate});
        }
        if (verdict == Verdict::start && has_turn_) {
            step.set(step::released, true);
            apply_to_all(job::step_unfinished, blocked, is_blocked, {Event::release, now_});
        }
        return skips || brings_back ? tally_of(store_, step) : tally;
    }

    void save(Row& step, const Row& before) {
        if (same_value(step::state, step, before) && same_value(step::released, step, before) &&
            same_value(step::repeating, step, before)) {
            return;
        }
        if (store_.lock_version(step, Wait::no) == Lock::taken) {
            store_.update(step);
        } else {
            complete_ = false;
        }
    }

    void review(Step& reviewed) {
        CHECK_FOR_INTERRUPTS();
        Row& step = reviewed.row;
        const Row before = step;
        const Progress upstream = upstream_of(step);
        if (step.get(step::always) && step.get(step::released) && !upstream.is_over) {
            step.set(step::released, false);
            step.set(step::repeating, true);
        }
        // Such a step has no job that could be retried, so its rows need no second look.
        if (step.get(step::released) && was_last_seen(step, State::succeeded)) {
            reviewed.progress = {upstream.is_over, false};
            return;
        }
        if (step.get(step::repeating)) {
            repeat(step);
        }
        const Verdict verdict = decide(step, upstream);
        const Tally tally = carry_out(verdict, step);
        const State state = step_state(step, tally, verdict, has_turn_);
        step.set(step::state, name_of(state));
        save(step, before);
        reviewed.progress = {upstream.is_over && is_final(state),
                             tally.failed || tally.cancelled || state == State::skipped};
        complete_ = complete_ && !tally.unsure;
        all_ended_ = all_ended_ && is_final(state);
        failed_ = failed_ || tally.failed;
        cancelled_ = cancelled_ || tally.cancelled;
    }

    Store& store_;
    Row& first_;
    const bool has_turn_;
    const WallTime now_ = pg::now();
    Step* steps_ = nullptr;
    int count_ = 0;
    int64 declarer_ = 0;
    Verdict declarer_verdict_ = Verdict::wait;
    bool complete_ = true;
    bool all_ended_ = true;
    bool failed_;
    bool cancelled_;
};

bool step_goes_on(Store& store, int64 run_id, std::string_view name) {
    Tally tally;
    look_for_unfinished(store, {equal(job::run_id, run_id), equal(job::step, name)}, tally);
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
            store.note(
                {this, job.get(job::run_id), is_routine ? job.find(job::step) : std::nullopt});
        }
    }

    WallTime review(Store& store, const Review& review) const override {
        if (review.name && step_goes_on(store, review.id, *review.name)) {
            return kNever;
        }
        auto first = find_job(store, review.id);
        const Lock lock = first ? lock_job_if(store, *first, Wait::no, has_open_run) : Lock::gone;
        const bool complete =
            lock == Lock::taken ? RunReview(store, *first).run() : lock == Lock::gone;
        return complete ? kNever : kSoon;
    }

    void note_all(Store& store) const override {
        store.for_each(job::open_runs, {}, [&](const Row& first) {
            store.note({&kStepGate, first.get(job::id)});
            return Next::go_on;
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
    RunReview(store, first).run();
    request_review(store, {&kStepGate, first.get(job::id)});
}

}  // namespace recur::gates
