// Keeps a limit from being dropped while a transaction that has named it is open.
//
// That transaction holds a lock on the name. Whoever drops the limit waits for those locks and
// deletes the row, and only then looks for schedules and jobs that name it:
//
//     session 1                           session 2
//     locks the name, and finds the row
//                                         waits for the name
//     enqueues, and commits               deletes the row, finds the job, and raises
//
// A user who comes after the delete waits for the row instead. Names are locked in shared memory,
// which a transaction over thousands of limits would fill. So the dropper lets go of the name at
// once, and a user of many limits locks their rows.
#pragma once

#include "gates/store.h"

namespace recur::gates {

// The limit as it is now, unless it has gone.
std::optional<Row> hold_limit(Store& store, std::string_view name);

// `limit` is locked.
void remove_limit(Store& store, const Row& limit);

// Whether a schedule or an unfinished job names it, leaving out the owners that `ignores` accepts.
bool limit_is_in_use(Store& store, std::string_view name, bool (*ignores)(Datum owner) = nullptr);

}  // namespace recur::gates
