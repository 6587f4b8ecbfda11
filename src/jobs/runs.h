// Runs: a first job with the steps that it, and they, declare. jobs/step_gate.h moves them along.
//
// A first job with steps stands for its run once it has ended itself: `run_state` and
// `run_finished_at` are set on its row, and on no other.
#pragma once

#include "jobs/job.h"

namespace recur::jobs {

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

// For a job that has committed by itself, and then failed.
void drop_steps_of_attempt(Store& store, const Row& job);

void erase_steps(Store& store, int64 run_id);

// How many jobs erase_job() would take along with a row of history.
int count_step_jobs(Store& store, const Row& row);

// For a first job that is about to be written as finished, or as pending again.
void set_run_state(Store& store, Row& first);

// All the jobs of a run with steps have ended. Its first job is locked.
void end_run(Store& store, Row& first, State state);

// What follows the end of any run.
void after_run(Store& store, const Row& first);

struct Cancelled {
    bool any = false;
    bool is_left = false;  // a job is still to end
};

// Cancels the unfinished jobs of a run, but for those of its `always` steps.
Cancelled cancel_steps(Store& store, const Row& first, Wait wait);

// For a schedule that is being removed: its runs that were retried and still wait for their turn.
void cancel_retried_runs(Store& store, int64 schedule_id);

// recur.cancel() and recur.retry(), for any job. `check` sees the row before each lock on it.
bool cancel(Store& store, Row& job, void (*check)(const Row&));
bool retry(Store& store, Row& job, void (*check)(const Row&));

}  // namespace recur::jobs
