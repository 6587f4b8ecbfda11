// Runs: a first job with the steps that it, and they, declare. gates/step_gate.h moves them along.
//
// A first job with steps stands for its run once it has ended itself: `run_state` and
// `run_finished_at` are set on its row, and on no other.
#pragma once

#include "gates/store.h"

namespace recur::runs {

using namespace gates;

constexpr int kMostSteps = 1000;
constexpr int kMostJobsInRun = 100000;

struct StepDeclaration {
    std::string_view name;
    Datum after;  // text[]
    bool always;
    std::optional<Datum> for_each;  // jsonb[]
};

// Adds a step to the run of a running job. Its jobs take their options from `definition`.
void declare_step(Store& store, const Row& declarer, const StepDeclaration& declared,
                  const Row& definition);

// Drops the steps of a job that starts again from the top, and opens the run of a first job that
// has some.
extern const Watcher& kDeclaredSteps;

// Deletes a job, and a first job with its steps.
void erase(Store& store, const Row& job);

// How many jobs erase() would take along with a row of history.
int count_step_jobs(Store& store, const Row& row);

}  // namespace recur::runs
