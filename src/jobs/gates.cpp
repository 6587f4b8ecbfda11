#include "jobs/gates.h"

#include "jobs/limit_gate.h"
#include "jobs/step_gate.h"
#include "jobs/turn_gate.h"

namespace recur::jobs {
namespace {

// A run must be seen to have ended before its schedule's turn passes on, so steps come first.
constexpr std::array kGates{&kStepGate, &kTurnGate, &kKeyGate, &kLimitGate, &kWholeLimitGate};

// After a row that cannot be written.
constexpr Duration kErrorPause = 60s;

}  // namespace

const Gate* find_gate(std::string_view action) {
    const auto* found = std::find_if(kGates.begin(), kGates.end(),
                                     [&](const Gate* gate) { return gate->action == action; });
    return found != kGates.end() ? *found : nullptr;
}

WallTime review_gate(Store& store, const Review& review) {
    WallTime again = kNever;
    const bool written =
        contain_errors(store, 0, [&](Store& own) { again = review.gate->review(own, review); });
    return written ? again : pg::now() + kErrorPause;
}

Blocker enter_gates(Store& store, const Row& before, const Row& job) {
    const bool was_running = is(before, State::running);
    const bool has_run = was_running && same_value(job::attempt, job, before);
    const Blocker first = job.has(job::run_id) ? step_blocker(store, job, was_running)
                                               : turn_blocker(store, job, has_run);
    return first != Blocker::none ? first : limit_blocker(store, job);
}

void leave_gates(Store& store, const Row& before, const Row& job) {
    for (const Gate* gate : kGates) {
        if (gate->on_leave != nullptr) {
            gate->on_leave(store, before, job);
        }
    }
}

void review_all_gates(Store& store) {
    for (const Gate* gate : kGates) {
        if (gate->note_all != nullptr) {
            gate->note_all(store);
        }
    }
    store.run_reviews();
}

}  // namespace recur::jobs
