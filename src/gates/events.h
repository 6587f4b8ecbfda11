// Making things happen to jobs. Each call asks transition() what an event does, lets the gates have
// their say, has the row written, and tells the watchers. Rows come locked (see lock_job_if()), and
// nothing here waits for another job's.
#pragma once

#include "gates/reviews.h"

namespace recur::gates {

// What would become of the job. Nothing is written.
std::optional<Transition> foresee(Store& store, const Row& job, const Event& event, WallTime now);

// Writes what foresee() gave for this version of the row.
void carry_out(Store& store, Row& job, const Transition& transition,
               const Failure* failure = nullptr);

// The same for a start or a success, of a job that has just been read and is not locked. False,
// with nothing written, if it must be locked after all.
bool try_unlocked(Store& store, Row& job, const Transition& transition);

// False, with nothing written, if the event cannot happen to the job as it is. The caller may have
// set columns that are not part of its Life, and they are written too.
bool apply(Store& store, Row& job, const Event& event, const Failure* failure = nullptr);
bool apply(Store& store, Row& first, RunEvent event);

inline bool fail_attempt(Store& store, Row& job, const Failure& failure, bool may_retry = true) {
    return apply(store, job, {may_retry ? Event::fail : Event::give_up}, &failure);
}

// A failure writes new text, and to several tables, where any index of the DBA's may refuse it. It
// is rare enough to get a subtransaction always. False if it could not be written.
inline bool try_to_fail(Store& store, Row& job, const Failure& failure) {
    return try_with_new_store(store, job.get(job::id),
                              [&](Store& own) { fail_attempt(own, job, failure); });
}

inline bool block(Store& store, Row& job, Blocker word) {
    return apply(store, job, {Event::block, std::nullopt, word});
}

// Gives it an id. If it comes blocked, only the gates in front of that one have a say.
void insert_job(Store& store, Row& job, Blocker blocked_by = kUnblocked);

// Writes a change that leaves the job in its state. `before` is the row as it was locked.
void rewrite_job(Store& store, Row& job, const Row& before, const Effects& effects = {});

template <typename Edit>
void edit_job(Store& store, Row& job, Edit edit) {
    const Row before = job;
    edit();
    rewrite_job(store, job, before);
}

// Only this one. runs::erase() takes a first job's steps along.
void erase_job(Store& store, const Row& job);

// For a job that has been locked and not changed.
void touch_job(Store& store, const Row& job);

}  // namespace recur::gates
