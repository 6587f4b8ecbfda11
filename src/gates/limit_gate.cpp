#include "gates/limit_gate.h"

#include "gates/events.h"
#include "gates/limit_places.h"
#include "gates/requests.h"
#include "gates/sweep.h"
#include "ipc/counters.h"
#include "job/relief.h"
#include "table/name_lock.h"

namespace recur::gates {
namespace {

// Counting the ready jobs for each one that comes or goes would be quadratic in a large limit. So
// with more free places than kMostCompared, only a sample of the new jobs count them. A job that
// ends and sees kEnoughReady leaves the rest to the scheduler, which counts once for many.
constexpr int64 kMostCompared = 64;
constexpr int64 kEnoughReady = 8;
constexpr Duration kRefillPause = 10ms;

// The scheduler reviews a limit with more keys in several goes.
constexpr int kKeysAtOnce = 200;

// When several queues or owners wait for a key, the one with the best job has this long to itself.
constexpr Duration kHeadStart = 100ms;

auto rank_of(const Row& job) { return std::pair(job.get(job::priority), position_of(job)); }

// How many of its ready rivals would start before `job`, counted up to `most`. One that another
// transaction is changing does not count: if that is a start, it counts as a place, and if it is a
// cancel, that transaction may not see the job that would be left waiting behind it.
int64 count_ready_ahead(Store& store, const Row& job, WallTime now, int64 most,
                        int32 first_priority = 1) {
    int64 count = 0;
    for (int32 priority = first_priority; priority <= job.get(job::priority) && count < most;
         priority++) {
        store.for_each(
            job::limit_pending,
            rivals_of(job, kUnblocked)
                .with(equal(job::priority, priority))
                .with(at_most(job::run_at, now)),
            [&](const Row& rival) {
                if (!(rank_of(rival) < rank_of(job))) {
                    return Next::stop;
                }
                count += static_cast<int>(rival.presence == Presence::settled &&
                                          rival.get(job::id) != job.get(job::id));
                return count < most ? Next::go_on : Next::stop;
            },
            table::kWithUncommitted);
    }
    return count;
}

// A worker passes over a job that another has locked, and must not take the place that is meant for
// that one. A job that has been due for long may have been chosen ahead of higher priorities.
bool is_out_of_turn(Store& store, const Row& job, WallTime now, int64 free) {
    const bool is_overdue = job.get(job::run_at) < now - kLongWait;
    return free <= kMostCompared &&
           count_ready_ahead(store, job, now, free, is_overdue ? job.get(job::priority) : 1) >=
               free;
}

// With one place, jobs start in order. A worker that found it taken a moment ago may have blocked a
// better job, and not have committed yet. One that is still being enqueued does not count.
bool passes_blocked_rival(Store& store, const Row& job, WallTime now) {
    bool passes = false;
    store.for_each(
        job::limit_pending, rivals_of(job, kLimit),
        [&](const Row& rival) {
            const bool is_ahead = rank_of(rival) < rank_of(job);
            passes = is_ahead && (rival.presence != Presence::arriving ||
                                  (rival.stored->t_data->t_infomask & HEAP_UPDATED) != 0);
            return is_ahead && !passes ? Next::go_on : Next::stop;
        },
        table::kWithUncommitted);
    return passes && job.get(job::run_at) >= now - kLongWait;
}

// The blocked rival of a lower priority that has been due longest, if longer than `head` and long.
std::optional<Row> find_overdue_rival(Store& store, const Row& head, WallTime now) {
    std::optional<Row> oldest;
    WallTime before = std::min(head.get(job::run_at), now - kLongWait);
    for (int32 priority = head.get(job::priority) + 1; priority <= ipc::kPriorityLevels;
         priority++) {
        const auto first = store.first(
            job::limit_pending, rivals_of(head, kLimit).with(equal(job::priority, priority)));
        if (first && first->get(job::run_at) < before) {
            before = first->get(job::run_at);
            oldest = first;
        }
    }
    return oldest;
}

Review review_for(const Row& job) {
    return {&kLimitGate, 0, job.get(job::limit_name), job.find(job::limit_key)};
}

bool is_blocked(const Row& job) { return blocker_of(job) == kLimit; }

bool must_wait(Store& store, const Row& job, WallTime now) {
    const auto first_blocked = store.first(job::limit_pending, rivals_of(job, kLimit));
    if (first_blocked && rank_of(*first_blocked) < rank_of(job)) {
        return true;
    }
    const auto limit = find_limit(store, job.get(job::limit_name));
    const Places places = count_places(store, limit, job.find(job::limit_key), now);
    // An executor that cannot start a ready job soon looks again. An outside worker waits for a
    // notification, and only a release sends one.
    const int64 free = job.has(job::queue) ? places.free() : places.free_at_best();
    const bool is_sampled =
        free <= kMostCompared ||
        murmurhash32(static_cast<uint32>(job.get(job::id))) % (free / kMostCompared + 1) == 0;
    return is_sampled && count_ready_ahead(store, job, now, free) >= free;
}

class LimitReview {
public:
    LimitReview(Store& store, const Review& review)
        : store_(store),
          review_(review),
          blocked_{equal(job::limit_name, review.name), blocked_by(kLimit),
                   equal(job::limit_key, review.key)} {}

