// What the calls that users make do to a schedule. Except for create(), it is locked.
#pragma once

#include "schedules/timetable.h"

namespace recur::schedules {

std::optional<Row> find_schedule(Store& store, std::string_view name);

// `wanted` is a definition with a name, an owner and perhaps a free id. False if the name has been
// taken meanwhile.
bool create(Store& store, Row& wanted);

bool is_defined_as(const Row& schedule, const Row& wanted);
void redefine(Store& store, Row& schedule, const Row& wanted);

// Saves a change, and sees which of its jobs may now go ahead.
void save_and_review(Store& store, Row& schedule);

// Both return whether anything changed.
bool pause(Store& store, Row& schedule);
bool resume(Store& store, Row& schedule);

void unschedule(Store& store, Row& schedule);

// Returns the job's id.
int64 trigger_now(Store& store, Row& schedule);

// Adds a job for each past occurrence in the closed range, and calls `added` with its id.
void rerun(Store& store, Row& schedule, WallTime first_at, WallTime last_at,
           void (*added)(int64 id, void* argument), void* argument);

}  // namespace recur::schedules
