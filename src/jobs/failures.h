// Recording failed attempts, and telling of jobs that have failed for good.
#pragma once

#include "jobs/apply.h"

namespace recur::jobs {

// The error of recur.give_up(). PostgreSQL leaves classes from I to Z to others.
constexpr int kGaveUp = MAKE_SQLSTATE('R', 'C', '0', '0', '1');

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
