// What the caller of an SQL function may do. The store checks nothing itself.
#pragma once

#include "table/store.h"

namespace recur::api {

// Raises 25006 in a read-only transaction or on a standby.
void require_writable(const char* function);

bool caller_acts_for(Datum owner);

// Raises 42501 unless the caller has the privileges of the schedule's or job's owner.
void require_owner(const store::Row& row);

// Checks before it locks, so that nobody can block or wait on another's row, and again after. False
// if the row has gone.
bool lock_as_owner(store::Store& store, store::Row& row);

void warn_if_not_preloaded();

}  // namespace recur::api
