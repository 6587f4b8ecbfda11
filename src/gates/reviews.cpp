#include "gates/reviews.h"

#include "gates/requests.h"
#include "gates/sweep.h"
#include "ipc/on_commit.h"

namespace recur::gates {
namespace {

constexpr int kBatch = 500;
constexpr int kMostSeenByCaller = 64;

constexpr int kFewStuck = 16;
constexpr Duration kShortestLockPause = 500ms;
constexpr Duration kLongestLockPause = 15s;

// After a row that cannot be written.
constexpr Duration kErrorPause = 60s;

WallTime run_review(Store& store, const Review& review) {
    WallTime again = kNever;
    const int64 job_id = review.watcher->subject == Subject::attempt ? review.id : 0;
    const bool written = contain_errors(
        store, job_id, [&](Store& own) { again = review.watcher->review(own, review); });
    return written ? again : pg::now() + kErrorPause;
}

WallTime mend_all(Store& store) {
    bool complete = true;
    for (const Watcher* watcher : store.wiring().watchers) {
        complete = watcher->mend(store) && complete;
    }
    review_all_gates(store);
    return complete ? kNever : kSoon;
}

bool is_gate(const Store& store, const Watcher* watcher) {
    return std::count(store.wiring().gates.begin(), store.wiring().gates.end(), watcher) > 0;
}

// Returns when it is due again.
WallTime carry_out_request(Store& store, const Row& request) {
    const auto review = review_of(store, request);
    if (!review) {
        return mend_all(store);
    }
    const Subject subject = review->watcher->subject;
    if (subject == Subject::name) {
        remove_twins(store, request);
    }
    const WallTime again = run_review(store, *review);
    // What this transaction has blocked must be looked at after its commit, too.
    return request.is_uncommitted() && (subject == Subject::name || is_gate(store, review->watcher))
               ? kStands
               : again;
}

// A few requests that meet a lock are tried again soon. Thousands that meet one prepared
// transaction would keep the scheduler busy, so those wait the longer the older they are.
WallTime after_lock(const Row& request, int& stuck) {
    const WallTime now = pg::now();
    const Duration pause = std::min((now - request.get(request::made_at)) / 4, kLongestLockPause);
    return ++stuck > kFewStuck && pause > kShortestLockPause ? now + pause : kSoon;
}

void work_on(Store& store, Row& request, ScanEnd& end, int& stuck) {
    const Lock lock = store.lock(request, Wait::no);
    WallTime again = lock == Lock::taken ? carry_out_request(store, request) : kStands;
    again = again == kSoon ? after_lock(request, stuck) : again;
    end.passed_locked = end.passed_locked || lock == Lock::busy || again == kSoon;
    if (again == kStands || again == kSoon) {
        return;
    }
    if (again == kNever) {
        store.remove(request);
    } else {
        request.set(request::due_at, again);
        store.update(request);
        end.next_at = std::min(end.next_at, again);
    }
}

}  // namespace

void run_reviews(Store& store) {
    if (!store.has_notes()) {
        return;
    }
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_recur review", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    // A review may note further ones.
    while (const auto review = store.take_note()) {
        if (const WallTime again = run_review(store, *review); again != kNever) {
            request_review(store, *review, again);
        }
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

void review_all_gates(Store& store) {
    for (Sweep sweep; !sweep.go_on(store);) {
        run_reviews(store);
    }
    run_reviews(store);
}

ScanEnd carry_out_requests(Store& store, WallTime now) {
    // Requests that meet locks stay, and there may be more of them than fit in a batch. So the next
    // batch goes on behind this one, and the front gets another look after that.
    static std::optional<std::pair<WallTime, WallTime>> stopped_at;
    const auto from = std::exchange(stopped_at, std::nullopt);
    ScanEnd end{kNever, from.has_value()};
    int stuck = 0;
    int seen = 0;
    const auto visit = [&](Row& request) {
        const std::pair place(request.get(request::due_at), request.get(request::made_at));
        end.is_more_left = place.first <= now && seen > 0 && (!from || *from < place) &&
                           (seen >= kBatch || store.is_out_of_time());
        if (place.first > now || end.is_more_left) {
            end.next_at = std::min(end.next_at, place.first);
            stopped_at = end.is_more_left ? std::optional(place) : std::nullopt;
            return Next::stop;
        }
        seen++;
        work_on(store, request, end, stuck);
        run_reviews(store);
        return Next::go_on;
    };
    if (from) {
        store.for_each(
            request::due,
            {equal(request::due_at, from->first), at_least(request::made_at, from->second)}, visit);
    }
    if (!end.is_more_left) {
        store.for_each(request::due, from ? Keys{above(request::due_at, from->first)} : Keys{},
                       visit);
    }
    return end;
}

bool carry_out_own_requests(Store& store, bool (*acts_for)(Datum)) {
    ScanEnd end;
    int seen = 0;
    int stuck = 0;
    bool found = false;
    store.for_each(request::due, {at_most(request::due_at, pg::now())}, [&](Row& request) {
        const auto review = review_of(store, request);
        const auto owner = review ? review->watcher->owner_of(store, *review) : std::nullopt;
        if (owner && acts_for(*owner)) {
            work_on(store, request, end, stuck);
            found = true;
        }
        return ++seen < kMostSeenByCaller ? Next::go_on : Next::stop;
    });
    ipc::on_commit::wake_scheduler(ipc::chores_at(end.next_at));
    run_reviews(store);
    return found;
}

}  // namespace recur::gates
