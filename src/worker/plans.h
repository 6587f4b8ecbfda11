// Plans for a job's statements, kept for the next job when the same text comes again.
//
// A client's statement is planned afresh, and a kept plan must give the same result. PostgreSQL's
// plan cache sees to changes of the objects that a plan uses, of search_path and of the role. Three
// rules cover what it lets pass:
//
//   - A new object may hide the one that a plan uses, and a new membership may bring another
//     policy. So any change to a catalog of names or roles drops all kept plans, as does a reload.
//   - A literal such as 'now' or '1/2/2027' gets its value when it is parsed. A statement that has
//     one is never kept, nor is one that calls a function which the planner may replace.
//   - The plans that PL/pgSQL keeps have the same weakness, so all plans, its own too, are dropped
//     before the first job of each second. 'today' is thus always right.
//
// Memory is bounded: a few short commands are kept, and only from their second run on.
#pragma once

#include "pg/postgres.h"

namespace recur::worker::plans {

// Call it before each job.
void drop_outdated();

// A list of PlannedStmt, in the current memory context or in `kept`.
struct Plan {
    List* statements;
    CachedPlan* kept;  // may be null; else a reference that the caller must hand to a portal
};

// `statement` is a part of `sql`.
Plan make(RawStmt* statement, const char* sql, ParamListInfo parameters);

// The same in a process that keeps none.
List* make_once(RawStmt* statement, const char* sql, ParamListInfo parameters);

}  // namespace recur::worker::plans
