#include "jobs/store.h"

#include "jobs/gates.h"
#include "jobs/requests.h"

namespace recur::jobs {
namespace {

// Repeats come together, and a review that is done twice does no harm.
constexpr int kReviewsCompared = 16;

constexpr Duration kWarningPause = 60s;

std::optional<std::string_view> copied(std::optional<std::string_view> text) {
    return text ? std::optional<std::string_view>(pg::c_string(*text)) : std::nullopt;
}

// These say nothing about the row, and whoever set a timeout or sent a cancel wants to be heard.
bool must_pass_on(int sqlstate) {
    const int category = ERRCODE_TO_CATEGORY(sqlstate);
    return category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_TRANSACTION_ROLLBACK ||
           sqlstate == ERRCODE_LOCK_NOT_AVAILABLE;
}

void warn_about_row(int64 job_id, const ErrorData& error) {
    static SteadyTime quiet_until{};
    if (pg::steady_now() >= quiet_until) {
        quiet_until = pg::steady_now() + kWarningPause;
        // Only to the log, since the message may quote another role's row.
        ereport(LOG_SERVER_ONLY, errcode(error.sqlerrcode),
                job_id != 0 ? errmsg("pg_recur cannot write job " INT64_FORMAT ": %s", job_id,
                                     error.message)
                            : errmsg("pg_recur cannot write a waiting job: %s", error.message),
                errhint("Drop the index or constraint on recur.jobs that raises this."));
    }
}

}  // namespace

void Store::note(const Review& review) {
    const int count = list_length(reviews_);
    for (int i = std::max(reviews_done_, count - kReviewsCompared); i < count; i++) {
        auto* noted = static_cast<Review*>(list_nth(reviews_, i));
        if (noted->gate == review.gate && noted->id == review.id && noted->name == review.name &&
            noted->key == review.key) {
            noted->ended_job = noted->ended_job == review.ended_job ? review.ended_job : 0;
            return;
        }
    }
    MemoryContext caller = MemoryContextSwitchTo(memory());
    auto* kept = static_cast<Review*>(palloc(sizeof(Review)));
    *kept = {review.gate, review.id, copied(review.name), copied(review.key), review.ended_job};
    reviews_ = lappend(reviews_, kept);
    MemoryContextSwitchTo(caller);
}

void Store::run_reviews() {
    if (reviews_done_ == list_length(reviews_)) {
        return;
    }
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "pg_recur review", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    // A review may note further ones.
    while (reviews_done_ < list_length(reviews_)) {
        const Review review = *static_cast<Review*>(list_nth(reviews_, reviews_done_++));
        if (const WallTime again = review_gate(*this, review); again != kNever) {
            request_review(*this, review, again);
        }
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

bool try_in_subtransaction(int64 job_id, void (*action)(void*), void* argument) {
    MemoryContext memory = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    ErrorData* volatile error = nullptr;
    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(memory);
    PG_TRY();
    {
        action(argument);
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
    }
    PG_END_TRY();
    MemoryContextSwitchTo(memory);
    CurrentResourceOwner = owner;
    if (error != nullptr && must_pass_on(error->sqlerrcode)) {
        ReThrowError(error);
    }
    if (error != nullptr) {
        warn_about_row(job_id, *error);
    }
    return error == nullptr;
}

}  // namespace recur::jobs