    WallTime run() {
        if (!has_blocked_jobs()) {
            return kNever;
        }
        const auto limit = find_limit(store_, *review_.name);
        places_ = count_places(store_, limit, review_.key, now_,
                               review_.is_requested ? Count::exactly : Count::at_least);
        keeps_order_ = limit && limit->find(limit::max_running) == 1;
        if (places_.free() > 0) {
            review_.is_requested ? release_for_all() : release_for_best();
        }
        if (!has_blocked_jobs()) {
            return kNever;
        }
        // A job that was let through has the key reviewed again when it ends.
        if (places_.unsure > 0 && places_.by_running < places_.by_rate &&
            (review_.is_requested || released_ == 0)) {
            return kSoon;
        }
        return std::min(again_,
                        places_.by_rate <= places_.by_running ? places_.rate_opens_at : kNever);
    }

private:
    // The keys of the blocked jobs of each queue and owner.
    List* find_lines() {
        List* lines = NIL;
        const auto next = [&](const Keys& keys, const table::AnyColumn& column,
                              std::optional<table::Key>& key) {
            return (key = store_.next_value(job::limit_pending, keys, column, key)).has_value();
        };
        for (std::optional<table::Key> queue; next(blocked_, job::queue, queue);) {
            const Keys of_queue = blocked_.with(*queue);
            for (std::optional<table::Key> owner; next(of_queue, job::owner, owner);) {
                lines = lappend(lines, new (palloc(sizeof(Keys))) Keys(of_queue.with(*owner)));
            }
        }
        return lines;
    }

    template <typename Visit>
    void for_each_line(Visit visit) {
        ListCell* cell = nullptr;
        foreach (cell, lines_) {
            visit(*static_cast<const Keys*>(lfirst(cell)));
        }
    }

    // Line by line, since only such a scan can jump over the entries of released jobs.
    bool has_blocked_jobs() {
        bool found = false;
        for_each_line([&](const Keys& line) {
            found = found || store_.first(job::limit_pending, line, table::kBackward);
        });
        return found;
    }

    int64 room_behind_ready_jobs(const Row& head) {
        const int64 free = places_.free();
        const int64 most = review_.is_requested || free <= kMostCompared ? free : kEnoughReady;
        const int64 ready = count_ready_ahead(store_, head, now_, most);
        if (ready == most && most < free) {
            // A claim carries out the requests that are due, and so never comes back short.
            repeat_by(head.has(job::queue) ? kSoon : now_ + kRefillPause);
            return 0;
        }
        return free - ready;
    }

    void repeat_by(WallTime at) { again_ = std::min(again_, at); }

    // Calls `visit` with the first blocked job of each queue and owner that has room, and the room.
    template <typename Visit>
    void for_each_head(Visit visit) {
        for_each_line([&](const Keys& line) {
            if (const auto head = store_.first(job::limit_pending, line)) {
                if (const int64 room = room_behind_ready_jobs(*head)) {
                    visit(*head, room);
                }
            }
        });
    }

    void release_for_all() {
        for_each_head([&](const Row& head, int64 room) { release(head, room); });
    }

    void release_for_best() {
        std::optional<decltype(rank_of(std::declval<Row>()))> best;
        int64 best_room = 0;
        for_each_head([&](const Row& head, int64 room) {
            repeat_by(best ? now_ + kHeadStart : kNever);
            if (!best || rank_of(head) < *best) {
                best = rank_of(head);
                best_room = room;
            }
        });
        if (const auto head = best ? find_job(store_, best->second.id) : std::nullopt) {
            release(*head, best_room);
        }
    }

    void release(const Row& head, int64 room) {
        const int64 goal = released_ + room;
        bool may_starve = find_overdue_rival(store_, head, now_).has_value();
        met_lock_ = false;
        store_.for_each(job::limit_pending, rivals_of(head, kLimit), [&](Row& job) {
            if (may_starve && is_turn_for_relief()) {
                auto overdue = find_overdue_rival(store_, job, now_);
                may_starve = overdue.has_value();
                if (overdue) {
                    release_one(*overdue);
                }
            }
            if (released_ < goal) {
                release_one(job);
            }
            if (released_ < goal && store_.must_pause_after(released_)) {
                repeat_by(now_);
                return Next::stop;
            }
            return released_ < goal && !(met_lock_ && keeps_order_) ? Next::go_on : Next::stop;
        });
        repeat_by(met_lock_ && released_ < goal ? kSoon : kNever);
    }

    [[nodiscard]] bool is_turn_for_relief() const {
        const LOCKTAG key =
            table::name_lock(Table::limits, 0, *review_.name, review_.key.value_or(""));
        return ipc::counters::count_start(hash_combine(key.locktag_field3, MyDatabaseId)) %
                   kReliefEvery ==
               0;
    }

