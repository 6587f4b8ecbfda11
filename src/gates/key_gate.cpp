#include "gates/key_gate.h"

#include "gates/events.h"
#include "gates/requests.h"
#include "gates/sweep.h"
#include "job/options.h"
#include "table/name_lock.h"

namespace recur::gates {
namespace {

Keys key_of(const Row& job) { return {same_as(job::owner, job), same_as(job::unique_key, job)}; }

bool is_follower(const Row& job) { return blocker_of(job) == kUniqueKey; }

// Whoever gives a job the key does it under this lock.
template <typename Action>
auto with_key_locked(const Row& job, Action action) {
    return table::with_key_locked(Table::jobs, job.get(job::unique_key),
                                  pg::text_view(job.get(job::owner)), action);
}

std::optional<Row> find_holder(Store& store, const Row& job,
                               const table::View& view = table::kBackward) {
    const auto unfinished = store.first(job::key_holder, key_of(job), view);
    return unfinished ? unfinished : store.first(job::key_runs, key_of(job), view);
}

std::optional<Row> find_any_holder(Store& store, const Row& job) {
    return find_holder(store, job, {BackwardScanDirection, true});
}

// False if there is nobody to wait for.
bool wait_for_new_holder(Store& store, const Row& job) {
    const auto holder = find_any_holder(store, job);
    if (holder && holder->presence == Presence::arriving) {
        XactLockTableWait(HeapTupleHeaderGetXmin(holder->stored->t_data), nullptr, nullptr,
                          XLTW_None);
    }
    return holder.has_value();
}

bool insert_as_holder(Store& store, Row& job) {
    return with_key_locked(job, [&] {
        const bool is_free = !find_any_holder(store, job);
        if (is_free) {
            insert_job(store, job);
        }
        return is_free;
    });
}

// `pending` is locked, and is to do the work of `job`, with all of its attempts.
void renew(Store& store, Row& pending, const Row& job, OnDuplicate policy) {
    const Row before = pending;
    Event event{Event::renew};
    event.attempts = job.get(job::max_attempts);
    event.deadline = job.find(job::expires_at);
    if (policy == OnDuplicate::replace) {
        copy_work(pending, job);
        event.time = job.get(job::run_at);
    } else if (event.deadline) {
        // The later deadline holds, and none is the latest.
        event.deadline = pending.has(job::expires_at)
                             ? std::max(event.deadline, pending.find(job::expires_at))
                             : std::nullopt;
    }
    rewrite_job(store, pending, before, *advance(pending, event));
}

// Has a pending job stand for `job`. The lock keeps it from starting before this transaction ends.
// Callers can share one while the job could not start anyway. After that, a stream of them would
// keep it out for ever.
Lock join(Store& store, Row& pending, const Row& job, bool has_job_in_front) {
    const bool expires_sooner =
        pending.find(job::expires_at).value_or(kNever) < job.find(job::expires_at).value_or(kNever);
    if (expires_sooner && !job.has(job::expires_at)) {
        return Lock::busy;
    }
    const bool must_change = expires_sooner || pending.has(job::started_at);
    const bool may_share =
        !must_change && (has_job_in_front || pending.get(job::run_at) > pg::now());
    const Lock lock =
        store.lock_version(pending, Wait::no, may_share ? LockTupleShare : LockTupleNoKeyExclusive);
    if (lock == Lock::taken && must_change) {
        renew(store, pending, job, OnDuplicate::follow);
    } else if (lock == Lock::taken && is_ready(pending) && pending.has(job::queue)) {
        // A worker that finds it locked goes back to waiting for a notification.
        touch_job(store, pending);
    }
    return lock;
}

Lock replace(Store& store, Row& pending, const Row& job) {
    const Lock lock = store.lock_version(pending, Wait::yes);
    if (lock == Lock::taken) {
        renew(store, pending, job, OnDuplicate::replace);
    }
    return lock;
}

// Nothing if it must be tried again.
std::optional<int64> follow(Store& store, Row& job, OnDuplicate policy) {
    const auto holder = find_holder(store, job);
    const auto newest = store.first(job::key_followers, key_of(job), table::kBackward);
    auto last = newest ? newest : holder;

    if (last && is_pending(*last)) {
        const bool has_job_in_front =
            newest &&
            (holder || store.first(job::key_followers,
                                   key_of(job).with(at_most(job::id, newest->get(job::id) - 1))));
        const Lock lock = policy == OnDuplicate::replace
                              ? replace(store, *last, job)
                              : join(store, *last, job, has_job_in_front);
        if (lock != Lock::busy) {
            return lock == Lock::taken ? last->find(job::id) : std::nullopt;
        }
    }
    if (!last && policy == OnDuplicate::replace && wait_for_new_holder(store, job)) {
        return std::nullopt;
    }
    if (last || !insert_as_holder(store, job)) {
        insert_job(store, job, kUniqueKey);
        request_review(store, {&kKeyGate, job.get(job::id)});
    }
    return job.get(job::id);
}

std::optional<int64> keep(Store& store, Row& job) {
    auto unfinished = find_holder(store, job);
    if (unfinished || (unfinished = store.first(job::key_followers, key_of(job)))) {
        return unfinished->get(job::id);
    }
    const bool inserted = !wait_for_new_holder(store, job) && insert_as_holder(store, job);
    return inserted ? job.find(job::id) : std::nullopt;
}

constexpr std::array kWords{kUniqueKey};

class KeyGate : public Gate {
public:
    constexpr KeyGate() : Gate("unique_key", Subject::job, kWords) {}

