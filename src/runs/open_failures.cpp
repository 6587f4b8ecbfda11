#include "runs/open_failures.h"

#include "gates/events.h"
#include "pg/role.h"

namespace recur::runs {

using namespace gates;

namespace {

// One that an executor is retrying must not be locked, and its own end will decide.
bool can_change(const Row& first) {
    return first.get(job::is_open_failure) && !is_in_executor(first);
}

bool has_succeeded(const Row& first) { return outcome_of(first) == name_of(State::succeeded); }

// A job from trigger_now() is scheduled for a time after the occurrence that it repeats.
WallTime occurrence_of(const Row& first) {
    return first.find(job::period_end).value_or(first.get(job::scheduled_for));
}

// False if it met a lock.
bool close_failures(Store& store, const Row& schedule, const Row& success) {
    const WallTime done_at = success.get(job::scheduled_for);
    const Keys all{same_as(job::schedule_id, success)};
    const Keys keys = schedule.get(schedule::catch_up) == "backfill"
                          ? all.with(at_least(job::scheduled_for, done_at))
                          : all;
    bool complete = true;
    store.for_each(job::open_failures, keys, [&](Row& failure) {
        if (occurrence_of(failure) > done_at) {
            return Next::stop;
        }
        const Lock lock = lock_job_if(store, failure, Wait::no, can_change);
        complete = complete && lock != Lock::busy;
        if (lock == Lock::taken) {
            edit_job(store, failure, [&] { failure.set(job::is_open_failure, false); });
        }
        return Next::go_on;
    });
    return complete;
}

class OpenFailures : public Watcher {
public:
    constexpr OpenFailures() : Watcher("failures", Subject::job) {}

    void amend(Store& /*store*/, const Change& change, Row& first) const override {
        if (first.has(job::schedule_id) && change.ends_run() &&
            (run_has_failed(first) || has_succeeded(first))) {
            first.set(job::is_open_failure, run_has_failed(first));
        }
    }

    void on_change(Store& store, const Change& change) const override {
        const Row& first = change.job;
        if (first.has(job::schedule_id) && change.ends_run() && has_succeeded(first) &&
            store.first(job::open_failures, {same_as(job::schedule_id, first)})) {
            store.note({this, first.get(job::id)});
        }
    }

    WallTime review(Store& store, const Review& review) const override {
        const auto success = find_job(store, review.id);
        const auto schedule =
            success ? find_schedule(store, success->get(job::schedule_id)) : std::nullopt;
        return !schedule || close_failures(store, *schedule, *success) ? kNever : kSoon;
    }
};

constexpr OpenFailures kInstance;

}  // namespace

const Watcher& kOpenFailures = kInstance;

bool inherit_open_failures(Store& store, int64 removed_id, int64 schedule_id, Wait wait) {
    const auto heir = find_schedule(store, schedule_id);
    const auto can_move = [&](const Row& first) {
        return can_change(first) && run_has_ended(first) && heir &&
               pg::role_oid(first.get(job::owner)) == pg::role_oid(heir->get(schedule::owner));
    };
    return change_jobs(store, job::open_failures, {equal(job::schedule_id, removed_id)}, wait,
                       can_move, [&](Row& first) {
                           edit_job(store, first,
                                    [&] { first.set(job::schedule_id, schedule_id); });
                       });
}

}  // namespace recur::runs
