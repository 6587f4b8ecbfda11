// What the calls that users make do to a schedule. Except for create(), it is locked.
#pragma once

#include "table/store.h"

namespace recur::engine {

// `wanted` holds the arguments of recur.schedule(). False if the name has been taken meanwhile.
bool create(store::Store& store, store::Row& wanted, Oid owner);

bool is_defined_as(store::Store& store, const store::Row& schedule, const store::Row& wanted);
void redefine(store::Store& store, store::Row& schedule, const store::Row& wanted);

// Both return whether anything changed.
bool pause(store::Store& store, store::Row& schedule);
bool resume(store::Store& store, store::Row& schedule);

void unschedule(store::Store& store, store::Row& schedule);

// Returns the job's id.
int64 trigger_now(store::Store& store, store::Row& schedule);

}  // namespace recur::engine
