// Stands in for an executor that could not connect as the owner. It runs nothing: it charges each
// due job an attempt, with the reason, so that the failure shows in the tables.
#include "store/job.h"
#include "worker/process.h"

namespace recur::worker {

namespace seat = shared::seat;

namespace {

constexpr int kBatch = 200;

Revisit revisit;

void refuse_due_jobs(store::Store& store) {
    seat::take_news();
    const Oid owner = seat::lane().owner;
    store::Failure failure{seat::refusal().sqlstate, readable_message(seat::refusal())};
    if (const auto lockout = pg::find_lockout(owner)) {
        failure = {lockout->sqlstate, lockout->message, nullptr, lockout->hint};
    } else if (failure.sqlstate == ERRCODE_INSUFFICIENT_PRIVILEGE) {
        // CONNECT has been granted since, which the launcher is not told.
        leave(shared::Outcome::failed);
    }
    int refused = 0;
    const store::Frontier frontier =
        store::offer_ready_jobs(store, owner, shared::kStart, [&](store::Row& job) {
            store::start_attempt(store, job, std::nullopt);
            store::fail_attempt(store, job, failure);
            return ++refused < kBatch ? store::Next::go_on : store::Next::stop;
        });
    seat::publish(revisit.after(frontier));
}

}  // namespace

extern "C" PGDLLEXPORT void recur_refuser_main(Datum slot) {
    join_lane(slot);
    connect_as(InvalidOid);
    do {
        leave_if_unwanted();
        if (!in_own_transaction_unless_blocked(refuse_due_jobs)) {
            seat::publish(GetCurrentTimestamp() + kBlockedPause);
        }
    } while (seat::due_at() <= GetCurrentTimestamp() && !yields());
    leave(shared::Outcome::finished);
}

}  // namespace recur::worker