    Blocker blocks(Store& /*store*/, const Row& /*before*/, Row& job,
                   Arrival /*arrival*/) const override {
        return as_before(job);
    }

    void on_change(Store& store, const Change& change) const override {
        const Row& job = change.job;
        if (job.has(job::unique_key) && change.ends_run() &&
            store.first(job::key_followers, key_of(job))) {
            store.note({this, job.get(job::id)});
        }
    }

    WallTime review(Store& store, const Review& review) const override {
        const auto subject = find_job(store, review.id);
        auto oldest = subject ? store.first(job::key_followers, key_of(*subject)) : std::nullopt;
        if (!oldest) {
            return kNever;
        }
        return with_key_locked(*oldest, [&] {
            if (const auto holder = find_any_holder(store, *oldest)) {
                return holder->presence == Presence::settled ? kNever : kSoon;
            }
            const bool released =
                lock_job_if(store, *oldest, Wait::no, is_follower) == Lock::taken &&
                apply(store, *oldest, {Event::release});
            return released ? kNever : kSoon;
        });
    }

    void note_all(Store& store, Sweep& sweep) const override {
        sweep.for_each_group(store, job::key_followers, {&job::owner, &job::unique_key},
                             [&](const Keys& key) {
                                 if (const auto oldest = store.first(job::key_followers, key)) {
                                     store.note({this, oldest->get(job::id)});
                                 }
                             });
    }

    std::optional<Datum> owner_of(Store& store, const Review& review) const override {
        const auto job = find_job(store, review.id);
        return job ? job->find(job::owner) : std::nullopt;
    }
};

constexpr KeyGate kInstance;

}  // namespace

const Gate& kKeyGate = kInstance;

int64 enqueue_with_key(Store& store, Row& job, OnDuplicate policy) {
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        if (const auto id =
                policy == OnDuplicate::keep ? keep(store, job) : follow(store, job, policy)) {
            return *id;
        }
    }
}

bool with_free_key(Store& store, const Row& job, bool (*action)(void*), void* argument) {
    if (!job.has(job::unique_key)) {
        return action(argument);
    }
    // It has the key, but a retry takes it back to the first index, behind anyone who is looking.
    if (has_open_run(job)) {
        return with_key_locked(job, [&] { return action(argument); });
    }
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        if (const auto holder = find_holder(store, job)) {
            ereport(
                ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("unfinished job " INT64_FORMAT " holds the unique_key of job " INT64_FORMAT,
                       holder->get(job::id), job.get(job::id)),
                errhint("Wait for that job, or cancel it first."));
        }
        if (wait_for_new_holder(store, job)) {
            continue;
        }
        const auto revived = with_key_locked(job, [&] {
            return find_any_holder(store, job) ? std::nullopt : std::optional(action(argument));
        });
        if (revived) {
            return *revived;
        }
    }
}

}  // namespace recur::gates
