#include "job/errors.h"

namespace recur::jobs {
namespace {

constexpr int kLongestErrorText = 64 * 1024;

std::optional<std::string_view> clipped(const char* text) {
    if (text == nullptr) {
        return std::nullopt;
    }
    return std::string_view(text,
                            pg_mbcliplen(text, static_cast<int>(strlen(text)), kLongestErrorText));
}

Keys latest_attempt(const Row& job) {
    return {same_as(job_error::job_id, job, job::id),
            same_as(job_error::attempt, job, job::attempt)};
}

}  // namespace

std::string_view record_error(table::Store& store, const Row& job, const Failure& failure,
                              WallTime at) {
    Row error(Table::job_errors);
    error.copy(job_error::job_id, job, job::id);
    error.copy(job_error::attempt, job, job::attempt);
    error.copy(job_error::started_at, job, job::started_at);
    error.set(job_error::failed_at, at);
    error.set(job_error::sqlstate, unpack_sql_state(failure.sqlstate));
    error.set(job_error::message, clipped(failure.message));
    error.set(job_error::detail, clipped(failure.detail));
    error.set(job_error::hint, clipped(failure.hint));
    error.set(job_error::context, clipped(failure.context));
    // The key is taken if a DBA has set `attempt` back by hand, which must not stop a worker.
    store.insert_unless_taken(error, job_error::by_job, latest_attempt(job));
    return error.get(job_error::message);
}

// A job can raise the same error itself, but that one has a context.
bool is_crash_suspect(table::Store& store, const Row& job) {
    const auto error = job.find(job::last_error) == kLostAttempt.message
                           ? find_latest_error(store, job)
                           : std::nullopt;
    return error && !error->has(job_error::context) &&
           error->get(job_error::sqlstate) == unpack_sql_state(kLostAttempt.sqlstate);
}

std::optional<Row> find_latest_error(table::Store& store, const Row& job) {
    return store.first(job_error::by_job, latest_attempt(job));
}

}  // namespace recur::jobs
