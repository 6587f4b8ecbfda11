// The job that this process is running, and what its code has asked to happen when it commits.
// Like anything else that it does, a request is undone by a rollback, also to a savepoint.
#pragma once

#include "pg/clock.h"

namespace recur::jobs::current {

struct Wishes {
    std::optional<Duration> snooze;
    Jsonb* output = nullptr;
};

void begin(int64 job_id, bool is_batch);
void end();

// 0 outside a job.
int64 job_id();
bool is_batch();

// Whether it is recur.try_run() that runs the job, in its caller's transaction.
bool is_trial();
void set_trial(bool is_trial);

// Whether the running statement has committed a part of its work in an earlier attempt.
bool is_repeating();
void set_repeating(bool is_repeating);

// Spares most jobs a search of recur.steps when they end. True for any job but the running one.
bool may_have_steps(int64 job_id);
void set_may_have_steps(bool may_have);

// Raises if forbid_snooze() has been called in this attempt.
void snooze(Duration delay);
void set_output(const Jsonb* output);

Wishes wishes();

// Only those of the present transaction.
Wishes uncommitted_wishes();

// These hold for the rest of the attempt, whatever is rolled back. `why` must last that long.
void forbid_snooze(const char* why);
void declare_safe_to_repeat();
bool is_safe_to_repeat();

}  // namespace recur::jobs::current
