// Stands in for an executor that could not connect as the owner. It runs nothing: it charges each
// due job an attempt, with the reason, so that the failure shows in the tables.
#include "claim/ready_jobs.h"
#include "claim/restore_lock.h"
#include "gates/events.h"
#include "pg/role.h"
#include "worker/process.h"

namespace recur::worker {

namespace own_slot = ipc::own_slot;

namespace {

constexpr int kBatch = 200;

Revisit revisit;

void refuse_due_jobs(gates::Store& store) {
    own_slot::take_wake_up();
    const Oid owner = own_slot::lane().owner;
    jobs::Failure failure{own_slot::refusal().sqlstate, readable_message(own_slot::refusal())};
    if (const auto lockout = pg::find_lockout(owner)) {
        failure = {lockout->sqlstate, lockout->message, nullptr, lockout->hint};
    } else if (failure.sqlstate == ERRCODE_INSUFFICIENT_PRIVILEGE) {
        // CONNECT has been granted since, which the launcher is not told.
        leave(ipc::Outcome::failed);
    }
    claim::Cursor cursor;
    claim::ReadyJobs ready(store, cursor, pg::role_datum(owner), std::nullopt);
    gates::ScanEnd end;
    int refused = 0;
    for (int priority = 1; priority <= ipc::kPriorityLevels; priority++) {
        ready.scan(priority, [&](jobs::Row& job) {
            if (refused == kBatch || claim::restore_is_running()) {
                return claim::Offer::enough;
            }
            const claim::Offer result = ready.start(job, pg::now(), std::nullopt);
            if (result == claim::Offer::taken) {
                gates::fail_attempt(store, job, failure);
                refused++;
            }
            return result;
        });
        end.merge({ready.next_at(priority), ready.passed_locked()});
    }
    own_slot::publish(claim::restore_is_running() ? pg::now() + claim::kRestorePause
                                                  : revisit.after(end));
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
