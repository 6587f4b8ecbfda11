#include "schedules/turn_gate.h"

#include "gates/events.h"
#include "gates/requests.h"
#include "gates/step_gate.h"
#include "gates/sweep.h"
#include "schedules/left_jobs.h"
#include "schedules/namesakes.h"
#include "schedules/own_jobs.h"
#include "schedules/saving.h"

namespace recur::schedules {

using namespace gates;
namespace {

using table::View;

Keys turns_of(int64 schedule_id, Blocker gate) {
    return {equal(job::schedule_id, schedule_id), blocked_by(gate)};
}

bool has_turns(const Row& job) { return job.has(job::schedule_id) && !job.has(job::run_id); }

bool waits_for_turn(const Row& job) { return kTurnGate.holds(job); }

bool is_running_run(const Row& first) {
    return first.get(job::run_state) == name_of(RunState::running);
}

// The lowest goes first. An urgent job in back-off does not keep out one that is due, and a regular
// job keeps its place.
using Rank = std::tuple<bool, WallTime, int64>;

Rank rank_of(const Row& job) {
    const bool urgent = job.get(job::urgent);
    return {!urgent, urgent ? job.get(job::run_at) : kLongAgo, job.get(job::id)};
}

class TurnReview {
public:
    TurnReview(Store& store, Row& schedule, Wait wait, bool is_thorough)
        : store_(store),
          schedule_(schedule),
          id_(schedule.get(schedule::id)),
          paused_(schedule.get(schedule::paused)),
          wait_(wait),
          is_thorough_(is_thorough) {}

    bool run(int64 ended_job) {
        if (ended_job != 0 && runs_one_at_a_time(schedule_) &&
            !schedule_.get(schedule::out_of_turn) && pass_on_from(ended_job)) {
            return complete_;
        }
        const Row before = schedule_;
        complete_ = forget_finished_predecessor(store_, kTurnGate, schedule_) && complete_;
        const bool has_work = has_unfinished_run(store_, schedule_);
        if (has_work) {
            review_jobs();
        } else {
            schedule_.set(schedule::out_of_turn, false);
        }
        if (!has_work || schedule_.get(schedule::overlap) != overlap::wait) {
            schedule_.set(schedule::waiting, false);
        }
        for (const table::AnyColumn& column : std::array<table::AnyColumn, 3>{
                 schedule::waiting, schedule::predecessor_id, schedule::out_of_turn}) {
            if (!same_value(column, schedule_, before)) {
                save_schedule(store_, schedule_);
                break;
            }
        }
        return complete_;
    }

private:
    [[nodiscard]] bool is_paused(const Row& job) const { return paused_ && !ignores_pause(job); }

    [[nodiscard]] Keys waiting(bool urgent) const {
        return turns_of(id_, kOverlap).with(equal(job::urgent, urgent));
    }

    template <typename Visit>
    void for_each(Blocker gate, Visit visit, const View& view = {}) {
        store_.for_each(
            job::turns, turns_of(id_, gate),
            [&](Row& job) {
                visit(job);
                return Next::go_on;
            },
            view);
    }

    // Those that are running or ready, or that a later gate blocks.
    template <typename Visit>
    void for_each_let_through(Visit visit, const View& view = {}) {
        for_each_word_behind(store_, kOverlap, [&](Blocker word) { for_each(word, visit, view); });
    }

    // The job that ended had the turn alone, so the next is the one after it. Starting there passes
    // over the dead index entries that an old snapshot keeps of a long backfill.
    bool pass_on_from(int64 ended_job) {
        auto next = store_.first(job::turns, waiting(false).with(above(job::id, ended_job)));
        if (!next || is_paused(*next) || store_.first(job::turns, waiting(true))) {
            return false;
        }
        return release(*next);
    }

    void review_jobs() {
        if (!paused_) {
            for_each(kPause, [&](Row& job) {
                runs_one_at_a_time(schedule_) ? block(job, kOverlap) : release(job);
            });
        }
        runs_one_at_a_time(schedule_) ? free_one() : free_all();
    }

    void free_all() {
        const auto decide = [&](Row& job) { is_paused(job) ? block(job, kPause) : release(job); };
        if (is_thorough_) {
            for_each_let_through(decide);
        }
        for_each(kOverlap, decide);
        complete_ = resume_retried_runs(store_, id_) && complete_;
    }

