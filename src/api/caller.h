// What the caller of an SQL function may do. The store checks nothing itself.
#pragma once

#include "gates/store.h"

namespace recur::api {

// Raises 25006 in a read-only transaction or on a standby.
void require_writable(const char* function);

// For a function that does what an older one does, and must not get round a revoke on that.
void require_execute_on(const char* function);

bool caller_acts_for(Datum owner);

// For a message: the owner by name, if the caller could read it in the table.
const char* describe_owner(Datum owner, table::Table table);

// Raises 42501 unless the caller has the privileges of the owner of a job, schedule, limit or
// calendar.
void require_owner(const table::Row& row);

// For a call that would create the row if it did not exist. A superuser may not take over, by
// chance, the name of a role that it is no member of.
void require_own_name(const table::Row& row);

// Checks before it locks, so that nobody can block or wait on another's row, and again after. False
// if the row has gone.
bool lock_as_owner(gates::Store& store, table::Row& row);

[[noreturn]] void refuse_unknown_schedule(std::string_view name);

// Raises 55000 in a batch, which has no one job.
void refuse_in_batch(const char* function);

// The row of the job that this process is running. Raises 55000 if there is none, and 42501 unless
// the caller has its owner's privileges: a job may reach code that runs as another role.
table::Row require_current_job(gates::Store& store, const char* function);

void warn_if_not_preloaded();

}  // namespace recur::api
