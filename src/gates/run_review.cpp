#include "gates/run_review.h"

#include "gates/events.h"
#include "gates/older_runs.h"
#include "gates/step_tally.h"
#include "pg/array.h"

namespace recur::gates {
namespace {

// What the steps in front of one mean for it.
struct Upstream {
    std::optional<std::string_view> awaited;  // one of those that are not over
    bool is_broken = false;

    [[nodiscard]] bool is_over() const { return !awaited; }
};

enum class Verdict { wait, start, skip };

bool is_blocked(const Row& job) { return blocker_of(job) == kStep; }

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

    WallTime review_all() {
        load_steps();
        auto** in_order = static_cast<Row**>(palloc(sizeof(Row*) * count_));
        std::transform(steps_, steps_ + count_, in_order, [](Row& step) { return &step; });
        std::sort(in_order, in_order + count_, [](const Row* left, const Row* right) {
            return left->get(step::ordinal) < right->get(step::ordinal);
        });
        std::for_each(in_order, in_order + count_, [&](Row* step) { review(*step); });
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
        return again_at();
    }

    std::optional<WallTime> review_from(std::string_view name) {
        auto step = find_step(name);
        if (!step || !review_alone(*step)) {
            return std::nullopt;
        }
        // A repeat would come back to this step, and not to those behind it.
        const WallTime again = again_at();
        complete_ = true;
        to_follow_ = lappend(to_follow_, pg::c_string(kDeclarer));
        bool is_routine = true;
        for (int i = 0; i < list_length(to_follow_) && is_routine; i++) {
            const auto* awaited = static_cast<const char*>(list_nth(to_follow_, i));
            store_.for_each(step::awaiting, steps_of(first_).with(equal(step::awaits, awaited)),
                            [&](Row& follower) {
                                is_routine = review_alone(follower) && complete_;
                                return is_routine ? Next::go_on : Next::stop;
                            });
        }
        return is_routine && (!all_ended_ || has_other_work(name)) ? std::optional(again)
                                                                   : std::nullopt;
    }

private:
    // A review of many steps may take all of the scheduler's time and do nothing, so only one that
    // has paused goes on at once.
    [[nodiscard]] WallTime again_at() const {
        return complete_ ? kNever : has_paused_ ? now_ : kSoon;
    }

    // It looks beside the step first. Each search from one end would pass the same dead entries.
    bool has_other_work(std::string_view step) {
        const Keys of_run{same_as(job::run_id, first_, job::id)};
        const auto has_work = [&](const Keys& keys, ScanDirection direction) {
            bool found = false;
            store_.for_each(job::step_unfinished, keys,
                            [&](const Row& job) {
                                // A DBA may have deleted its step.
                                found = job.presence == Presence::settled &&
                                        find_step(job.get(job::step));
                                return job.presence == Presence::settled ? Next::stop : Next::go_on;
                            },
                            {direction, true});
            return found;
        };
        return has_work(of_run.with(above(job::step, step)), ForwardScanDirection) ||
               has_work(of_run.with(at_most(job::step, step)), BackwardScanDirection);
    }

    // False if its change may concern steps that do not await it.
    bool review_alone(Row& step) {
        const bool was_over = step.get(step::is_over);
        const bool was_broken = step.get(step::is_broken);
        review(step);
        if (step.get(step::is_over) && !was_over) {
            MemoryContext row = MemoryContextSwitchTo(memory_);
            to_follow_ = lappend(to_follow_, pg::c_string(step.get(step::name)));
            MemoryContextSwitchTo(row);
        }
        if (step.get(step::is_broken) && !was_broken) {
            return !store_.first(step::awaiting, steps_of(first_));
        }
        return step.get(step::is_broken) == was_broken && (step.get(step::is_over) || !was_over);
    }

