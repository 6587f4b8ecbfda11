#include "gates/step_tally.h"

namespace recur::gates {

using namespace jobs;
using table::Store;

// From the back, where the jobs that nobody has come to yet are.
Tally look_for_unfinished(Store& store, const Keys& keys) {
    Tally tally;
    store.for_each(job::step_unfinished, keys,
                   [&](const Row& job) {
                       tally.unfinished = true;
                       tally.unsure = job.presence != Presence::settled;
                       return tally.unsure ? Next::go_on : Next::stop;
                   },
                   {BackwardScanDirection, true});
    return tally;
}

// Unfinished first: without the run's lock, a job can move only from there to finished.
Tally tally_of(Store& store, const Row& step) {
    if (step.get(step::jobs) == 0) {
        return {};
    }
    const Keys keys = step_of(step);
    const auto has = [&](State state) {
        return store.first(job::step_finished, keys.with(equal(job::state, name_of(state))))
            .has_value();
    };
    Tally tally = look_for_unfinished(store, keys);
    if (store.first(job::step_finished, keys)) {
        tally.failed = has(State::failed);
        tally.cancelled = has(State::cancelled);
        tally.skipped = has(State::skipped);
    }
    // A job that a DBA has deleted is not known to have succeeded.
    if (!tally.unfinished && !tally.failed && !tally.cancelled && !tally.skipped &&
        count_rows(store, job::step_finished, keys) < step.get(step::jobs)) {
        (was_last_seen(step, State::failed) ? tally.failed : tally.cancelled) = true;
    }
    return tally;
}

}  // namespace recur::gates
