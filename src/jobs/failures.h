// Recording failed attempts, and telling of jobs that have failed for good.
#pragma once

#include "jobs/apply.h"

namespace recur::jobs {

// Jobs are free to raise any SQLSTATE, so the error of recur.give_up() is known by where it came
// from.
constexpr int kGaveUp = ERRCODE_RAISE_EXCEPTION;

inline bool is_from_give_up(const ErrorData& error) {
    return error.funcname != nullptr && strcmp(error.funcname, "recur_give_up") == 0;
}

inline constexpr Failure kLostAttempt{
    ERRCODE_CRASH_SHUTDOWN, "the job's executor was lost",
    "The server crashed, failed over or was restored while the job ran."};

// Adds a row to recur.job_errors for the running attempt. Returns the message as it was stored.
std::string_view record_error(Store& store, const Row& job, const Failure& failure, WallTime at);

// Whether its latest attempt was lost, so that it may be what crashed the server.
bool is_crash_suspect(Store& store, const Row& job);

void report_failure(Store& store, const Row& job, const Failure& failure);
void notify_of_failure(int64 job_id);

// Whether a NOTIFY can go out. When the server's queue is full it would fail the commit.
bool can_notify();

}  // namespace recur::jobs
