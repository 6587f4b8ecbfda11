// Keeps a database's workers still while a restore loads rows straight into the tables, since the
// tables that the jobs use may not be there yet.
#pragma once

#include "pg/clock.h"

namespace recur::claim {

// How often workers look whether a restore has ended.
constexpr Duration kRestorePause = 1s;

// Lasts until this connection ends, or runs DISCARD ALL or pg_advisory_unlock_all().
void begin_restore();

// Ask after reading rows and not only before, since a restore may begin in between.
bool restore_is_running();

}  // namespace recur::claim
