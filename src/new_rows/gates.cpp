#include "new_rows/gates.h"

#include "gates/events.h"
#include "gates/sweep.h"
#include "new_rows/bookmarks.h"
#include "new_rows/source.h"
#include "pg/role.h"
#include "schedules/turn_gate.h"

namespace recur::new_rows {

using namespace gates;

namespace {

// The end of a transaction wakes nobody, so the scheduler looks again, ever more rarely.
constexpr Duration kShortestPause = 5ms;
constexpr Duration kLongestPause = 1s;

bool takes_new_rows(const Row& job) {
    return job.has(job::new_rows_of) && job.has(job::schedule_id) && !job.has(job::run_id);
}

template <typename Edit>
bool change_blocked(Store& store, int64 schedule_id, Blocker word, Edit edit) {
    return change_jobs(
        store, job::turns, {equal(job::schedule_id, schedule_id), blocked_by(word)}, Wait::no,
        [&](const Row& job) { return blocker_of(job) == word; }, edit);
}

void release(Store& store, Row& job) { apply(store, job, {Event::release}); }

// Whether the schedule has a job that came after this one, or that is still to run.
bool has_other_work(Store& store, const Row& job) {
    const Keys of_schedule{same_as(job::schedule_id, job)};
    int unfinished = 0;
    store.for_each(job::turns, of_schedule,
                   [&](const Row&) { return ++unfinished > 1 ? Next::stop : Next::go_on; });
    return unfinished > 1 ||
           store.first(job::history, of_schedule.with(above(job::id, job.get(job::id))));
}

class WritersReview {
public:
    WritersReview(Store& store, Row& schedule) : store_(store), schedule_(schedule) {}

    WallTime run() {
        const int64 id = schedule_.get(schedule::id);
        const Settled settled = settle_ranges(store_, schedule_);
        if (!settled.is_complete) {
            return kSoon;
        }
        holder_ = settled.holder;
        if (holder_ == 0) {
            require(change_blocked(store_, id, kBookmark, [&](Row& job) { release(store_, job); }));
        }
        require(change_blocked(store_, id, kWriters, [&](Row& job) { decide(job); }));
        return again_;
    }

private:
    bool require(bool is_done) {
        again_ = is_done ? again_ : kSoon;
        return is_done;
    }

    void decide(Row& job) {
        auto range = find_range(store_, job.get(job::id));
        if (range && is_fixed(*range)) {
            if (is_empty(*range) && job.get(job::urgent) && !has_other_work(store_, job)) {
                // A retry finds no rows, but whoever asks for it wants the waiting ones done.
                follow_up(store_, schedule_, job);
            }
            release(store_, job);
        } else if (holder_ != 0 && holder_ != job.get(job::id)) {
            if (!range || require(drop_range(store_, *range))) {
                block(store_, job, kBookmark);
                store_.note({&schedules::kTurnGate, schedule_.get(schedule::id)});
            }
        } else if (require(drop_loose_ranges(job)) && has_waited(job, range)) {
            release(store_, job);
        }
    }

    // With no holder, the others are those of jobs that have lost their turn to this one.
    bool drop_loose_ranges(const Row& job) {
        bool is_done = true;
        for_each_range(store_, schedule_, [&](Row& range) {
            if (range.get(range::run_id) != job.get(job::id) && !is_empty(range) &&
                is_of_table(range, job)) {
                is_done = drop_range(store_, range) && is_done;
            }
        });
        return is_done;
    }

    bool has_waited(const Row& job, std::optional<Row>& range) {
        const auto source =
            find_source(job.get(job::new_rows_of), pg::role_oid(job.get(job::owner)), false);
        if (!source) {
            look_again(job.get(job::run_at));
            return false;
        }
        const int64 bookmark = schedule_.find(schedule::bookmark).value_or(source->least_id - 1);
        const bool is_sound = !problem_of(*source, bookmark);
        if (range && (!is_sound || range->get(range::after_id) != bookmark ||
                      range->get(range::horizon) > source->last_id)) {
            if (!require(drop_range(store_, *range))) {
                return false;
            }
            range.reset();
        }
        if (!is_sound) {
            return true;
        }
        if (!range) {
            range = note_writers(job, *source, bookmark);
        } else if (is_waiting(*range)) {
            strike_off_writers(*range, *source);
        }
        holder_ = job.get(job::id);
        if (is_waiting(*range)) {
            look_again(range->get(range::noted_at));
        }
        return !is_waiting(*range);
    }

    Row note_writers(const Row& job, const Source& source, int64 bookmark) {
        Row range = new_range(job, bookmark, source.last_id);
        if (source.last_id > bookmark) {
            range.set(range::writers, writers_of(source));
        }
        store_.insert(range);
        return range;
    }

    void strike_off_writers(Row& range, const Source& source) {
        const Datum open = writers_still_open(source, range.get(range::writers));
        if (!same_value(range::writers, {open, false}, range.datum(range::writers)) &&
            require(store_.lock(range, Wait::no) == Lock::taken)) {
            range.set(range::writers, open);
            store_.update(range);
        }
    }

