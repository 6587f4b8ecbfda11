// Rows that are kept back until the transaction commits. They spill to disk, and a rollback to a
// savepoint forgets those that came after it.
#pragma once

#include "pg_cron/view_row.h"

namespace recur::pg_cron {

// Has `take` called with a copy of the row just before the commit, in the order of arrival.
void take_at_commit(const ViewRow& row, void (*take)(const ViewRow&));

}  // namespace recur::pg_cron
