#include "jobs/turns.h"

#include "jobs/requests.h"
#include "jobs/schedule.h"

namespace recur::store {
namespace {

// Columns of jobs::unfinished.
constexpr int kSchedule = 1;
constexpr int kHeld = 2;
constexpr int kUrgent = 3;

// The lowest goes first.
struct Rank {
    bool regular;
    WallTime run_at;
    int64 id;

    bool operator<(const Rank& other) const {
        return std::tie(regular, run_at, id) < std::tie(other.regular, other.run_at, other.id);
    }
};

// An urgent job in back-off does not keep out one that is due. A regular job keeps its place.
Rank rank_of(const Row& job) {
    const bool urgent = job.get(jobs::urgent);
    return {!urgent, urgent ? job.get(jobs::run_at) : kLongAgo, job.get(jobs::id)};
}

class Settlement {
public:
    Settlement(Store& store, const Row& schedule, Wait wait)
        : store_(store),
          schedule_(schedule),
          id_(schedule.get(schedules::id)),
          paused_(schedule.get(schedules::paused)),
          wait_(wait) {}

    [[nodiscard]] bool complete() const { return complete_; }

    void free_all_that_may_run() {
        const auto release_each = [&](Row& job) {
            set_held(job, false);
            return Next::go_on;
        };
        if (!paused_) {
            store_.for_each(jobs::unfinished, {equal(kSchedule, id_), equal(kHeld, true)},
                            release_each);
            return;
        }
        store_.for_each(jobs::unfinished,
                        {equal(kSchedule, id_), equal(kHeld, true), equal(kUrgent, true)},
                        release_each);
        store_.for_each(jobs::unfinished,
                        {equal(kSchedule, id_), equal(kHeld, false), equal(kUrgent, false)},
                        [&](Row& job) {
                            set_held(job, true);
                            return Next::go_on;
                        });
    }

    // Returns whether the schedule has any unfinished job.
    bool free_one() {
        bool any_free = false;
        bool any_held = false;
        // The free jobs come first in the index, and then the oldest held one.
        store_.for_each(jobs::unfinished, {equal(kSchedule, id_)}, [&](const Row& job) {
            consider(job);
            (job.get(jobs::held) ? any_held : any_free) = true;
            return any_held ? Next::stop : Next::go_on;
        });
        if (any_held) {
            consider_held_urgent_jobs();
        }
        if (any_free) {
            hold_all_but_the_best();
        }
        if (any_held && best_ && !running_ && complete_) {
            release_the_best();
        }
        return any_free || any_held;
    }

private:
    void consider(const Row& job) {
        if (is(job, state::running)) {
            running_ = true;
        } else if ((!paused_ || job.get(jobs::urgent)) && (!best_ || rank_of(job) < *best_)) {
            best_ = rank_of(job);
        }
    }

    void consider_held_urgent_jobs() {
        const WallTime now = pg::now();
        store_.for_each(jobs::unfinished,
                        {equal(kSchedule, id_), equal(kHeld, true), equal(kUrgent, true)},
                        [&](const Row& job) {
                            consider(job);
                            return job.get(jobs::run_at) <= now ? Next::stop : Next::go_on;
                        });
    }

    void hold_all_but_the_best() {
        store_.for_each(jobs::unfinished, {equal(kSchedule, id_), equal(kHeld, false)},
                        [&](Row& job) {
                            if (running_ || !best_ || best_->id != job.get(jobs::id)) {
                                set_held(job, true);
                            }
                            // It may have been claimed since the first look.
                            running_ = running_ || is(job, state::running);
                            return Next::go_on;
                        });
    }

    // If it has ended meanwhile, whoever ended it found the schedule locked and left a request.
    void release_the_best() {
        if (auto job = find_job(store_, best_->id)) {
            set_held(*job, false);
        }
    }

    void set_held(Row& job, bool held) {
        const auto needs_change = [&] {
            return is(job, state::pending) && job.get(jobs::held) != held;
        };
        if (!needs_change()) {
            return;
        }
        const Lock lock = store_.lock(job, wait_);
        complete_ = complete_ && lock != Lock::busy;
        if (lock == Lock::taken && needs_change()) {
            job.set(jobs::held, held);
            // The definition may have changed while an earlier attempt ran.
            adopt_definition(job, schedule_);
            save_job(store_, job);
        }
    }

    Store& store_;
    const Row& schedule_;
    int64 id_;
    bool paused_;
    Wait wait_;
    bool complete_ = true;
    bool running_ = false;
    std::optional<Rank> best_;
};

bool cancel_held_jobs(Store& store, int64 schedule_id) {
    bool complete = true;
    store.for_each(jobs::unfinished, {equal(kSchedule, schedule_id), equal(kHeld, true)},
                   [&](Row& job) {
                       const Lock lock = store.lock(job, Wait::no);
                       complete = complete && lock != Lock::busy;
                       if (lock == Lock::taken && job.get(jobs::held)) {
                           end_job_quietly(store, job, state::cancelled);
                       }
                       return Next::go_on;
                   });
    return complete;
}

}  // namespace

bool settle(Store& store, Row& schedule, Wait wait) {
    Settlement settlement(store, schedule, wait);
    bool must_wait = false;
    if (runs_one_at_a_time(schedule)) {
        must_wait = settlement.free_one() && schedule.get(schedules::overlap) == overlap::wait;
    } else {
        settlement.free_all_that_may_run();
    }
    if (schedule.get(schedules::waiting) && !must_wait) {
        schedule.set(schedules::waiting, false);
        save_schedule(store, schedule);
    }
    return settlement.complete();
}

bool try_settle(Store& store, int64 schedule_id) {
    auto schedule = find_schedule(store, schedule_id);
    const Lock lock = schedule ? store.lock(*schedule, Wait::no) : Lock::gone;
    if (lock == Lock::gone) {
        return cancel_held_jobs(store, schedule_id);
    }
    return lock == Lock::taken && settle(store, *schedule, Wait::no);
}

void pass_turn(Store& store, int64 schedule_id) {
    if (!try_settle(store, schedule_id)) {
        request_settle(store, schedule_id);
    }
}

}  // namespace recur::store
