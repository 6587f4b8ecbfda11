#include "schedules/namesakes.h"

#include "pg/role.h"
#include "runs/open_failures.h"

namespace recur::schedules {

using namespace gates;

std::optional<int64> find_running_namesake(Store& store, const Row& schedule) {
    std::optional<int64> found;

    const Oid owner = pg::role_oid(schedule.get(schedule::owner));
    const auto look = [&](const Row& job) {
        if (job.find(job::schedule_name) == schedule.get(schedule::name) &&
            has_privs_of_role(owner, pg::role_oid(job.get(job::owner))) &&
            !find_schedule(store, job.get(job::schedule_id))) {
            found = job.get(job::schedule_id);
        }
        return found ? Next::stop : Next::go_on;
    };
    store.for_each(job::running, {}, look);
    store.for_each(job::open_runs, {}, look);
    return found;
}

bool forget_finished_predecessor(Store& store, const Gate& turn_gate, Row& schedule) {
    const auto predecessor = schedule.find(schedule::predecessor_id);
    if (!predecessor) {
        return true;
    }
    bool is_going = false;
    bool is_settled = true;
    table::with_one_snapshot([&](Snapshot snapshot) {
        const auto look = [&](const Row& job) {
            is_going = true;
            is_settled = is_settled && job.presence == Presence::settled;
            return Next::go_on;
        };
        const table::View view{ForwardScanDirection, true, snapshot};
        const Keys of_predecessor{equal(job::schedule_id, *predecessor)};
        // One that is pending has been refunded or retried, and is about to start.
        for_each_word_behind(store, *turn_gate.words.begin(), [&](Blocker word) {
            store.for_each(job::turns, of_predecessor.with(blocked_by(word)), look, view);
        });
        store.for_each(job::open_runs, of_predecessor, look, view);
    });
    if (is_going) {
        return is_settled;
    }
    // The run that it has waited for may have failed.
    if (!runs::inherit_open_failures(store, *predecessor, schedule.get(schedule::id), Wait::no)) {
        return false;
    }
    // There may be another. If that is ending just now it has not seen this, so look again.
    const auto other = find_running_namesake(store, schedule);
    schedule.set(schedule::predecessor_id, other);
    return !other;
}

}  // namespace recur::schedules