    void look_again(WallTime waiting_since) {
        const WallTime now = pg::now();
        const Duration waited = now - std::clamp(waiting_since, now - 1h, now);
        again_ = std::min(again_, now + std::clamp(waited / 4, kShortestPause, kLongestPause));
    }

    Store& store_;
    Row& schedule_;
    int64 holder_ = 0;
    WallTime again_ = kNever;
};

// The job of a removed schedule has been retried, and keeps the rows that it has, if any.
bool review_removed(Store& store, int64 schedule_id) {
    bool is_complete = settle_removed(store, schedule_id, kWritersGate);
    for (const Blocker word : {kBookmark, kWriters}) {
        is_complete =
            change_blocked(store, schedule_id, word,
                           [&](Row& job) {
                               auto range = find_range(store, job.get(job::id));
                               if (!range || (is_waiting(*range) && drop_range(store, *range))) {
                                   give_no_rows(store, job);
                               }
                               release(store, job);
                           }) &&
            is_complete;
    }
    return is_complete;
}

// A request repeats itself for as long as the wait lasts, so a second one would too.
bool has_timer(Store& store, int64 schedule_id) {
    bool found = false;
    const Keys coming{above(request::due_at, kSoon),
                      at_most(request::due_at, pg::now() + kLongestPause)};
    store.for_each(request::due, coming, [&](const Row& request) {
        found = request.get(request::action) == kWritersGate.action &&
                request.find(request::schedule_id) == schedule_id;
        return found ? Next::stop : Next::go_on;
    });
    return found;
}

constexpr std::array kWritersWords{kWriters};
constexpr std::array kBookmarkWords{kBookmark};

class WritersGate : public Gate {
public:
    constexpr WritersGate() : Gate("writers", Subject::schedule, kWritersWords) {}

    Blocker blocks(Store& store, const Row& /*before*/, Row& job,
                   Arrival /*arrival*/) const override {
        if (!takes_new_rows(job)) {
            return kUnblocked;
        }
        store.note({this, job.get(job::schedule_id)});
        return kWriters;
    }

    WallTime review(Store& store, const Review& review) const override {
        auto schedule = find_schedule(store, review.id);
        const Lock lock = schedule ? store.lock(*schedule, Wait::no) : Lock::gone;
        if (lock == Lock::gone) {
            return review_removed(store, review.id) ? kNever : kSoon;
        }
        const WallTime again = lock == Lock::taken ? WritersReview(store, *schedule).run() : kSoon;
        const bool is_timer = again != kSoon && again != kNever;
        return is_timer && !review.is_requested && has_timer(store, review.id) ? kNever : again;
    }

    void note_all(Store& store, Sweep& sweep) const override {
        sweep.for_each_group(store, range::by_schedule, {&range::schedule_id},
                             [&](const Keys& keys) {
                                 if (store.first(range::by_schedule, keys)) {
                                     store.note({this, *keys.find(range::schedule_id)});
                                 }
                             });
        sweep.for_each_group(store, job::turns, {&job::schedule_id}, [&](const Keys& keys) {
            if (store.first(job::turns, keys.with(blocked_by(kWriters))) ||
                store.first(job::turns, keys.with(blocked_by(kBookmark)))) {
                store.note({this, *keys.find(job::schedule_id)});
            }
        });
    }
};

class BookmarkGate : public Gate {
public:
    constexpr BookmarkGate() : Gate("bookmark", Subject::schedule, kBookmarkWords) {}

    Blocker blocks(Store& /*store*/, const Row& /*before*/, Row& job,
                   Arrival /*arrival*/) const override {
        return takes_new_rows(job) ? as_before(job) : kUnblocked;
    }

    // It hears before the turn gate does, so a job that follows is there before the turn passes on.
    void on_change(Store& store, const Change& change) const override {
        const Row& job = change.job;
        if (!takes_new_rows(job) && !takes_new_rows(change.before)) {
            return;
        }
        if (change.kind == Change::advanced && is_pending(job) && is_finished(change.before) &&
            job.has(job::started_at) && takes_new_rows(job) &&
            !find_range(store, job.get(job::id))) {
            give_no_rows(store, job);
        }
        if (change.ends_run() && outcome_of(job) != name_of(State::succeeded) &&
            !has_committed(store, job)) {
            // The review may be put off, and a mark_done() before it would pass over the rows.
            if (auto range = find_range(store, job.get(job::id))) {
                drop_range(store, *range);
            }
        }
        if (change.ends_run() || change.kind == Change::erased ||
            !same_value(job::new_rows_of, change.before, job) || change.effects.enter_gates) {
            store.note({&kWritersGate, job.get(job::schedule_id)});
        }
    }
};

constexpr WritersGate kWritersInstance;
constexpr BookmarkGate kBookmarkInstance;

}  // namespace

const Gate& kWritersGate = kWritersInstance;
const Gate& kBookmarkGate = kBookmarkInstance;

}  // namespace recur::new_rows
