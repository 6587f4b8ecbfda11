#include "upkeep/deadlines.h"

#include "claim/leases.h"
#include "gates/events.h"
#include "ipc/dispatch.h"

namespace recur::upkeep {
namespace {

constexpr int kBatch = 500;

// `act` says whether it could write the row. If not, that counts as gone and keeps nobody busy.
template <typename Test, typename Act>
Lock lock_and_act(Store& store, Row& job, Test is_wanted, Act act) {
    const Lock lock = lock_job_if(store, job, Wait::no, is_wanted);
    return lock != Lock::taken || act() ? lock : Lock::gone;
}

// `index` has `deadline` as its first column.
ScanEnd act_on_overdue(Store& store, const table::Index& index, const table::Time& deadline,
                       WallTime now, Lock (*act)(Store&, Row&, WallTime)) {
    ScanEnd end;
    int handled = 0;
    store.for_each(index, {at_least(deadline, kLongAgo)}, [&](Row& job) {
        if (job.get(deadline) > now || handled == kBatch) {
            end.next_at = job.get(deadline);
            end.is_more_left = handled == kBatch;
            return Next::stop;
        }
        const Lock lock = act(store, job, now);
        end.passed_locked = end.passed_locked || lock == Lock::busy;
        handled += static_cast<int>(lock == Lock::taken);
        return Next::go_on;
    });
    return end;
}

// `now` may be one that recur.tick() was given, while finished_at goes by the real clock.
Lock expire_if_overdue(Store& store, Row& job, WallTime now) {
    const auto is_overdue = [&](const Row& latest) {
        return is_pending(latest) && latest.find(job::expires_at).value_or(kNever) <= now;
    };
    return lock_and_act(store, job, is_overdue, [&] {
        return contain_errors(store, job.get(job::id), [&](Store& own) {
            apply(own, job, {Event::expire, now});
        });
    });
}

bool is_lost(const Row& job) {
    return is(job, State::running) && !job.has(job::lease_expires_at) &&
           !ipc::executor_has(attempt_of(job));
}

}  // namespace

ScanEnd expire_jobs(Store& store, WallTime now) {
    return act_on_overdue(store, job::expiring, job::expires_at, now, expire_if_overdue);
}

ScanEnd end_lapsed_leases(Store& store, WallTime now) {
    return act_on_overdue(store, job::running, job::lease_expires_at, now,
                          claim::end_lease_if_lapsed);
}

// An executor lists a job in shared memory from before its claim commits until after its outcome
// has. So a row that is not listed, and can then still be locked as running, has been left behind.
bool recover_lost_attempts(Store& store) {
    bool complete = true;
    store.for_each(job::running, {is_null(job::lease_expires_at)}, [&](Row& job) {
        const Lock lock = lock_and_act(store, job, is_lost,
                                       [&] { return try_to_fail(store, job, kLostAttempt); });
        complete = complete && lock != Lock::busy;
        return Next::go_on;
    });
    return complete;
}

}  // namespace recur::upkeep
