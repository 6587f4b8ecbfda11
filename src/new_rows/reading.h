// The query behind recur.new_rows().
//
// PostgreSQL stores all that a function in FROM returns before it reads any of it, which would take
// about as long as a roll-up itself. So in an executor the planner is given the query in place of
// the call. Its bounds are calls of recur.new_rows_bound(), so a kept plan serves any run, and
// raises wherever recur.new_rows() would.
#pragma once

#include "pg/postgres.h"

namespace recur::new_rows {

// For the table that has this row type, which it locks. Null if there is none that is fit.
const char* query_for(Oid row_type);

// It replaces the calls that stand by themselves in a FROM.
void install_planner_hook();

}  // namespace recur::new_rows
