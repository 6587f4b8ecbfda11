// The life of a run with steps, as one pure function. Standard library only.
//
// A first job stands for its run once it has ended itself, and only then has a RunState:
//
//     none --open--> running --end--> succeeded, failed or cancelled
//                      ^  ^                    |  |
//                      |  +------resume--------+  |
//                  give_turn                      |
//                      |                          |
//                awaiting_turn <--resume_in_turn--+
#pragma once

#include "job/transition.h"

namespace recur::jobs {

enum class RunState : uint8_t { none, awaiting_turn, running, succeeded, failed, cancelled };

// As recur.jobs.run_state has them.
constexpr std::array<std::string_view, 6> kRunStateNames{"",          "pending", "running",
                                                         "succeeded", "failed",  "cancelled"};

constexpr std::string_view name_of(RunState state) {
    return kRunStateNames[static_cast<int>(state)];
}

struct RunLife {
    RunState state = RunState::none;
    std::optional<WallTime> finished_at;
};

enum class RunEvent : uint8_t {
    open,            // its first job has ended, and has declared steps
    withdraw,        // its first job is to run again
    resume,          // a job of it has been retried or marked done
    resume_in_turn,  // the same, where its schedule decides when it may go on
    give_turn,
    succeed,  // these three once all its jobs have ended
    fail,
    cancel,
};

// Nothing if the event cannot happen to the run as it is.
std::optional<RunLife> run_transition(const RunLife& run, RunEvent event, WallTime now);

}  // namespace recur::jobs
