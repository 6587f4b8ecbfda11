// Keeps a database's workers still while a restore loads rows straight into the tables, since the
// tables that the jobs use may not be there yet.
#pragma once

#include "pg/clock.h"

namespace recur::store {

// How often workers look whether a restore has ended.
constexpr Duration kHeldPause = 1s;

// Lasts until this connection ends, or runs DISCARD ALL or pg_advisory_unlock_all().
void hold_workers();

// Ask after reading rows and not only before, since a restore may begin in between.
bool workers_are_held();

}  // namespace recur::store
