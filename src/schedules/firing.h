// The parts of the scheduler's work, which recur.tick() runs too. None waits for a row lock.
#pragma once

#include "ipc/lane.h"
#include "schedules/timetable.h"

namespace recur::schedules {

struct Fired {
    int64 jobs = 0;
    ipc::Position resume = ipc::kEnd;  // no schedule before this needs another look
    gates::ScanEnd end;
};

// Claims due schedules from `from` on, enqueues their occurrences and advances them. It stops after
// about `budget` schedules and jobs. `current_id` is kept up to date, to name the culprit of an
// error.
Fired fire_due_schedules(Store& store, WallTime now, ipc::Position from, int64 budget,
                         int64* current_id);

// Looks at up to `limit` of the schedules that are due at `at`, which loads their zones. Returns
// the owner of each that will need an executor.
List* preview(Store& store, WallTime at, int limit);

// Takes a schedule out of the scheduler's way, with a WARNING, until retry_broken_schedules().
void set_aside(Store& store, Row& schedule, const char* problem);

void retry_broken_schedules(Store& store);

// Requests, expiry and leases. `next_at` tells when they next need a look.
gates::ScanEnd do_chores(Store& store, WallTime now);

// All of it, by hand. Returns the number of jobs enqueued.
int64 tick(Store& store, WallTime now);

}  // namespace recur::schedules