    void release_one(Row& job) {
        const Lock lock = lock_job_if(store_, job, Wait::no, [&](const Row& latest) {
            return is_blocked(latest) && latest.find(job::limit_name) == review_.name &&
                   latest.find(job::limit_key) == review_.key;
        });
        met_lock_ = met_lock_ || lock == Lock::busy;
        released_ += static_cast<int>(lock == Lock::taken && apply(store_, job, {Event::release}));
    }

    Store& store_;
    const Review& review_;
    const Keys blocked_;
    List* const lines_ = find_lines();
    const WallTime now_ = pg::now();
    Places places_;
    bool keeps_order_ = false;  // with one place, no job may pass another that is locked
    int64 released_ = 0;
    bool met_lock_ = false;
    WallTime again_ = kNever;
};

constexpr std::array kWords{kLimit};

class LimitGate : public Gate {
public:
    constexpr LimitGate() : Gate("limit", Subject::name, kWords) {}

    Blocker blocks(Store& store, const Row& /*before*/, Row& job,
                   Arrival /*arrival*/) const override {
        return limit_blocker(store, job);
    }

    // A job that was running or ready has made room, and one that is edited may have changed
    // places.
    void on_change(Store& store, const Change& change) const override {
        const Row& before = change.before;
        if (!before.has(job::limit_name) || is_finished(before)) {
            return;
        }
        if (is(before, State::running) &&
            (change.kind == Change::erased || !is(change.job, State::running))) {
            note_end(before);
        }
        const bool was_free = !before.get(job::held);
        const bool is_taken_back = change.job.get(job::held) && !holds(change.job);
        if (change.kind == Change::erased ||
            (change.kind == Change::edited && is_pending(before) && (was_free || holds(before))) ||
            (change.kind == Change::advanced && was_free &&
             (change.effects.leave_gates || is_taken_back))) {
            store.note(review_for(before));
        }
    }

    WallTime review(Store& store, const Review& review) const override {
        return LimitReview(store, review).run();
    }

    void note_all(Store& store, Sweep& sweep) const override {
        sweep.for_each_group(
            store, job::limit_pending, {&job::limit_name, &job::blocked_by, &job::limit_key},
            [&](const Keys& keys) {
                if (keys.find(job::blocked_by) == kLimit) {
                    store.note({this, 0, keys.find(job::limit_name), keys.find(job::limit_key)});
                }
            });
    }

    std::optional<Datum> owner_of(Store& store, const Review& review) const override {
        const auto limit = review.name ? find_limit(store, *review.name) : std::nullopt;
        return limit ? limit->find(limit::owner) : std::nullopt;
    }
};

constexpr LimitGate kInstance;

class WholeLimit : public Watcher {
public:
    constexpr WholeLimit() : Watcher("limit_all", Subject::name) {}

    // Its `key` is the last that has been reviewed.
    WallTime review(Store& store, const Review& review) const override {
        const Keys blocked{equal(job::limit_name, review.name), blocked_by(kLimit)};
        auto key = review.key ? std::optional(equal(job::limit_key, review.key)) : std::nullopt;
        for (int noted = 1;
             (key = store.next_value(job::limit_pending, blocked, job::limit_key, key)); noted++) {
            const MaybeKey text = Keys{*key}.find(job::limit_key);
            store.note({&kLimitGate, 0, review.name, text});
            if (text && noted >= kKeysAtOnce && store.is_in_a_hurry()) {
                request_review(store, {this, 0, review.name, text});
                break;
            }
        }
        return kNever;
    }

    std::optional<Datum> owner_of(Store& store, const Review& review) const override {
        return kLimitGate.owner_of(store, review);
    }
};

constexpr WholeLimit kWhole;

}  // namespace

const Gate& kLimitGate = kInstance;
const Watcher& kWholeLimit = kWhole;

// One that is not due yet wants no place, and is looked at when a worker comes to it.
Blocker limit_blocker(Store& store, const Row& job) {
    if (!job.has(job::limit_name)) {
        return kUnblocked;
    }
    const WallTime now = pg::now();
    if (job.get(job::run_at) > now || !must_wait(store, job, now)) {
        return kUnblocked;
    }
    request_review(store, review_for(job));
    return kLimit;
}

bool start_within_limit(Store& store, Row& job, const Transition& start, StartTime time) {
    const std::string_view name = job.get(job::limit_name);
    const MaybeKey key = job.find(job::limit_key);
    return table::with_key_locked(Table::limits, name, key.value_or(""), [&] {
        const auto limit = find_limit(store, name);
        const WallTime now = *start.next.started_at;
        const Places places = count_places(store, limit, key, now);
        if (places.free() <= 0 || is_out_of_turn(store, job, now, places.free()) ||
            (limit && limit->find(limit::max_running) == 1 &&
             passes_blocked_rival(store, job, now))) {
            return false;
        }
        carry_out(store, job, time == StartTime::as_given ? start : put_off(start, pg::now()));
        note_start(store, limit, job, places);
        return true;
    });
}

}  // namespace recur::gates
