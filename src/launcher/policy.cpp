#include "launcher/policy.h"

#include <optional>
#include <tuple>

namespace recur::launcher::policy {
namespace {

using Kind = WorkerKind;

enum class Obstacle { role_cap, kind_limit, job_slots, slots };

bool is_leaving(const Worker& worker) {
    return worker.activity == Activity::leaving || worker.activity == Activity::giving_up ||
           (worker.activity == Activity::idle && worker.plan.retire);
}

bool stays(const Worker& worker) {
    return !is_leaving(worker) && !worker.is_retired && !worker.plan.retire;
}

bool is_spare(const Worker& worker) { return worker.activity == Activity::idle && stays(worker); }

bool could_use_worker(const Lane& lane) {
    return lane.is_open &&
           (lane.kind == Kind::executor ? !lane.plan.has_spare : lane.plan.workers == 0);
}

// Whether the workers of `other` are part of the obstacle that `lane` has met.
bool contributes(const Lane& other, Obstacle obstacle, const Lane& lane) {
    if (obstacle == Obstacle::job_slots) {
        return other.kind != Kind::scheduler;
    }
    return obstacle == Obstacle::slots ||
           (other.kind == lane.kind &&
            (obstacle == Obstacle::kind_limit || other.role == lane.role));
}

void retire(Worker& worker) {
    worker.plan.retire = true;
    worker.lane->plan.staying--;
}

class Decider {
public:
    Decider(Span<Worker> workers, Span<Lane*> lanes, const Limits& limits, Now now)
        : workers_(workers), lanes_(lanes), limits_(limits), now_(now) {}

    Decision run() {
        decision_.usable_executors = std::min(job_slots(), limits_.max_executors);
        count_workers();
        Lane** const others = std::partition(lanes_.begin(), lanes_.end(),
                                             [&](const Lane* lane) { return is_due(*lane); });
        std::for_each(lanes_.begin(), others, [&](Lane* lane) { note_wait(*lane); });
        std::sort(lanes_.begin(), others, [](const Lane* left, const Lane* right) {
            return std::tie(left->plan.staying, left->waiting_since) <
                   std::tie(right->plan.staying, right->waiting_since);
        });
        std::for_each(lanes_.begin(), others, [&](Lane* lane) { serve(*lane); });
        std::for_each(others, lanes_.end(), [&](Lane* lane) { lane->waiting_since = {}; });
        for (Lane* lane : lanes_) {
            look_ahead(*lane);
            lane->plan.alarm_at = lane->plan.has_spare ? kNever : lane->due_at;
        }
        leave_slots_for_others();
        return decision_;
    }

private:
    void wake_within(Duration duration) {
        decision_.sleep = std::clamp<Duration>(duration, 0s, decision_.sleep);
    }

    int& alive(Kind kind) {
        return kind == Kind::executor    ? executors_
               : kind == Kind::scheduler ? schedulers_
                                         : companions_;
    }
    [[nodiscard]] int free_slots() const {
        return limits_.slots - executors_ - schedulers_ - companions_;
    }

    // One slot is left for a scheduler, so that slow jobs cannot keep it out.
    [[nodiscard]] int job_slots() const { return std::max(limits_.slots - 1, 1); }

    // Companions wait for others' servers, and must not crowd out the executors meanwhile.
    [[nodiscard]] int limit_of(Kind kind) const {
        return kind == Kind::executor    ? decision_.usable_executors
               : kind == Kind::scheduler ? limits_.max_schedulers
                                         : std::max(limits_.slots / 2, 1);
    }

    void count_workers() {
        for (Lane* lane : lanes_) {
            lane->plan = {};
        }
        int executors_staying = 0;
        for (Worker& worker : workers_) {
            Lane& lane = *worker.lane;
            worker.plan = {};
            // The setting may have been lowered.
            worker.plan.retire = stays(worker) && lane.kind == Kind::executor &&
                                 ++executors_staying > limits_.max_executors;
            alive(lane.kind)++;
            lane.plan.workers++;
            lane.plan.staying += static_cast<int>(stays(worker));
            lane.plan.has_spare = lane.plan.has_spare || worker.activity == Activity::giving_up ||
                                  (stays(worker) && worker.activity != Activity::busy);
        }
    }

