// The worker policy, driven through seeded mixes of owners, databases and slots.
#include <string>

#include "policy_simulator.h"
#include "tap.h"

namespace {

using namespace simulator;
using policy::Activity;

constexpr int kMixes = 1000;
constexpr Duration kLongestJob = 200ms;

// The time that it takes to replace one worker with another.
constexpr Duration kHandOver = kStartUp + 4 * kTick;

struct Mix {
    std::mt19937 random;
    std::string name;
    Server server;

    explicit Mix(int seed) : random(seed), name("seed " + std::to_string(seed)) {
        server.limits = {between(1, 6), between(2, 3), between(1, 10)};
    }

    int between(int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); }
    Duration up_to(Duration longest) {
        return between(1, static_cast<int>(longest / kTick)) * kTick;
    }

    // Role 1 may have a cap, and lanes in several databases.
    void add_lanes() {
        const int cap = between(0, 2);
        for (int databases = between(1, 3); databases > 0; databases--) {
            server.add_lane(WorkerKind::scheduler, 0, kTick);
            for (int role = between(1, 3); role > 0; role--) {
                server.add_lane(WorkerKind::executor, role, up_to(kLongestJob)).state.role_cap =
                    role == 1 ? cap : 0;
            }
        }
    }

    // Mostly single jobs, some of them for later, and now and then a burst.
    void maybe_enqueue() {
        if (between(1, 25) == 1) {
            Lane& lane = server.lanes[between(0, static_cast<int>(server.lanes.size()) - 1)];
            const Duration delay = between(0, 2) == 0 ? up_to(2s) : 0s;
            const bool is_burst = lane.state.kind == WorkerKind::executor && between(1, 5) == 1;
            for (int jobs = is_burst ? 30 : 1; jobs > 0; jobs--) {
                server.enqueue(lane, delay);
            }
            lane.state.expected = delay > 0s ? between(0, 4) : 0;
        }
    }
};

bool is_capped(const Server& server, const Lane& lane) {
    return lane.state.role_cap != 0 &&
           server.count_executors_of(lane.state.role) >= lane.state.role_cap;
}

// Worked out here without the policy's help.
bool has_room(const Server& server, const Lane& lane) {
    const policy::Limits& limits = server.limits;
    const int of_its_kind = server.count_workers(lane.state.kind);
    if (static_cast<int>(server.workers.size()) >= limits.slots) {
        return false;
    }
    if (lane.state.kind == WorkerKind::scheduler) {
        return server.count_workers(lane) == 0 && of_its_kind < limits.max_schedulers;
    }
    return !is_capped(server, lane) && of_its_kind < limits.max_executors &&
           (of_its_kind == 0 || of_its_kind < limits.slots - 1);
}

// For how long a condition has held without a break.
struct Stretch {
    Duration length = 0s;
    Duration after(bool holds) { return length = holds ? length + kTick : 0s; }
};

TEST(every_due_lane_has_someone_who_wakes_for_it) {
    for (int seed = 0; seed < kMixes; seed++) {
        Mix mix(seed);
        Server& server = mix.server;
        mix.add_lanes();
        std::vector<Stretch> ignored(server.lanes.size());
        const Duration all_turns =
            static_cast<int>(server.lanes.size()) * (kShortestTurn + kLongestJob + kHandOver);
        bool is_prompt = true;
        bool is_served = true;
        for (int tick = 0; tick < 400; tick++) {
            mix.maybe_enqueue();
            server.tick();
            for (size_t i = 0; i < server.lanes.size(); i++) {
                const Lane& lane = server.lanes[i];
                const bool help_is_coming = server.count([&](const Worker& worker) {
                    return worker.lane == &lane && worker.activity != Activity::busy;
                }) > 0;
                is_prompt &= ignored[i].after(server.is_due(lane) && !help_is_coming &&
                                              has_room(server, lane)) <= kTick;
                is_served &= lane.waited <= all_turns;
            }
        }
        CHECK(is_prompt, mix.name);
        CHECK(is_served, mix.name);
    }
}

TEST(no_executor_idles_while_a_job_could_use_it) {
    for (int seed = 0; seed < kMixes; seed++) {
        Mix mix(seed);
        Server& server = mix.server;
        mix.add_lanes();
        Stretch wasted;
        bool holds = true;
        for (int tick = 0; tick < 400; tick++) {
            mix.maybe_enqueue();
            server.tick();
            const bool a_job_waits =
                std::any_of(server.lanes.begin(), server.lanes.end(), [&](const Lane& lane) {
                    return lane.state.kind == WorkerKind::executor && server.is_due(lane) &&
                           !is_capped(server, lane);
                });
            const int idle = server.count([&](const Worker& worker) {
                return worker.lane->state.kind == WorkerKind::executor &&
                       worker.activity == Activity::idle &&
                       server.now.steady - worker.active_at > policy::kShortPause;
            });
            // A lane takes over one executor at a time.
            holds &=
                wasted.after(a_job_waits && idle > 0) <= server.limits.max_executors * kHandOver;
        }
        CHECK(holds, mix.name);
    }
}

