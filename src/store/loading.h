// Keeps a database's workers still while a restore loads rows straight into the tables, since the
// tables that the jobs use may not be there yet.
#pragma once

namespace recur::store {

// Lasts until this connection ends, or runs DISCARD ALL or pg_advisory_unlock_all().
void hold_workers();

bool workers_are_held();

}  // namespace recur::store
