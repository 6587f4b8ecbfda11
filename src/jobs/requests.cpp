#include "jobs/requests.h"

#include "ipc/dispatch.h"
#include "ipc/on_commit.h"
#include "jobs/apply.h"
#include "jobs/failures.h"
#include "jobs/gates.h"
#include "jobs/limit_gate.h"
#include "jobs/runs.h"
#include "jobs/turn_gate.h"

namespace recur::jobs {
namespace {

constexpr std::string_view kCancel = "cancel";
constexpr std::string_view kReviewAll = "settle_all";
constexpr std::string_view kNotify = "notify";

constexpr int kBatch = 500;
constexpr int kMostSeenByCaller = 64;

Row new_request(std::string_view action, WallTime due_at = kSoon) {
    Row request(Table::requests);
    request.set(request::id, OidFunctionCall0(F_GEN_RANDOM_UUID));
    request.set(request::action, action);
    request.set(request::due_at, due_at);
    return request;
}

void insert(Store& store, Row& request) {
    store.insert(request);
    ipc::on_commit::wake_scheduler(ipc::chores_at(request.get(request::due_at)));
}

bool is_of_limit(const Gate* gate) { return gate == &kLimitGate || gate == &kWholeLimitGate; }

Keys key_of(const Review& review) {
    return {equal(request::limit_name, review.name), equal(request::limit_key, review.key)};
}

// A large enqueue blocks many jobs of one key, and each job that ends asks for the same timer.
// Another transaction's request does not cover a job that this one has blocked, since it may be
// carried out before this one commits.
bool is_covered(Store& store, const Review& review, WallTime due_at) {
    static TransactionId has_requested = InvalidTransactionId;
    if (due_at != kSoon) {
        return store
            .first(request::by_limit, key_of(review)
                                          .with(above(request::due_at, pg::now()))
                                          .with(at_most(request::due_at, due_at)))
            .has_value();
    }
    if (std::exchange(has_requested, GetTopTransactionId()) != GetTopTransactionId()) {
        return false;
    }
    bool found = false;
    store.for_each(
        request::by_limit, key_of(review).with(equal(request::due_at, kSoon)),
        [&](const Row& request) {
            found = request.is_uncommitted() && request.get(request::action) == review.gate->action;
            return found ? Next::stop : Next::go_on;
        },
        table::kBackward);
    return found;
}

Review review_of(const Row& request, const Gate* gate) {
    const auto id = request.find(gate == &kTurnGate ? request::schedule_id : request::subject_id);
    return {gate,
            id.value_or(0),
            request.find(request::limit_name),
            request.find(request::limit_key),
            0,
            true};
}

// The review that follows does for them all.
void remove_twins(Store& store, const Row& request, const Review& review) {
    store.for_each(request::by_limit, key_of(review), [&](Row& twin) {
        if (!same_value(request::id, twin, request) && same_value(request::action, twin, request) &&
            !twin.is_uncommitted() && store.lock(twin, Wait::no) == Lock::taken) {
            store.remove(twin);
        }
        return Next::go_on;
    });
}

// Nothing while the request must stand, with no need to look again.
std::optional<WallTime> carry_out_cancel(Store& store, int64 job_id) {
    auto job = find_job(store, job_id);
    if (job && has_open_run(*job)) {
        return cancel_steps(store, *job, Wait::no).is_left ? kSoon : kNever;
    }
    if (!job || is_finished(*job)) {
        return kNever;
    }
    if (is(*job, State::running)) {
        // The executor may have claimed it just before the request became visible.
        ipc::interrupt_job(attempt_of(*job));
        return std::nullopt;
    }
    return lock_job_if(store, *job, Wait::no, is_pending) == Lock::taken &&
                   apply(store, *job, {Event::cancel})
               ? kNever
               : kSoon;
}

// Returns when it is due again, like Gate::review.
std::optional<WallTime> carry_out(Store& store, const Row& request) {
    const std::string_view action = request.get(request::action);
    if (action == kCancel) {
        std::optional<WallTime> again;
        contain_errors(store, request.get(request::job_id), [&](Store& own) {
            again = carry_out_cancel(own, request.get(request::job_id));
        });
        return again;
    }
    if (action == kNotify) {
        notify_of_failure(request.get(request::subject_id));
        return kNever;
    }
    if (action == kReviewAll) {
        const bool complete = review_all_schedules(store);
        review_all_gates(store);
        return complete ? kNever : kSoon;
    }
    const Gate* gate = find_gate(action);
    Assert(gate != nullptr);
    const Review review = review_of(request, gate);
    if (gate == &kLimitGate) {
        remove_twins(store, request, review);
    }
    const WallTime again = review_gate(store, review);
    // What this transaction has blocked must be looked at after its commit, too.
    return request.is_uncommitted() && gate != &kTurnGate ? std::nullopt : std::optional(again);
}

// True if it has been dealt with, for now or for good.
bool work_on(Store& store, Row& request, ScanEnd& end) {
    const Lock lock = store.lock(request, Wait::no);
    const auto again = lock == Lock::taken ? carry_out(store, request) : std::nullopt;
    end.passed_locked = end.passed_locked || lock == Lock::busy || again == kSoon;
    if (again == kNever) {
        store.remove(request);
    } else if (again && again != kSoon) {
        request.set(request::due_at, again);
        store.update(request);
        end.next_at = std::min(end.next_at, *again);
    }
    return again && again != kSoon;
}

std::optional<Datum> owner_of(Store& store, const Row& request) {
    if (const auto name = request.find(request::limit_name)) {
        const auto limit = find_limit(store, *name);
        return limit ? limit->find(limit::owner) : std::nullopt;
    }
    const auto id = request.find(request::subject_id);
    const auto job =
        id && request.get(request::action) != kNotify ? find_job(store, *id) : std::nullopt;
    return job ? job->find(job::owner) : std::nullopt;
}

}  // namespace

void request_cancel(Store& store, const Row& job) {
    Row request = new_request(kCancel);
    request.copy(request::job_id, job, job::id);
    insert(store, request);
    if (is(job, State::running)) {
        ipc::on_commit::interrupt_job(attempt_of(job));
    }
}

bool cancel_is_requested(Store& store, int64 job_id) {
    return store.first(request::by_job, {equal(request::job_id, job_id)}).has_value();
}

void withdraw_cancel_requests(Store& store, int64 job_id) {
    store.remove_all(request::by_job, {equal(request::job_id, job_id)});
}

void request_review(Store& store, const Review& review, WallTime due_at) {
    if (is_of_limit(review.gate) && is_covered(store, review, due_at)) {
        return;
    }
    Row request = new_request(review.gate->action, due_at);
    if (is_of_limit(review.gate)) {
        request.set(request::limit_name, review.name);
        request.set(request::limit_key, review.key);
    } else {
        request.set(review.gate == &kTurnGate ? request::schedule_id : request::subject_id,
                    review.id);
    }
    insert(store, request);
}

void request_review_of_all(Store& store) {
    Row request = new_request(kReviewAll);
    insert(store, request);
}

void request_failure_notice(Store& store, int64 job_id) {
    Row request = new_request(kNotify);
    request.set(request::subject_id, job_id);
    insert(store, request);
}

ScanEnd carry_out_requests(Store& store, WallTime now) {
    ScanEnd end;
    int done = 0;
    store.for_each(request::due, {}, [&](Row& request) {
        if (request.get(request::due_at) > now || done == kBatch) {
            end.next_at = std::min(end.next_at, request.get(request::due_at));
            end.is_more_left = done == kBatch;
            return Next::stop;
        }
        done += static_cast<int>(work_on(store, request, end));
        return Next::go_on;
    });
    return end;
}

bool carry_out_own_requests(Store& store, bool (*acts_for)(Datum)) {
    ScanEnd end;
    int seen = 0;
    bool found = false;
    store.for_each(request::due, {at_most(request::due_at, pg::now())}, [&](Row& request) {
        if (const auto owner = owner_of(store, request); owner && acts_for(*owner)) {
            work_on(store, request, end);
            found = true;
        }
        return ++seen < kMostSeenByCaller ? Next::go_on : Next::stop;
    });
    ipc::on_commit::wake_scheduler(ipc::chores_at(end.next_at));
    store.run_reviews();
    return found;
}

}  // namespace recur::jobs
