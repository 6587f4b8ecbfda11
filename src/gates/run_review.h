// Works out from the rows how a run's steps stand, and releases, skips or brings back their jobs
// accordingly. It keeps no count, so a retry or a cancel needs no code of its own here. The caller
// has the run's first job locked, which keeps other reviews out.
//
// A step's row says whether it is over, and names in `awaits` one step in front of it that is not.
// So when a step ends, only those that await it need a look, and each of them starts or awaits
// another. Whatever else happens to a step, such as a failure, has the whole run reviewed.
#pragma once

#include "gates/store.h"

namespace recur::gates {

constexpr Blocker kStep = "step";

// For a step's `awaits`, until the job that has declared it has ended.
constexpr std::string_view kDeclarer{"", 0};

inline bool awaits_turn(const Row& first) {
    return first.find(job::run_state) == name_of(RunState::awaiting_turn);
}

// Returns when it must be repeated.
WallTime review_run(Store& store, Row& first);

// The same after a job of one step has ended. Nothing if the whole run needs a review.
std::optional<WallTime> review_run_from(Store& store, Row& first, std::string_view step);

}  // namespace recur::gates
