// The job that this process is running, and what its code has asked to happen when it commits.
// Like anything else that it does, a request is undone by a rollback, also to a savepoint.
#pragma once

#include "pg/clock.h"

namespace recur::jobs::current {

struct Wishes {
    std::optional<Duration> snooze;
    Jsonb* output = nullptr;
};

// Call these outside a transaction.
void begin(int64 job_id, bool is_batch);
void end();

// 0 outside a job.
int64 job_id();
bool is_batch();

void snooze(Duration delay);
void set_output(const Jsonb* output);

Wishes wishes();

}  // namespace recur::jobs::current
