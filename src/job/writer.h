// The one writer of recur.jobs. It decides nothing: transition() says what an event does, and
// gates/events.h, its only caller, lets the gates have their say. Each write returns what it has
// changed, for the caller to pass on.
#pragma once

#include "job/errors.h"
#include "job/run_transition.h"

namespace recur::jobs {

// One write. It is valid as long as the rows that it refers to.
struct Change {
    enum Kind : uint8 {
        inserted,
        advanced,  // by an event in the job's life
        edited,
        erased,
        touched,  // not written, but locked, so that a worker may have passed over it
    };

    Kind kind;
    const Row& before;  // for an inserted job, the job itself
    const Row& job;     // for an erased job, as it was
    Effects effects{};
    const Failure* failure = nullptr;  // with effects.record_error

    // Whether this gives a first job's run its outcome, or another one.
    [[nodiscard]] bool ends_run() const {
        return !job.has(job::run_id) && run_has_ended(job) && outcome_of(before) != outcome_of(job);
    }
};

Life life_of(const Row& job);

// These change only the Row. Nothing else sets a job's state, attempts and deadlines once it is
// stored, or its run's state. The last two say if the event cannot happen to it.
void set_life(Row& job, const Life& life);
void set_blocker(Row& job, Blocker blocker);
std::optional<Effects> advance(Row& job, const Event& event);
bool advance_run(Row& first, RunEvent event);

Change write_new(table::Store& store, Row& job);

// `job` is locked, and is `change.job`.
void write(table::Store& store, Row& job, const Change& change);

// For a job that is not locked, and has been started or has succeeded. A start waits for nobody.
// See Store::try_update().
bool try_write(table::Store& store, Row& job);

// With its errors, log and position.
Change write_off(table::Store& store, const Row& job);

}  // namespace recur::jobs
