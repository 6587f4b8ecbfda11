// What a schedule's jobs take from it.
#pragma once

#include "job/job.h"

namespace recur::schedules {

using table::Row;

// The job for an occurrence, or for a time that someone has asked for by hand.
Row job_for(const Row& schedule, WallTime occurrence, bool manual);

// Gives a pending job its schedule's present definition, and if it has not started, `run_at`.
void adopt_definition(Row& job, const Row& schedule, std::optional<WallTime> run_at = std::nullopt);

// A first job that has committed steps keeps its definition, so that a run has one owner. So does
// one that is part-way through its command.
bool follows_schedule(table::Store& store, const Row& job);

// How long after its occurrence each job of the schedule is due.
Duration spread_offset(const Row& schedule);

}  // namespace recur::schedules
