// The gate for pause and overlap: which of a schedule's runs may go ahead. Its lock is the
// schedule's row. It deals with first jobs only, and takes a run with unfinished steps as running.
//
// Under `allow` all may. Under `wait` and `forbid` one at a time may: a running one, else a run
// whose steps have been retried, else an urgent job (from trigger_now or retry), else the oldest.
// A pause holds back all but the jobs that someone has asked for by hand.
#pragma once

#include "jobs/job.h"

namespace recur::jobs {

namespace overlap {
constexpr std::string_view wait = "wait";
constexpr std::string_view forbid = "forbid";
constexpr std::string_view allow = "allow";
}  // namespace overlap

inline bool runs_one_at_a_time(const Row& schedule) {
    return schedule.get(schedule::overlap) != overlap::allow;
}

inline bool ignores_pause(const Row& job) { return job.get(job::urgent) || job.get(job::manual); }

// A job that is pending again is blocked until a review has seen whether it may go next. If
// the schedule has gone, that cancels a job that `has_run`, but not one that is retried or
// refunded.
Blocker turn_blocker(Store& store, const Row& job, bool has_run);

bool has_unfinished_run(Store& store, const Row& schedule);

// A review that looks at every job, for a locked schedule that has been changed. False if it met a
// locked job and was not to wait.
bool review_all_turns(Store& store, Row& schedule, Wait wait);

// For a locked schedule that has been given a job. It waits for the jobs that it must block.
void review_turns_of(Store& store, Row& schedule);

// review_all_turns() for every schedule, after the tables were written by hand.
bool review_all_schedules(Store& store);

// Whether the scheduler should fire it when next_fire_at comes.
bool is_armed(const Row& schedule);

// Tells the scheduler when it is next due.
void announce_schedule(const Row& schedule);

inline void save_schedule(Store& store, Row& schedule) {
    store.update(schedule);
    announce_schedule(schedule);
}

}  // namespace recur::jobs
