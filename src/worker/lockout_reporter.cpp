// Stands in for an executor that could not connect as the owner. It runs nothing: it charges each
// due job an attempt, with the reason, so that the failure shows in the tables.
#include "jobs/job.h"
#include "worker/process.h"

namespace recur::worker {

namespace own_slot = ipc::own_slot;

namespace {

constexpr int kBatch = 200;

Revisit revisit;

void refuse_due_jobs(store::Store& store) {
    own_slot::take_wake_up();
    const Oid owner = own_slot::lane().owner;
    store::Failure failure{own_slot::refusal().sqlstate, readable_message(own_slot::refusal())};
    if (const auto lockout = pg::find_lockout(owner)) {
        failure = {lockout->sqlstate, lockout->message, nullptr, lockout->hint};
    } else if (failure.sqlstate == ERRCODE_INSUFFICIENT_PRIVILEGE) {
        // CONNECT has been granted since, which the launcher is not told.
        leave(ipc::Outcome::failed);
    }
    int refused = 0;
    const store::Frontier frontier =
        store::offer_ready_jobs(store, owner, ipc::kStart, [&](store::Row& job) {
            store::start_attempt(store, job, std::nullopt);
            store::fail_attempt(store, job, failure);
            return ++refused < kBatch ? store::Next::go_on : store::Next::stop;
        });
    own_slot::publish(revisit.after(frontier));
}

}  // namespace

extern "C" PGDLLEXPORT void recur_lockout_reporter_main(Datum slot) {
    join_lane(slot);
    connect_as(InvalidOid);
    do {
        leave_if_unwanted();
        if (!in_own_transaction_unless_blocked(refuse_due_jobs)) {
            own_slot::publish(pg::now() + kBlockedPause);
        }
    } while (own_slot::due_at() <= pg::now() && !yields());
    leave(ipc::Outcome::finished);
}

}  // namespace recur::worker
