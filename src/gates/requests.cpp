#include "gates/requests.h"

#include "ipc/on_commit.h"

namespace recur::gates {
namespace {

constexpr std::string_view kReviewAll = "review_all";

const table::Bigint& id_column(Subject subject) {
    return subject == Subject::attempt    ? request::job_id
           : subject == Subject::schedule ? request::schedule_id
                                          : request::subject_id;
}

Row new_request(std::string_view action, WallTime due_at) {
    Row request(Table::requests);
    request.set(request::id, OidFunctionCall0(F_GEN_RANDOM_UUID));
    request.set(request::action, action);
    request.set(request::due_at, due_at);
    request.set(request::made_at, pg::now());
    return request;
}

void insert(Store& store, Row& request) {
    store.insert(request);
    ipc::on_commit::wake_scheduler(ipc::chores_at(request.get(request::due_at)));
}

Keys key_of(const Review& review) {
    return {equal(request::limit_name, review.name), equal(request::limit_key, review.key)};
}

// A large enqueue blocks many jobs of one key, and each job that ends asks for the same timer.
// Another transaction's request does not cover a job that this one has blocked, since it may be
// carried out before this one commits.
bool is_covered(Store& store, const Review& review, WallTime due_at) {
    static TransactionId has_requested = InvalidTransactionId;
    const auto is_same = [&](const Row& request) {
        return request.get(request::action) == review.watcher->action;
    };
    if (due_at != kSoon) {
        const auto timer =
            store.first(request::by_limit, key_of(review)
                                               .with(above(request::due_at, pg::now()))
                                               .with(at_most(request::due_at, due_at)));
        return timer && is_same(*timer);
    }
    if (std::exchange(has_requested, GetTopTransactionId()) != GetTopTransactionId()) {
        return false;
    }
    bool found = false;
    store.for_each(
        request::by_limit, key_of(review).with(equal(request::due_at, kSoon)),
        [&](const Row& request) {
            found = request.is_uncommitted() && is_same(request);
            return found ? Next::stop : Next::go_on;
        },
        table::kBackward);
    return found;
}

}  // namespace

void request_review(Store& store, const Review& review, WallTime due_at) {
    const Subject subject = review.watcher->subject;
    if (subject == Subject::name && is_covered(store, review, due_at)) {
        return;
    }
    Row request = new_request(review.watcher->action, due_at);
    request.set(request::limit_name, review.name);
    request.set(request::limit_key, review.key);
    if (subject != Subject::name) {
        request.set(id_column(subject), review.id);
    }
    insert(store, request);
}

void request_review_of_all(Store& store) {
    Row request = new_request(kReviewAll, kSoon);
    insert(store, request);
}

std::optional<Review> review_of(const Store& store, const Row& request) {
    for (const Watcher* watcher : store.wiring().watchers) {
        if (watcher->action == request.get(request::action)) {
            return Review{watcher,
                          request.find(id_column(watcher->subject)).value_or(0),
                          request.find(request::limit_name),
                          request.find(request::limit_key),
                          0,
                          true};
        }
    }
    return std::nullopt;
}

void remove_twins(Store& store, const Row& request) {
    store.for_each(request::by_limit,
                   {same_as(request::limit_name, request), same_as(request::limit_key, request)},
                   [&](Row& twin) {
                       if (!same_value(request::id, twin, request) &&
                           same_value(request::action, twin, request) && !twin.is_uncommitted() &&
                           store.lock(twin, Wait::no) == Lock::taken) {
                           store.remove(twin);
                       }
                       return Next::go_on;
                   });
}

bool cancel_is_requested(Store& store, int64 job_id) {
    return store.first(request::by_job, {equal(request::job_id, job_id)}).has_value();
}

void withdraw_cancel_requests(Store& store, int64 job_id) {
    store.remove_all(request::by_job, {equal(request::job_id, job_id)});
}

}  // namespace recur::gates
