// Recording failed attempts.
#pragma once

#include "job/job.h"

namespace recur::jobs {

struct Failure {
    int sqlstate;
    const char* message;
    const char* detail = nullptr;
    const char* hint = nullptr;
    const char* context = nullptr;
};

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
std::string_view record_error(table::Store& store, const Row& job, const Failure& failure,
                              WallTime at);

// Whether its latest attempt was lost, so that it may be what crashed the server.
bool is_crash_suspect(table::Store& store, const Row& job);

// The row of recur.job_errors for its latest attempt, if that failed.
std::optional<Row> find_latest_error(table::Store& store, const Row& job);

}  // namespace recur::jobs
