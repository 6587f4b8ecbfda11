// Keeps JIT away from queries on pg_recur's views.
//
// The planner charges every schedule for each of a view's many subqueries, though few of them run.
// So it takes the query for a heavy one, and compiles for seconds what runs in milliseconds. A
// function can have SET jit = off, but a view cannot.
#pragma once

namespace recur::hooks {

void keep_jit_from_views();

}  // namespace recur::hooks
