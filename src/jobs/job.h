// The job state machine. docs/jobs.md has the diagram.
//
// A transition takes a row that the caller has locked, and never waits for another lock.
#pragma once

#include "table/store.h"

namespace recur::store {

namespace state {
constexpr std::string_view pending = "pending";
constexpr std::string_view running = "running";
constexpr std::string_view succeeded = "succeeded";
constexpr std::string_view failed = "failed";
constexpr std::string_view cancelled = "cancelled";
constexpr std::string_view expired = "expired";
}  // namespace state

struct Failure {
    int sqlstate;
    const char* message;
    const char* detail = nullptr;
    const char* hint = nullptr;
    const char* context = nullptr;
};

inline bool is(const Row& job, std::string_view state) { return job.get(jobs::state) == state; }
inline bool is_finished(const Row& job) { return job.has(jobs::finished_at); }

// Backward, because of the versions that an old snapshot keeps the newest tends to come last.
inline std::optional<Row> find_job(Store& store, int64 id) {
    return store.first(jobs::by_id, {equal(1, id)}, BackwardScanDirection);
}

// A pending job that lacks only its id and its work.
Row new_job(Datum owner, WallTime run_at);

// Returns its id, or that of the owner's unfinished job with the same unique_key.
int64 insert_job(Store& store, Row& job);

// Writes a change, and tells whoever must act on it.
void save_job(Store& store, Row& job);

void start_attempt(Store& store, Row& job, std::optional<WallTime> lease_expires_at);
void succeed(Store& store, Row& job, std::optional<std::string_view> result);

// The job then waits for its next attempt, or is failed or cancelled.
void fail_attempt(Store& store, Row& job, const Failure& failure);

// Undoes start_attempt() for an attempt that ended through no fault of the job.
void refund_attempt(Store& store, Row& job);

// To cancelled or expired.
void end_job(Store& store, Row& job, std::string_view final_state);

// The same, for a caller that settles the job's schedule itself.
void end_job_quietly(Store& store, Row& job, std::string_view final_state);

// From finished to pending, for one more attempt.
void revive(Store& store, Row& job);

}  // namespace recur::store
