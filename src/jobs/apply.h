// The one writer of recur.jobs. It asks transition() what an event does, writes that, and carries
// out the effects. Rows come locked (see lock_job_if()), and nothing here waits for another job's.
#pragma once

#include "jobs/job.h"

namespace recur::jobs {

struct Failure {
    int sqlstate;
    const char* message;
    const char* detail = nullptr;
    const char* hint = nullptr;
    const char* context = nullptr;
};

// What would become of the job. Nothing is written.
std::optional<Transition> foresee(Store& store, const Row& job, const Event& event, WallTime now);

// Writes what foresee() gave for this version of the row.
void commit_to(Store& store, Row& job, const Transition& change, const Failure* failure = nullptr);

// False, with nothing written, if the event cannot happen to the job as it is. The caller may have
// set columns that are not part of its Life, and they are written too.
bool apply(Store& store, Row& job, const Event& event, const Failure* failure = nullptr);

inline bool fail_attempt(Store& store, Row& job, const Failure& failure, bool may_retry = true) {
    return apply(store, job, {may_retry ? Event::fail : Event::give_up}, &failure);
}

// Gives it an id. If no gate is named, its limit still has a say. False, with nothing inserted, if
// it would hold a unique_key that may be taken.
bool insert_job(Store& store, Row& job, Blocker blocked_by = Blocker::none);

// Writes a change that is no event in its life. `before` is the row as it was locked.
void rewrite_job(Store& store, Row& job, const Row& before);

template <typename Change>
void edit_job(Store& store, Row& job, Change change) {
    const Row before = job;
    change();
    rewrite_job(store, job, before);
}

// Deletes it with its errors and log, and a first job with its steps.
void erase_job(Store& store, const Row& job);

}  // namespace recur::jobs