    // Some changes send no wake-up, so every database sees a scheduler now and then.
    [[nodiscard]] Duration until_revisit(const Lane& lane) const {
        if (lane.kind != Kind::scheduler) {
            return kLongestSleep;
        }
        return lane.left_at == SteadyTime{} ? 0s : lane.left_at + kLongestSleep - now_.steady;
    }

    [[nodiscard]] bool is_due(const Lane& lane) const {
        return could_use_worker(lane) && (lane.due_at <= now_.wall || until_revisit(lane) <= 0s);
    }

    // A lane goes to the back of the line whenever it has had a worker.
    void note_wait(Lane& lane) const {
        // A revisit stays due if the scheduler leaves before it has looked.
        lane.due_at = lane.due_at <= now_.wall ? lane.due_at : kLongAgo;
        if (lane.plan.staying > 0 || lane.waiting_since <= lane.left_at) {
            lane.waiting_since = now_.steady;
        }
    }

    [[nodiscard]] bool is_at_role_cap(const Lane& lane) const {
        if (lane.role_cap == 0) {
            return false;
        }
        int executors = 0;
        for (const Lane* other : lanes_) {
            executors += contributes(*other, Obstacle::role_cap, lane) ? other->plan.workers : 0;
        }
        return executors >= lane.role_cap;
    }

    std::optional<Obstacle> find_obstacle(const Lane& lane) {
        if (is_at_role_cap(lane)) {
            return Obstacle::role_cap;
        }
        if (alive(lane.kind) >= limit_of(lane.kind)) {
            return Obstacle::kind_limit;
        }
        if (lane.kind != Kind::scheduler && executors_ + companions_ >= job_slots()) {
            return Obstacle::job_slots;
        }
        return free_slots() <= 0 ? std::optional(Obstacle::slots) : std::nullopt;
    }

    void start(Lane& lane) {
        alive(lane.kind)++;
        lane.plan.starts++;
        lane.plan.workers++;
        lane.plan.staying++;
        lane.plan.has_spare = true;
    }

    void serve(Lane& lane) {
        if (now_.steady < lane.not_before) {
            wake_within(lane.not_before - now_.steady);
            return;
        }
        const std::optional<Obstacle> obstacle = find_obstacle(lane);
        if (!obstacle) {
            start(lane);
            return;
        }
        decision_.lanes_wait = true;
        is_crowded_ = is_crowded_ || obstacle != Obstacle::role_cap;
        const bool lacks_slot = obstacle == Obstacle::slots || obstacle == Obstacle::job_slots ||
                                lane.kind == Kind::companion ||
                                (obstacle == Obstacle::kind_limit && lane.kind == Kind::executor &&
                                 executors_ < limits_.max_executors);
        if (lacks_slot) {
            wake_within(kBlockedPause);
        }
        if (count_on_leaver(lane, *obstacle)) {
            return;
        }
        decision_.short_of_slots = decision_.short_of_slots || lacks_slot;
        if (!retire_idle_worker(lane, *obstacle)) {
            ask_for_yield(lane, *obstacle);
        }
    }

    bool count_on_leaver(const Lane& lane, Obstacle obstacle) {
        Worker* leaver = std::find_if(workers_.begin(), workers_.end(), [&](const Worker& worker) {
            return is_leaving(worker) && !worker.plan.is_replaced &&
                   contributes(*worker.lane, obstacle, lane);
        });
        if (leaver != workers_.end()) {
            leaver->plan.is_replaced = true;
        }
        return leaver != workers_.end();
    }

    // Sets the alarm if it has not.
    bool has_idled(const Worker& worker, Duration pause) {
        const Duration left = worker.active_at + pause - now_.steady;
        if (left > 0s) {
            wake_within(left);
        }
        return left <= 0s;
    }

    // One that waits for a permit has work, and gets no permit unless it stays for its turn.
    bool may_take_idle(const Lane& taker, const Worker& worker) {
        if (worker.lane->plan.staying > 1) {
            return true;
        }
        if (taker.plan.staying > 0) {
            return has_idled(worker, kShortPause);
        }
        return !worker.waits_for_permit || has_idled(worker, kShortestTurn);
    }