    void free_one() {
        List* let_through = NIL;
        table::with_one_snapshot([&](Snapshot snapshot) {
            const View view{ForwardScanDirection, false, snapshot};
            look_at_free_jobs(let_through, view);
            look_at_runs(view);
            look_at_waiting_jobs(view);
        });
        const bool best_may_go = running_ == 0 && retried_run_ == 0 && best_;
        ListCell* cell = nullptr;
        foreach (cell, let_through) {
            const int64 id = *static_cast<int64*>(lfirst(cell));
            auto job =
                best_may_go && id == std::get<int64>(*best_) ? std::nullopt : find_job(store_, id);
            if (job && !block(*job, is_paused(*job) ? kPause : kOverlap)) {
                // It may have started since the first look.
                running_ += static_cast<int>(is(*job, State::running));
                running_job_ = is(*job, State::running) ? id : running_job_;
            }
        }
        if (complete_ && running_ == 0 && retried_run_ != 0) {
            complete_ = resume_retried_run(store_, retried_run_);
        } else if (auto job = complete_ && best_may_go && running_ == 0
                                  ? find_job(store_, std::get<int64>(*best_))
                                  : std::nullopt) {
            release(*job);
        }
        schedule_.set(schedule::out_of_turn,
                      !complete_ || running_ > 1 || retried_run_ != 0 ||
                          (running_job_ != 0 && oldest_waiting_ < running_job_));
    }

    void consider(const Row& job) {
        if (!job.get(job::urgent)) {
            oldest_waiting_ = std::min(oldest_waiting_, job.get(job::id));
        }
        if (!is_paused(job) && (!best_ || rank_of(job) < *best_)) {
            best_ = rank_of(job);
        }
    }

    void look_at_free_jobs(List*& pending_ids, const View& view) {
        MemoryContext memory = CurrentMemoryContext;
        const auto look = [&](const Row& job) {
            if (!is_pending(job)) {
                running_++;
                running_job_ = job.get(job::id);
                return;
            }
            consider(job);
            MemoryContext row = MemoryContextSwitchTo(memory);
            auto* id = static_cast<int64*>(palloc(sizeof(int64)));
            *id = job.get(job::id);
            pending_ids = lappend(pending_ids, id);
            MemoryContextSwitchTo(row);
        };
        for_each_let_through(look, view);
    }

    void look_at_runs(const View& view) {
        running_ += static_cast<int>(schedule_.has(schedule::predecessor_id));
        store_.for_each(
            job::open_runs, {equal(job::schedule_id, id_)},
            [&](const Row& first) {
                if (is_running_run(first)) {
                    running_++;
                } else if (retried_run_ == 0) {
                    retried_run_ = first.get(job::id);
                }
                return Next::go_on;
            },
            view);
    }

    void look_at_waiting_jobs(const View& view) {
        const WallTime now = pg::now();
        store_.for_each(
            job::turns, waiting(true),
            [&](const Row& job) {
                consider(job);
                return job.get(job::run_at) <= now ? Next::stop : Next::go_on;
            },
            view);

        store_.for_each(
            job::turns, waiting(false),
            [&](Row& job) {
                consider(job);
                if (!is_paused(job)) {
                    return paused_ && is_thorough_ ? Next::go_on : Next::stop;
                }
                block(job, kPause);
                return Next::go_on;
            },
            view);
    }

    template <typename Test>
    bool lock(Row& job, Test is_wanted) {
        const Lock result = lock_job_if(store_, job, wait_, is_wanted);
        complete_ = complete_ && result != Lock::busy;
        return result == Lock::taken;
    }

    // False if the job is not blocked by this gate afterwards.
    bool block(Row& job, Blocker reason) {
        const auto lacks_reason = [&](const Row& each) {
            return is_pending(each) && each.find(job::blocked_by) != reason;
        };
        if (lock(job, lacks_reason)) {
            gates::block(store_, job, reason);
        }
        return waits_for_turn(job);
    }

    // If it has ended meanwhile, whoever ended it found the schedule locked and left a request.
    bool release(Row& job) {
        if (!lock(job, waits_for_turn)) {
            return false;
        }
        // The definition may have changed while an earlier attempt ran.
        if (follows_schedule(store_, job)) {
            adopt_definition(job, schedule_);
        }
        return apply(store_, job, {Event::release});
    }

    Store& store_;
    Row& schedule_;
    const int64 id_;
    const bool paused_;
    const Wait wait_;
    const bool is_thorough_;

    bool complete_ = true;
    int running_ = 0;
    int64 running_job_ = 0;
    int64 retried_run_ = 0;
    int64 oldest_waiting_ = PG_INT64_MAX;
    std::optional<Rank> best_;
};

// A running job of a removed schedule finishes, but is not tried again. What is left undone stays
// in sight, unless its namesake is there already and has not promised to run every occurrence.
bool review_removed(Store& store, int64 schedule_id) {
    const auto successor =
        store.first(schedule::successors, {equal(schedule::predecessor_id, schedule_id)});
    const auto cancel = [&](Row& job) {
        if (!successor || successor->get(schedule::catch_up) == "backfill") {
            cancel_for_removal(store, job);
        } else {
            apply(store, job, {Event::cancel});
        }
    };
    bool complete = resume_retried_runs(store, schedule_id);
    for (const Blocker gate : {kOverlap, kPause}) {
        complete = change_jobs(store, job::turns, turns_of(schedule_id, gate), Wait::no,
                               waits_for_turn, cancel) &&
                   complete;
    }
    if (successor) {
        store.note({&kTurnGate, successor->get(schedule::id)});
    }
    return complete;
}

bool review_by_id(Store& store, int64 schedule_id, bool is_thorough, int64 ended_job) {
    auto schedule = jobs::find_schedule(store, schedule_id);
    const Lock lock = schedule ? store.lock(*schedule, Wait::no) : Lock::gone;
    if (lock == Lock::gone) {
        return review_removed(store, schedule_id);
    }
    return lock == Lock::taken &&
           TurnReview(store, *schedule, Wait::no, is_thorough).run(ended_job);
}

constexpr std::array kWords{kPause, kOverlap};

class TurnGate : public Gate {
public:
    constexpr TurnGate() : Gate("turn", Subject::schedule, kWords) {}

