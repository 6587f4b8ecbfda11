// The gate for pause and overlap: which of a schedule's runs may go ahead. Its lock is the
// schedule's row. It deals with first jobs only, and takes a run with unfinished steps as running.
//
// Under `allow` all may. Under `wait` and `forbid` one at a time may: a running one, else a run
// whose steps have been retried, else an urgent job (from trigger_now or retry), else the oldest.
// A pause holds back all but the jobs that someone has asked for by hand.
#pragma once

#include "gates/store.h"
#include "job/options.h"

namespace recur::schedules {

using gates::Store;
using table::Row;

extern const gates::Gate& kTurnGate;
constexpr jobs::Blocker kPause = "pause";
constexpr jobs::Blocker kOverlap = "overlap";

inline bool runs_one_at_a_time(const Row& schedule) {
    return schedule.get(schedule::overlap) != jobs::overlap::allow;
}

bool has_unfinished_run(Store& store, const Row& schedule);

// A review that looks at every job, for a locked schedule that has been changed. False if it met a
// locked job and was not to wait.
bool review_all_turns(Store& store, Row& schedule, table::Wait wait);

// For a locked schedule that has been given a job. It waits for the jobs that it must block.
void review_turns_of(Store& store, Row& schedule);

}  // namespace recur::schedules