    // The one whose lane will miss it last.
    template <typename Predicate>
    Worker* pick_idle_worker(Predicate is_candidate) {
        const auto rank = [](const Worker& worker) {
            return std::tuple(worker.lane->due_at, worker.lane->plan.staying,
                              SteadyTime{} - worker.active_at);
        };
        Worker* best = nullptr;
        for (Worker& worker : workers_) {
            if (is_spare(worker) && is_candidate(worker) &&
                (best == nullptr || rank(worker) > rank(*best))) {
                best = &worker;
            }
        }
        return best;
    }

    bool retire_idle_worker(const Lane& taker, Obstacle obstacle) {
        Worker* idle = pick_idle_worker([&](const Worker& worker) {
            return contributes(*worker.lane, obstacle, taker) && may_take_idle(taker, worker);
        });
        if (idle != nullptr) {
            retire(*idle);
            idle->plan.is_replaced = true;
        }
        return idle != nullptr;
    }

    // A lane with no worker may take anyone's. Otherwise the move must make the shares more even.
    void ask_for_yield(const Lane& taker, Obstacle obstacle) {
        bool found = false;
        for (Worker& worker : workers_) {
            if (stays(worker) && contributes(*worker.lane, obstacle, taker) &&
                (taker.plan.staying == 0 || worker.lane->plan.staying >= taker.plan.staying + 2)) {
                found = worker.plan.may_yield = true;
            }
        }
        decision_.yields += static_cast<int>(found);
    }

    // A scheduler costs more to start than an executor, so it gives up only the very last slot.
    static int slots_to_leave(Kind kind) { return kind == Kind::scheduler ? 1 : kSlotsForOthers; }

    // Not while others are waiting, or one of its workers has only just left.
    bool try_start_early(Lane& lane) {
        const bool may_start = lane.is_open && !is_crowded_ && now_.steady >= lane.not_before &&
                               now_.steady >= lane.left_at + kHeadStart &&
                               free_slots() > slots_to_leave(lane.kind) && !find_obstacle(lane);
        if (may_start) {
            start(lane);
        }
        return may_start;
    }

    // Starts workers ahead of their work, or sets the alarm.
    void look_ahead(Lane& lane) {
        while (lane.kind == Kind::executor && lane.plan.workers < lane.expected &&
               try_start_early(lane)) {
        }
        if (!could_use_worker(lane) || is_due(lane)) {
            return;
        }
        wake_within(until_revisit(lane));
        const WallTime early = add(lane.due_at, -kHeadStart);
        if (lane.plan.workers == 0 && early > now_.wall) {
            wake_within(time_until(early, now_.wall, kLongestSleep));
        } else if (lane.plan.workers > 0 || !try_start_early(lane)) {
            wake_within(time_until(lane.due_at, now_.wall, kLongestSleep));
        }
    }

    void leave_slots_for_others() {
        if (executors_ + schedulers_ + companions_ == 0) {
            return;
        }
        int will_be_free = free_slots();
        for (const Worker& worker : workers_) {
            will_be_free += static_cast<int>(is_leaving(worker) && !worker.plan.is_replaced);
        }
        // A worker that goes idle tells the launcher only while lanes wait.
        wake_within(free_slots() < kSlotsForOthers ? kShortPause : kSlotCheck);
        for (const Kind kind : {Kind::executor, Kind::companion, Kind::scheduler}) {
            while (will_be_free < slots_to_leave(kind)) {
                Worker* idle = pick_idle_worker([&](const Worker& worker) {
                    return worker.lane->kind == kind && !worker.waits_for_permit &&
                           has_idled(worker, kShortPause);
                });
                if (idle == nullptr) {
                    break;
                }
                retire(*idle);
                will_be_free++;
            }
        }
    }

    Span<Worker> workers_;
    Span<Lane*> lanes_;
    Limits limits_;
    Now now_;
    int executors_ = 0;  // these three include the workers to start
    int schedulers_ = 0;
    int companions_ = 0;
    bool is_crowded_ = false;  // a lane waits for a place that any other could take
    Decision decision_;
};

}  // namespace

Decision decide(Span<Worker> workers, Span<Lane*> lanes, const Limits& limits, Now now) {
    return Decider(workers, lanes, limits, now).run();
}

}  // namespace recur::launcher::policy
