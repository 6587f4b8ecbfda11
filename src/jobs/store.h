// A store that also knows which gates its writes have left to be reviewed.
#pragma once

#include "table/store.h"

namespace recur::jobs {

using table::Keys;
using table::Lock;
using table::Next;
using table::Presence;
using table::Row;
using table::Table;
using table::Wait;

struct Gate;

// A look at one gate, to see whom it should let through now.
struct Review {
    const Gate* gate;
    int64 id = 0;  // of a schedule, a run's first job, or a job with the unique_key
    std::optional<std::string_view> name = std::nullopt;  // of a limit or a step
    std::optional<std::string_view> key = std::nullopt;   // of a limit
    int64 ended_job = 0;        // one whose end is all that has changed, which allows a short cut
    bool is_requested = false;  // it comes from recur.requests, and not from this transaction
};

class Store : public table::Store {
public:
    // Has the review done before the store closes. Many jobs that end together share one.
    void note(const Review& review);

    // For a caller that needs to see their results.
    void run_reviews();

private:
    List* reviews_ = NIL;
    int reviews_done_ = 0;
};

// False, without calling `action`, if the extension is not installed.
template <typename Action>
bool with_store_if_installed(Action action) {
    Store store;
    if (!store.open()) {
        return false;
    }
    action(store);
    store.run_reviews();
    store.close();
    return true;
}

template <typename Action>
void with_store(Action action) {
    if (!with_store_if_installed(action)) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("extension \"pg_recur\" does not exist"));
    }
}

// Runs `action` in a subtransaction. False, with a WARNING, if it raised.
bool try_in_subtransaction(int64 job_id, void (*action)(void*), void* argument);

// An index that a DBA has added can raise for one job's row, and that must not stop the others. So
// while there is one, `action` gets a store and a subtransaction of its own. False if it failed.
template <typename Action>
bool contain_errors(Store& store, int64 job_id, Action action) {
    if (!store.runs_foreign_code(Table::jobs)) {
        action(store);
        return true;
    }
    return try_in_subtransaction(
        job_id, [](void* each) { with_store(*static_cast<Action*>(each)); }, &action);
}

// Where a pass over some due work stopped.
struct ScanEnd {
    WallTime next_at = kNever;   // when the first row that it left is due
    bool passed_locked = false;  // a rollback wakes nobody, so look again soon
    bool is_more_left = false;   // it stopped at the end of its batch

    void merge(const ScanEnd& other) {
        next_at = std::min(next_at, other.next_at);
        passed_locked = passed_locked || other.passed_locked;
        is_more_left = is_more_left || other.is_more_left;
    }
};

}  // namespace recur::jobs
