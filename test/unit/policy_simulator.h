// A server in miniature around launcher::policy::decide(): jobs, workers that start, work, idle and
// leave, and others who take worker slots. Time moves in ticks. As in the real server, the launcher
// runs only when its alarm rings or the protocol of ipc/dispatch.h wakes it.
#pragma once

#include <deque>
#include <list>
#include <random>
#include <utility>
#include <vector>

#include "launcher/policy.h"

namespace simulator {

using namespace recur;
namespace policy = launcher::policy;

constexpr Duration kTick = 10ms;
constexpr Duration kStartUp = 20ms;
constexpr Duration kLinger = 10s;

struct Lane {
    policy::Lane state;
    Duration job_length = kTick;
    std::deque<WallTime> jobs;  // when each is due, in order
    bool is_endless = false;

    Duration served = 0s;  // worker time spent on its jobs
    Duration waited = 0s;  // since a job was due, and none began
    int started = 0;       // workers
};

struct Worker {
    Lane* lane;
    policy::Activity activity;
    SteadyTime until;  // the end of its start, job or exit
    SteadyTime connected_at{};
    SteadyTime active_at{};
    bool is_retired = false;
    bool may_yield = false;
};

class Server {
public:
    std::deque<Lane> lanes;
    std::list<Worker> workers;
    policy::Limits limits{4, 2, 8};
    policy::Now now{WallTime{1h}, SteadyTime{1h}};
    policy::Decision decision;
    int rounds = 0;

    Lane& add_lane(WorkerKind kind, uint32_t role, Duration job_length) {
        Lane& lane = lanes.emplace_back();
        lane.state.kind = kind;
        lane.state.role = role;
        lane.state.left_at = now.steady - kHeadStart;
        lane.job_length = job_length;
        return lane;
    }

    // A commit.
    void enqueue(Lane& lane, Duration delay) {
        const WallTime due_at = now.wall + delay;
        lane.jobs.insert(std::upper_bound(lane.jobs.begin(), lane.jobs.end(), due_at), due_at);
        is_woken_ = is_woken_ || count_workers(lane) == 0;
        call_for_help(lane);
    }

    [[nodiscard]] WallTime due_at(const Lane& lane) const {
        return lane.is_endless ? kLongAgo : lane.jobs.empty() ? kNever : lane.jobs.front();
    }
    [[nodiscard]] bool is_due(const Lane& lane) const { return due_at(lane) <= now.wall; }

    template <typename Predicate>
    [[nodiscard]] int count(Predicate matches) const {
        return static_cast<int>(std::count_if(workers.begin(), workers.end(), matches));
    }
    [[nodiscard]] int count_workers(const Lane& lane) const {
        return count([&](const Worker& worker) { return worker.lane == &lane; });
    }
    [[nodiscard]] int count_workers(WorkerKind kind) const {
        return count([&](const Worker& worker) { return worker.lane->state.kind == kind; });
    }
    [[nodiscard]] int count_executors_of(uint32_t role) const {
        return count([&](const Worker& worker) {
            return worker.lane->state.kind == WorkerKind::executor &&
                   worker.lane->state.role == role;
        });
    }

    void tick() {
        now = {now.wall + kTick, now.steady + kTick};
        for (Lane& lane : lanes) {
            lane.waited = is_due(lane) ? lane.waited + kTick : 0s;
        }
        for (auto worker = workers.begin(); worker != workers.end();) {
            worker = step(*worker) ? std::next(worker) : workers.erase(worker);
        }
        if (std::exchange(is_woken_, false) || now.steady >= alarm_at_) {
            run_launcher();
        }
    }

    void run(Duration duration) {
        for (const SteadyTime end = now.steady + duration; now.steady < end;) {
            tick();
        }
    }

private:
    using Activity = policy::Activity;

    void call_for_help(const Lane& lane) {
        const int spare = count([&](const Worker& worker) {
            return worker.lane == &lane && worker.activity == Activity::idle && !worker.is_retired;
        });
        is_woken_ = is_woken_ || (spare == 0 && lane.state.kind == WorkerKind::executor &&
                                  lane.state.plan.alarm_at > std::max(due_at(lane), now.wall));
    }

    bool agrees_to_yield(const Worker& worker) {
        const bool yields = worker.may_yield && yields_wanted_ > 0;
        yields_wanted_ -= static_cast<int>(yields);
        return yields;
    }

    void begin_job(Worker& worker) {
        Lane& lane = *worker.lane;
        if (!lane.is_endless) {
            lane.jobs.pop_front();
        }
        lane.waited = 0s;
        worker.activity = Activity::busy;
        worker.until = now.steady + lane.job_length;
        call_for_help(lane);
    }

    // False once it has gone.
    bool step(Worker& worker) {
        Lane& lane = *worker.lane;
        const Activity was = worker.activity;
        if (was == Activity::busy) {
            lane.served += kTick;
            worker.active_at = now.steady;
        }
        if (now.steady < worker.until) {
            return true;
        }
        if (was == Activity::leaving) {
            lane.state.left_at = now.steady;
            is_woken_ = true;
            return false;
        }
        if (was == Activity::starting) {
            worker.connected_at = worker.active_at = now.steady;
        }
        const bool may_yield_now =
            is_due(lane)
                ? was == Activity::busy && now.steady - worker.connected_at >= kShortestTurn
                : was != Activity::idle;
        if (worker.is_retired || (may_yield_now && agrees_to_yield(worker)) ||
            (!is_due(lane) && now.steady - worker.active_at > kLinger)) {
            worker.activity = Activity::leaving;
            worker.until = now.steady + kTick;
        } else if (is_due(lane)) {
            begin_job(worker);
        } else {
            worker.activity = Activity::idle;
            is_woken_ = is_woken_ || (was != Activity::idle && decision.lanes_wait);
        }
        return true;
    }

    void run_launcher() {
        rounds++;
        std::vector<policy::Lane*> states;
        for (Lane& lane : lanes) {
            lane.state.due_at = due_at(lane);
            states.push_back(&lane.state);
        }
        std::vector<policy::Worker> copies;
        for (const Worker& worker : workers) {
            const bool is_leaving = worker.is_retired && worker.activity != Activity::busy;
            copies.push_back({&worker.lane->state, is_leaving ? Activity::leaving : worker.activity,
                              worker.active_at, worker.is_retired});
        }
        decision = policy::decide({copies.data(), static_cast<int>(copies.size())},
                                  {states.data(), static_cast<int>(states.size())}, limits, now);
        auto copy = copies.begin();
        for (Worker& worker : workers) {
            worker.is_retired = worker.is_retired || copy->plan.retire;
            worker.may_yield = copy++->plan.may_yield;
        }
        for (Lane& lane : lanes) {
            lane.state.expected = 0;
            for (int i = 0; i < lane.state.plan.starts; i++) {
                workers.push_back({&lane, Activity::starting, now.steady + kStartUp});
                lane.started++;
                is_woken_ = true;  // the postmaster tells of the start
            }
        }
        yields_wanted_ = decision.yields;
        alarm_at_ = now.steady + decision.sleep;
    }

    bool is_woken_ = true;
    SteadyTime alarm_at_{};
    int yields_wanted_ = 0;
};

}  // namespace simulator