TEST(shares_are_fair) {
    for (int seed = 0; seed < kMixes / 4; seed++) {
        Mix mix(seed);
        Server& server = mix.server;
        const int lanes = mix.between(2, 8);
        const Duration job_length = mix.up_to(kLongestJob);
        // The first has every executor by the time that the others come.
        for (int role = 1; role <= lanes; role++) {
            Lane& lane = server.add_lane(WorkerKind::executor, role, job_length);
            lane.is_endless = true;
            server.enqueue(lane, 0s);
            server.run(role == 1 ? 500ms : mix.up_to(100ms));
        }
        server.run(1s);
        for (Lane& lane : server.lanes) {
            lane.served = 0s;
        }
        constexpr Duration kMeasured = 10s;
        server.run(kMeasured);

        const auto [least, most] = std::minmax_element(
            server.lanes.begin(), server.lanes.end(),
            [](const Lane& left, const Lane& right) { return left.served < right.served; });
        const int executors = server.decision.usable_executors;
        if (lanes <= executors) {
            CHECK(least->served >= executors / lanes * kMeasured, mix.name);
            CHECK(most->served <= (executors + lanes - 1) / lanes * kMeasured, mix.name);
        } else {
            CHECK(least->served > 0s && most->served <= 3 * least->served / 2, mix.name);
        }
    }
}

TEST(no_limit_is_passed_while_others_take_and_free_slots) {
    for (int seed = 0; seed < kMixes; seed++) {
        Mix mix(seed);
        Server& server = mix.server;
        mix.add_lanes();
        const int all_slots = server.limits.slots;
        bool holds = true;
        for (int tick = 0; tick < 200; tick++) {
            if (mix.between(1, 50) == 1) {
                server.limits.slots =
                    mix.between(static_cast<int>(server.workers.size()), all_slots);
            }
            mix.maybe_enqueue();
            server.tick();
            holds &= static_cast<int>(server.workers.size()) <= server.limits.slots &&
                     server.count_workers(WorkerKind::executor) <= server.limits.max_executors &&
                     server.count_workers(WorkerKind::scheduler) <= server.limits.max_schedulers &&
                     server.decision.sleep > 0s;
            for (const Lane& lane : server.lanes) {
                const policy::Lane& state = lane.state;
                holds &= state.kind == WorkerKind::executor || server.count_workers(lane) <= 1;
                holds &=
                    state.role_cap == 0 || server.count_executors_of(state.role) <= state.role_cap;
            }
        }
        CHECK(holds, mix.name);
    }
}

// Two launchers leave six of the default eight slots.
TEST(idle_workers_leave_slots_for_others) {
    Server server;
    server.limits = {4, 2, 6};
    server.enqueue(server.add_lane(WorkerKind::scheduler, 0, kTick), 0s);
    Lane& lane = server.add_lane(WorkerKind::executor, 1, 200ms);
    for (int i = 0; i < 4; i++) {
        server.enqueue(lane, 0s);
    }
    server.run(150ms);
    CHECK(server.workers.size() == 5, "work gets what it needs");
    server.run(1s);
    CHECK(server.workers.size() == 4, "two slots are free again");
    server.limits.slots = 4;
    server.run(policy::kSlotCheck + kHandOver);
    CHECK(server.workers.size() == 2, "and again after others have taken them");

    lane.state.expected = 4;
    server.run(2s);
    CHECK(server.workers.size() == 2, "no worker takes them ahead of its work");
    server.limits.slots = 2;
    server.run(policy::kSlotCheck + kHandOver);
    CHECK(server.count_workers(WorkerKind::scheduler) == 1 && server.workers.size() == 1,
          "the scheduler stays while one slot is free");
}

TEST(a_lane_keeps_its_executor_through_short_pauses) {
    Server server;
    Lane& backlog = server.add_lane(WorkerKind::executor, 1, 50ms);
    Lane& trickle = server.add_lane(WorkerKind::executor, 2, kTick);
    backlog.is_endless = true;
    server.enqueue(backlog, 0s);
    for (int i = 0; i < 50; i++) {
        server.enqueue(trickle, 0s);
        server.run(100ms);
    }
    CHECK(trickle.started == 1, "ten jobs a second");
    server.run(policy::kShortPause + kHandOver);
    CHECK(server.count_workers(backlog) == 4, "a longer pause");
}

TEST(companions_leave_room_for_executors_and_a_scheduler) {
    Server server;
    server.limits.slots = 6;
    for (int database = 0; database < 5; database++) {
        server.add_lane(WorkerKind::companion, 0, 1h).is_endless = true;
    }
    server.run(1s);
    CHECK(server.count_workers(WorkerKind::companion) == 3, "half of the slots");
    CHECK(server.decision.short_of_slots, "the others are reported");

    Lane& jobs = server.add_lane(WorkerKind::executor, 1, 1h);
    Lane& scheduler = server.add_lane(WorkerKind::scheduler, 0, kTick);
    jobs.is_endless = true;
    server.enqueue(jobs, 0s);
    server.run(1s);
    server.enqueue(scheduler, 0s);
    server.run(kHandOver);
    CHECK(server.count_workers(jobs) == 2, "executors");
    CHECK(!server.is_due(scheduler), "a scheduler");
}

TEST(a_companion_gets_one_worker_and_only_for_work) {
    Server server;
    Lane& lane = server.add_lane(WorkerKind::companion, 0, kTick);
    server.run(2 * kLongestSleep);
    CHECK(lane.started == 0, "no work");
    lane.is_endless = true;
    server.enqueue(lane, 0s);
    server.run(1s);
    CHECK(lane.started == 1, "a backlog");
}

TEST(without_work_the_launcher_sleeps) {
    Server server;
    server.add_lane(WorkerKind::executor, 1, kTick);
    server.run(kLongestSleep - 1s);
    CHECK(server.rounds == 1, "no worker, no job");
}

TEST(a_shortage_of_slots_is_reported) {
    for (const int slots : {0, 1, 4, 5, 6}) {
        Server server;
        server.limits.slots = slots;
        server.add_lane(WorkerKind::executor, 1, 50ms).is_endless = true;
        server.run(1s);
        CHECK(server.decision.short_of_slots == (slots < 5), std::to_string(slots) + " slots");
    }
}

}  // namespace
