// A call that arrives before the scheduler has updated the database.
//
// The library serves one version of the tables, so the call must wait. It holds no lock meanwhile,
// since the update needs them all, and it waits at two points:
//
//     caller                                        scheduler
//     SELECT recur.cancel(id) FROM recur.jobs
//     looks up schema recur, and waits here (1)     takes its locks, updates, commits
//     finds the new table and the new function
//
//     SELECT recur.enqueue('...')
//     waits at (1)                                  meets a prepared transaction, and notes that
//     goes on, as it may only want cron_next()
//     opens the store, and waits here (2)           tries again and again
//     raises 55000 with the note, after ten seconds
//
// The first is the better place, because the statement has neither locked a table nor chosen a
// function yet. One that names no schema, as through a view, comes only to the second. If its
// transaction has locked one of the tables by then, it would be waiting for itself, and raises at
// once.
#pragma once

#include "pg/postgres.h"

namespace recur::update {

// Point (1). Returns when the update is done or held up, and raises nothing.
void wait_at_name_lookup(Oid schema);

// Point (2). False if it is no use to wait, or to wait any longer.
bool wait_for_update();

// Raises 55000 for a database that has another version than the library, and says what to do.
[[noreturn]] void refuse_other_version();

}  // namespace recur::update
