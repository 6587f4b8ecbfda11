// What the calls that users make do to a schedule. Except for create(), it is locked.
#pragma once

#include "schedules/timing_checks.h"

namespace recur::schedules {

std::optional<Row> find_schedule(Store& store, std::string_view name);

// `wanted` is a definition with a name, an owner and perhaps a free id. False if the name has been
// taken meanwhile.
bool create(Store& store, Row& wanted);

bool is_defined_as(const Row& schedule, const Row& wanted);
void redefine(Store& store, Row& schedule, const Row& wanted);

// Saves a change, and sees which of its jobs may now go ahead.
void save_and_review(Store& store, Row& schedule, jobs::Wait wait = jobs::Wait::yes);

// Both return whether anything changed.
bool pause(Store& store, Row& schedule);
bool resume(Store& store, Row& schedule);

void unschedule(Store& store, Row& schedule);

}  // namespace recur::schedules