    // A job that is pending again is blocked until a review has seen whether it may go next. If the
    // schedule has gone, that cancels a job that has run, but not one that is retried or refunded.
    Blocker blocks(Store& store, const Row& before, Row& job, Arrival arrival) const override {
        if (!has_turns(job) ||
            (arrival != Arrival::returned && !is_held_in_front(store, *this, before))) {
            return as_before(job);
        }
        const int64 id = job.get(job::schedule_id);
        const bool has_run = is(before, State::running) && same_value(job::attempt, job, before);
        if (!has_run && !jobs::find_schedule(store, id)) {
            return kUnblocked;
        }
        store.note({this, id});
        return kOverlap;
    }

    // A rename passes over running jobs, whose rows it must not lock.
    void amend(Store& store, const Change& change, Row& job) const override {
        if (job.has(job::schedule_id) && change.effects.leave_gates &&
            is(change.before, State::running)) {
            if (const auto schedule = jobs::find_schedule(store, job.get(job::schedule_id))) {
                job.copy(job::schedule_name, *schedule, schedule::name);
            }
        }
    }

    void on_change(Store& store, const Change& change) const override {
        const Row& before = change.before;
        const Row& job = change.job;
        if (!has_turns(job)) {
            return;
        }
        const int64 id = job.get(job::schedule_id);
        if (change.effects.leave_gates && !has_open_run(job)) {
            const bool had_turn =
                is(before, State::running) && is_finished(job) && !job.get(job::urgent);
            store.note({this, id, std::nullopt, std::nullopt, had_turn ? job.get(job::id) : 0});
        } else if (change.kind == Change::erased ? !run_has_ended(job)
                                                 : run_has_ended(before) != run_has_ended(job)) {
            store.note({this, id});
        }
    }

    WallTime review(Store& store, const Review& review) const override {
        return review_by_id(store, review.id, false, review.ended_job) ? kNever : kSoon;
    }

    void note_all(Store& store, Sweep& sweep) const override {
        const auto note_schedule = [&](const table::Index& index, const table::AnyColumn& column) {
            sweep.for_each_group(store, index, {&column}, [&](const Keys& keys) {
                if (const auto schedule = store.first(index, keys, table::kBackward)) {
                    store.note({this, schedule->get(schedule::id)});
                }
            });
        };
        note_schedule(schedule::all_waiting, schedule::id);
        note_schedule(schedule::successors, schedule::predecessor_id);
        sweep.for_each_group(store, job::turns, {&job::schedule_id}, [&](const Keys& keys) {
            if (store.first(job::turns, keys.with(blocked_by(kOverlap)))) {
                store.note({this, *keys.find(job::schedule_id)});
            }
        });
    }

    bool mend(Store& store) const override {
        bool complete = true;
        const auto mend_one = [&](int64 id) {
            contain_errors(store, 0, [&](Store& own) {
                complete = review_by_id(own, id, true, 0) && complete;
            });
        };
        store.for_each_value(job::turns, {}, job::schedule_id,
                             [&](const Keys& keys) { mend_one(*keys.find(job::schedule_id)); });
        store.for_each(schedule::all_waiting, {}, [&](const Row& schedule) {
            mend_one(schedule.get(schedule::id));
            return Next::go_on;
        });
        return complete;
    }
};

constexpr TurnGate kInstance;

}  // namespace

const Gate& kTurnGate = kInstance;

bool has_unfinished_run(Store& store, const Row& schedule) {
    // In this order, because a first job that ends moves from the one index to the other.
    const Keys keys{same_as(job::schedule_id, schedule, schedule::id)};
    return schedule.has(schedule::predecessor_id) || store.first(job::turns, keys) ||
           store.first(job::open_runs, keys);
}

bool review_all_turns(Store& store, Row& schedule, Wait wait) {
    return TurnReview(store, schedule, wait, true).run(0);
}

void review_turns_of(Store& store, Row& schedule) {
    if (!TurnReview(store, schedule, Wait::yes, false).run(0)) {
        request_review(store, {&kTurnGate, schedule.get(schedule::id)});
    }
}

}  // namespace recur::schedules
