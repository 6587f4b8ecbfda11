// log_statement and the log_duration settings, which PostgreSQL applies only to what a client
// sends. A job's command counts as one query string.
#pragma once

#include "pg/clock.h"

namespace recur::worker::statement_log {

struct Entry {
    const char* sql;
    ParamListInfo parameters;
    SteadyTime started_at;
    bool was_logged;
};

// `statements` is a list of RawStmt. Both need a transaction.
Entry before(const char* sql, List* statements, ParamListInfo parameters);
void after(const Entry& entry);

}  // namespace recur::worker::statement_log