    // In the order of their names.
    void load_steps() {
        int room = 8;
        steps_ = static_cast<Row*>(palloc(sizeof(Row) * room));
        store_.for_each(
            step::by_run, {same_as(step::run_id, first_, job::id)}, [&](const Row& row) {
                if (count_ == room) {
                    steps_ = static_cast<Row*>(repalloc(steps_, sizeof(Row) * (room *= 2)));
                }
                steps_[count_++] = store_.copy(row, memory_);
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

    std::optional<Row> find_step(std::string_view name) {
        return store_.first(step::by_run, steps_of(first_).with(equal(step::name, name)),
                            table::kBackward);
    }

    struct Progress {
        bool is_over;
        bool is_broken;
    };

    // A step whose row a DBA has deleted has not succeeded.
    Progress progress_of(std::string_view name) {
        const auto of = [&](const Row* step) {
            return step != nullptr && step->get(step::name) == name
                       ? Progress{step->get(step::is_over), step->get(step::is_broken)}
                       : Progress{true, true};
        };
        if (steps_ == nullptr) {
            const auto step = find_step(name);
            return of(step ? &*step : nullptr);
        }
        const Row* found = std::lower_bound(
            steps_, steps_ + count_, name,
            [](const Row& each, std::string_view key) { return each.get(step::name) < key; });
        return of(found != steps_ + count_ ? found : nullptr);
    }

    // It awaits the last one first, which tends to end last. If that was wrong it halves what is
    // left each time, so that a join of many steps is not looked at after each of them.
    Upstream upstream_of(const Row& step) {
        Upstream upstream;
        const auto awaited = step.find(step::awaits);
        List* left = NIL;
        pg::for_each_element(step.get(step::after), [&](NullableDatum element) {
            const std::string_view name = element.isnull ? "" : pg::text_view(element.value);
            const Progress progress = progress_of(name);
            upstream.is_broken = upstream.is_broken || progress.is_broken;
            if (!progress.is_over) {
                left = lappend(left, DatumGetPointer(element.value));
                upstream.awaited = name == awaited ? awaited : upstream.awaited;
            }
        });
        if (left != NIL && !upstream.awaited) {
            const int chosen = awaited == kDeclarer ? list_length(left) - 1 : list_length(left) / 2;
            upstream.awaited = pg::text_view(PointerGetDatum(list_nth(left, chosen)));
        }
        list_free(left);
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

    Verdict decide(const Row& step, const Upstream& upstream) {
        if (step.get(step::released)) {
            return Verdict::start;
        }
        const Verdict declared = verdict_of_declarer(step.get(step::declared_by));
        if (declared == Verdict::skip || (upstream.is_broken && !step.get(step::always))) {
            return Verdict::skip;
        }
        return declared == Verdict::start && upstream.is_over() && !step.get(step::repeating)
                   ? Verdict::start
                   : Verdict::wait;
    }

    template <typename Test>
    void apply_to_all(const table::Index& index, const Keys& keys, Test is_wanted, Event event) {
        store_.for_each(index, keys, [&](Row& job) {
            const Lock lock = lock_job_if(store_, job, Wait::no, is_wanted);
            if (lock == Lock::taken) {
                if (event.kind == Event::release && !event.time) {
                    event.time = place_in_line(store_, first_, job, now_);
                }
                apply(store_, job, event);
            }
            const bool pauses = lock == Lock::taken && store_.must_pause_after(++changed_);
            complete_ = complete_ && lock != Lock::busy && !pauses;
            has_paused_ = has_paused_ || pauses;
            return pauses ? Next::stop : Next::go_on;
        });
    }

    // An `always` step that has had its turn runs again once a retry in front of it has ended. Its
    // running jobs finish first.
    void repeat(Row& step) {
        const Keys keys = step_of(step);
        const auto is_free = [](const Row& job) { return is_pending(job) && !is_blocked(job); };
        for_each_word_behind(store_, kStep, [&](Blocker word) {
            apply_to_all(job::step_unfinished, keys.with(blocked_by(word)), is_free,
                         {Event::block, std::nullopt, kStep});
        });
        const Tally free_jobs = look_for_unfinished(store_, keys.with(blocked_by(kUnblocked)));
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
            apply_to_all(job::step_unfinished, blocked, is_blocked, {Event::release});
        }
        return skips || brings_back ? tally_of(store_, step) : tally;
    }

    void save(Row& step, const Row& before) {
        constexpr auto kWorkedOut = table::columns(step::state, step::released, step::repeating,
                                                   step::is_over, step::is_broken, step::awaits);
        if (std::all_of(kWorkedOut.begin(), kWorkedOut.end(), [&](const table::AnyColumn& column) {
                return same_value(column, step, before);
            })) {
            return;
        }
        if (store_.lock_version(step, Wait::no) == Lock::taken) {
            store_.update(step);
        } else {
            complete_ = false;
        }
    }

    void review(Row& step) {
        CHECK_FOR_INTERRUPTS();
        const Row before = step;
        const Upstream upstream = upstream_of(step);
        if (step.get(step::always) && step.get(step::released) && !upstream.is_over()) {
            step.set(step::released, false);
            step.set(step::repeating, true);
        }
        step.set(step::awaits, upstream.awaited);
        // Such a step has no job that could be retried, so its rows need no second look.
        if (step.get(step::released) && was_last_seen(step, State::succeeded)) {
            step.set(step::is_over, upstream.is_over());
            step.set(step::is_broken, false);
            return save(step, before);
        }
        if (step.get(step::repeating)) {
            repeat(step);
        }
        const Verdict verdict = decide(step, upstream);
        const Tally tally = carry_out(verdict, step);
        const State state = step_state(step, tally, verdict, has_turn_);
        step.set(step::state, name_of(state));
        step.set(step::is_over, upstream.is_over() && is_final(state));
        step.set(step::is_broken, tally.failed || tally.cancelled || state == State::skipped);
        if (!step.get(step::released) &&
            verdict_of_declarer(step.get(step::declared_by)) == Verdict::wait) {
            step.set(step::awaits, kDeclarer);
        }
        save(step, before);
        complete_ = complete_ && !tally.unsure;
        all_ended_ = all_ended_ && is_final(state);
        failed_ = failed_ || tally.failed;
        cancelled_ = cancelled_ || tally.cancelled;
    }

    Store& store_;
    Row& first_;
    const bool has_turn_;
    const WallTime now_ = pg::now();
    MemoryContext memory_ = CurrentMemoryContext;
    Row* steps_ = nullptr;  // only for review_all()
    int count_ = 0;
    List* to_follow_ = NIL;  // the names of steps that have come to be over
    int64 changed_ = 0;
    int64 declarer_ = 0;
    Verdict declarer_verdict_ = Verdict::wait;
    bool complete_ = true;
    bool has_paused_ = false;
    bool all_ended_ = true;
    bool failed_;
    bool cancelled_;
};

}  // namespace

WallTime review_run(Store& store, Row& first) { return RunReview(store, first).review_all(); }

std::optional<WallTime> review_run_from(Store& store, Row& first, std::string_view step) {
    return RunReview(store, first).review_from(step);
}

}  // namespace recur::gates
