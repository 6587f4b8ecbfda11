// Things to do that must not be done, or waited for, just now. A request commits with the
// transaction that makes it, so it survives a crash, and the scheduler carries it out.
#pragma once

#include "gates/store.h"

namespace recur::gates {

// By default, as soon as this transaction has committed.
void request_review(Store& store, const Review& review, WallTime due_at = kSoon);

// For when the tables were written by hand.
void request_review_of_all(Store& store);

// What a row of recur.requests asks for. Nothing if that is a review of all, which is also what an
// action that this version does not know comes to.
std::optional<Review> review_of(const Store& store, const Row& request);

// Removes the other requests for the same review, of a Subject::name.
void remove_twins(Store& store, const Row& request);

// The only request about an attempt is to cancel it.
bool cancel_is_requested(Store& store, int64 job_id);
void withdraw_cancel_requests(Store& store, int64 job_id);

}  // namespace recur::gates
