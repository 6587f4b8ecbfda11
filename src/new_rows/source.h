// The table that a schedule takes new rows from, and the sequence that numbers them. Nothing here
// runs SQL, so the scheduler can use it.
#pragma once

#include "pg/postgres.h"

namespace recur::new_rows {

// Why a table's new rows cannot be told.
struct Problem {
    const char* message;
    const char* hint;
};

[[noreturn]] void raise_problem(const Problem& problem, int sqlstate);

struct Source {
    Oid table = InvalidOid;
    const char* column = nullptr;
    Oid sequence = InvalidOid;
    int64 least_id = 0;  // that the sequence can give out
    int64 last_id = 0;   // that it has given out
    std::optional<Problem> problem;
};

// `name` is as schedules store it. Null unless it has a schema.
const RangeVar* read_table_name(std::string_view name);

// Without the privileges of the current user, who may be anyone that ends a job.
Oid table_named(const RangeVar* name);

// It holds no lock afterwards. Nothing if it would have to wait
// for one and `may_wait` is false.
std::optional<Source> find_source(std::string_view name, Oid owner, bool may_wait);

// Rows that are written straight into a partition get their ids from its own default. It locks
// them.
std::optional<Problem> problem_with_partitions(const Source& source);

// Its own, or that its sequence has gone back below the bookmark.
std::optional<Problem> problem_of(const Source& source, std::optional<int64> bookmark);

// Null unless the table has exactly one identity or serial column.
const char* id_column_of(Relation table);

// The other transactions that have used the sequence and are still open, as a text[] of the names
// that pg_locks gives them.
Datum writers_of(const Source& source);

// Those of them that were open when `noted` came from writers_of().
Datum writers_still_open(const Source& source, Datum noted);

}  // namespace recur::new_rows
