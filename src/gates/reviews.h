// Working through a store's notes, and through the requests that earlier transactions have left.
#pragma once

#include "gates/store.h"
#include "job/unwritable.h"

namespace recur::gates {

// A store does this when it closes. Call it earlier to see the results.
void run_reviews(Store& store);

// Mends what a lost request has left blocked. The scheduler uses a Sweep, a batch at a time.
void review_all_gates(Store& store);

// Carries out a bounded batch of the requests that are due.
ScanEnd carry_out_requests(Store& store, WallTime now);

// Only those of owners that `acts_for` accepts, for a caller that would otherwise have to wait for
// the scheduler. False if there were none.
bool carry_out_own_requests(Store& store, bool (*acts_for)(Datum));

// False, without calling `action`, if the extension is not installed.
template <typename Action>
bool with_new_store(const Wiring& wiring, Action action) {
    Store store(wiring);
    if (!store.open()) {
        return false;
    }
    action(store);
    run_reviews(store);
    store.close();
    return true;
}

// Runs `action` with a store and a subtransaction of its own. False, with a line in the log, if it
// raised.
template <typename Action>
bool try_with_new_store(const Store& store, int64 job_id, Action action) {
    auto run = [&] {
        with_new_store(store.wiring(), [&](Store& own) {
            own.hurry_like(store);
            action(own);
        });
    };
    return try_in_subtransaction(
        job_id, [](void* each) { (*static_cast<decltype(run)*>(each))(); }, &run);
}

// An index that a DBA has added can raise for one job's row, and that must not stop the others. So
// while there is one, `action` is tried on its own. False if it failed.
template <typename Action>
bool contain_errors(Store& store, int64 job_id, Action action) {
    if (store.runs_foreign_code(Table::jobs)) {
        return try_with_new_store(store, job_id, action);
    }
    action(store);
    return true;
}

}  // namespace recur::gates
