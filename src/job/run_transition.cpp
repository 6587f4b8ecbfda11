#include "job/run_transition.h"

namespace recur::jobs {

std::optional<RunLife> run_transition(const RunLife& run, RunEvent event, WallTime now) {
    const bool has_ended = run.finished_at.has_value();
    const bool is_open = run.state != RunState::none && !has_ended;
    const auto go_on = [](bool is_allowed, RunState state) {
        return is_allowed ? std::optional(RunLife{state, std::nullopt}) : std::nullopt;
    };
    const auto end = [&](RunState state) {
        return is_open ? std::optional(RunLife{state, now}) : std::nullopt;
    };
    switch (event) {
        case RunEvent::open:
            return go_on(!is_open, RunState::running);
        case RunEvent::withdraw:
            return go_on(run.state != RunState::none, RunState::none);
        case RunEvent::resume:
            return go_on(has_ended, RunState::running);
        case RunEvent::resume_in_turn:
            return go_on(has_ended, RunState::awaiting_turn);
        case RunEvent::give_turn:
            return go_on(run.state == RunState::awaiting_turn, RunState::running);
        case RunEvent::succeed:
            return end(RunState::succeeded);
        case RunEvent::fail:
            return end(RunState::failed);
        case RunEvent::cancel:
            return end(RunState::cancelled);
    }
    return std::nullopt;
}

}  // namespace recur::jobs
