// The locks of an update: the extension, which keeps workers and calls out, and every table and
// view of pg_recur and its companions.
//
// A transaction may hold a table and ask for the extension later, so no order avoids a deadlock.
// The update takes all of its locks or none, and lets go before anyone else's deadlock check runs.
#pragma once

#include "pg/clock.h"

namespace recur::update {

// How long an update, or a call that waits for one, puts up with being held up.
constexpr Duration kPatience = 10s;

// One short try. Returns null, or who is in the way, such as "prepared transaction 'x'".
const char* try_locks();

// Tries until it has them. Raises 55000 after kPatience, or 55P03 after a shorter `lock_timeout`,
// and names who is in the way.
void take_locks(Duration lock_timeout = 0s);

// Whether an update would have to wait for this very transaction.
bool is_in_way_of_update();

}  // namespace recur::update
